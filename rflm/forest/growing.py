"""Growing one tree over any discrete features of the history."""

from typing import NamedTuple

import numpy as np

from rflm.forest.events import Events, select
from rflm.forest.exchange import (
    EVENT,
    NodeSize,
    Workspace,
    enter_node,
    new_workspace,
    split_values,
)
from rflm.forest.hashing import draw
from rflm.forest.likelihood import LEAST_GAIN
from rflm.forest.tree import FEATURE, LEAF, RIGHT, TABLE, TOKENS, Tree, table_size, write_question
from rflm.runtime.arrays import Ints, Records, signed, unsigned
from rflm.runtime.kernels import kernel, step
from rflm.storage import read_only

START, END, GUIDE_START, GUIDE_END, PARENT = range(5)
"""The columns of a node that waits to be grown. Only a right child names its parent."""


class _Rows(NamedTuple):
    columns: Ints
    rows: Records
    reached: Ints


@step
def _candidates(features: int, seed: int) -> int:
    """A non-empty set of features as bits, each with probability a half; all of them for seed 0."""
    everything = (1 << features) - 1
    return 1 + draw(seed, -1) % everything if seed else everything


@step
def _best_question(
    space: Workspace, events: Records, columns: Ints, size: NodeSize, seed: int, best: Ints
) -> tuple[int, int]:
    """The best candidate feature and its number of values, which go to `best` with their sides.

    A node is a leaf only if the features that were not drawn cannot split it either.
    """
    drawn = _candidates(len(columns), seed)
    best_gain, best_feature, best_count = LEAST_GAIN, LEAF, 0
    for wanted in (1, 0):
        for feature in range(len(columns)):
            if (drawn >> feature) & 1 != wanted:
                continue
            own_seed = 1 + draw(seed, feature) if seed else 0
            gain, count = split_values(space, events, columns[feature], size, own_seed)
            if gain > best_gain:
                best_gain, best_feature, best_count = gain, feature, count
                for place in range(count):
                    own = space.values[place]
                    best[0, place], best[1, place] = own["value"], own["side"]
        if best_feature != LEAF:
            break
    return best_feature, best_count


@step
def _partition(events: Records, column: Ints, side_of: Ints, spare: Records) -> tuple[int, int]:
    """Put the left side's events first, then the right's, keeping their order.

    `side_of` is 1 for the left, 2 for the right and 0 for an unseen value, whose events are lost.
    Returns where the two sides end.
    """
    left = right = unsigned(0)
    for place in range(len(events)):
        side = side_of[column[events[place]["row"]]]
        # Writing to both places costs less than a branch that cannot be predicted.
        row, word, count = events[place]["row"], events[place]["word"], events[place]["count"]
        kept, moved = events[left], spare[right]
        kept["row"], kept["word"], kept["count"] = row, word, count
        moved["row"], moved["word"], moved["count"] = row, word, count
        left += unsigned(side & 1)
        right += unsigned(side >> 1)
    for place in range(right):
        events[left + unsigned(place)] = spare[place]
    return signed(left), signed(left + right)


@step
def _note_arrival(events: Records, reached: Ints, node: int) -> None:
    for event in range(len(events)):
        reached[events[event]["row"]] = node


@step
def _push(waiting: Ints, place: int, bounds: tuple[int, int, int, int], parent: int) -> None:
    for field in range(4):
        waiting[place, field] = bounds[field]
    waiting[place, PARENT] = parent


@kernel
def _grow_nodes(
    space: Workspace,
    events: _Rows,
    guides: _Rows,
    smallest_split: int,
    seed: int,
    waiting: Ints,
    progress: Ints,
    nodes: Ints,
    slots: Ints,
) -> None:
    """Grow until no node waits or `slots` may run out. `progress` is (waiting, nodes, slots)."""
    best = np.empty((2, len(space.values)), np.uint32)
    side_of = np.zeros(len(space.values), np.uint8)
    depth, node, used = progress[0], progress[1], progress[2]
    while depth > 0 and used + table_size(len(side_of)) <= len(slots):
        depth -= 1
        start, end = waiting[depth, START], waiting[depth, END]
        guide_start, guide_end = waiting[depth, GUIDE_START], waiting[depth, GUIDE_END]
        if waiting[depth, PARENT] >= 0:
            nodes[waiting[depth, PARENT], RIGHT] = node
        own, own_guides = events.rows[start:end], guides.rows[guide_start:guide_end]
        size = enter_node(space, own)
        feature, count = LEAF, 0
        guided = len(own_guides) > 0 or len(guides.rows) == 0
        if guided and size.tokens >= smallest_split and own[0]["word"] != own[-1]["word"]:
            own_seed = 1 + draw(seed, node) if seed else 0
            feature, count = _best_question(space, own, events.columns, size, own_seed, best)
        nodes[node, FEATURE], nodes[node, RIGHT] = feature, 0
        nodes[node, TABLE], nodes[node, TOKENS] = used, size.tokens
        _note_arrival(own_guides, guides.reached, node)
        if feature == LEAF:
            _note_arrival(own, events.reached, node)
        else:
            used = write_question(slots, used, best[0], best[1], count)
            for place in range(count):
                side_of[best[0, place]] = 1 + best[1, place]
            middle = start + _partition(own, events.columns[feature], side_of, space.shared)[0]
            left, both = _partition(own_guides, guides.columns[feature], side_of, space.shared)
            for place in range(count):
                side_of[best[0, place]] = 0
            _push(waiting, depth, (middle, end, guide_start + left, guide_start + both), node)
            _push(waiting, depth + 1, (start, middle, guide_start, guide_start + left), signed(-1))
            depth += 2
        node += 1
    nodes[node, FEATURE], nodes[node, RIGHT] = LEAF, 0
    nodes[node, TABLE], nodes[node, TOKENS] = used, 0
    progress[0], progress[1], progress[2] = depth, node, used


class Grown(NamedTuple):
    tree: Tree
    leaves: Ints
    """The leaf of each event."""
    guides_reached: Ints
    """Where each guide ends: at a leaf, or at a question that has not seen its value."""


def _movable(events: Events) -> Records:
    """The rows that are moved about as nodes split. The features stay, and are shared by trees."""
    rows = np.empty(len(events.words), EVENT)
    rows["row"], rows["word"], rows["count"] = np.arange(len(rows)), events.words, events.counts
    return rows


def grow_tree(
    events: Events, seed: int, smallest_split: int = 2, guides: Events | None = None
) -> Grown:
    """Grow a tree until its nodes are pure or have fewer than `smallest_split` tokens.

    Seed 0 grows the one unrandomised tree. Given `guides`, the held-out events on which the tree
    will be pruned, a node that none of them reaches is not split.
    """
    if guides is None:
        guides = select(events, np.empty(0, np.int64))
    size = len(events.words)
    values = 1 + int(max(events.columns.max(initial=0), guides.columns.max(initial=0)))
    word_counts = np.bincount(events.words, events.counts).astype(np.int64)
    space = new_workspace(max(size, len(guides.words)), values, word_counts)
    sides = [
        _Rows(read_only(own.columns).view(np.uint32), _movable(own), np.empty_like(own.words))
        for own in (events, guides)
    ]
    # These allow for the most lopsided tree; only the pages that are touched take memory.
    waiting = np.empty((size + 2, 5), np.int64)
    nodes = np.empty((2 * size + 2, 4), np.int32)
    slots = np.empty(8 * size + 2 * values + 4, np.uint32)
    waiting[0] = 0, size, 0, len(guides.words), -1
    progress = np.array([1, 0, 0])
    while True:
        _grow_nodes(
            space, sides[0], sides[1], smallest_split, seed, waiting, progress, nodes, slots
        )
        if progress[0] == 0:
            break
        slots = np.concatenate((slots, np.empty_like(slots)))
    tree = Tree(read_only(nodes[: progress[1] + 1]), read_only(slots[: progress[2]]))
    return Grown(tree, sides[0].reached, sides[1].reached)
