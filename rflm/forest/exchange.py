"""The exchange algorithm: the best two-way split of one feature's values in one node.

With f(x) = x log x, the unsmoothed log likelihood of a side is sum_w f(c(w)) - f(sum_w c(w)).
Moving a value changes only the terms of the words that follow it, and the two totals.
"""

import math
from typing import NamedTuple

import numpy as np

from rflm.forest.hashing import draw
from rflm.forest.likelihood import LEAST_GAIN, rise, x_log_x, x_log_x_table
from rflm.runtime.arrays import Floats, Ints, signed, unsigned
from rflm.runtime.kernels import step

ROW, WORD, COUNT = 0, 1, 2
"""The columns of a node's events, which are sorted by word."""

SETTLED = 0.1
"""Sweeps end when one adds less than this share of the gain so far."""

NO_WORD = 1
"""Odd, so no pair has it."""


class Workspace(NamedTuple):
    """Scratch for one tree. Words and values are numbered afresh in each node."""

    table: Floats
    shared: Ints
    """The events whose word has other events too, as rows of (event, 2 * word, count)."""
    number_of: Ints
    """By feature value: 1 + its number in this node, or 0."""
    event_values: Ints
    notes: Ints
    """Two numbers an event. A loop that scattered what it also reads would stall on each store."""
    values: Ints
    first_pairs: Ints
    last_pairs: Ints
    value_tokens: Ints
    sides: Ints
    pairs: Ints
    """Rows of (2 * word, count). Each value has a stretch, from its first pair to its last."""
    latest: Ints
    """A copy of each value's last pair, nearer to hand."""
    side_counts: Ints
    """Word w's count on side s, at 2 w + s."""


class NodeSize(NamedTuple):
    tokens: int
    shared_events: int
    shared_words: int


def new_workspace(events: int, tokens: int, values: int, words: int) -> Workspace:
    return Workspace(
        table=x_log_x_table(tokens),
        shared=np.empty((events + 1, 3), np.uint32),
        number_of=np.zeros(values, np.uint32),
        event_values=np.empty(events, np.uint32),
        notes=np.empty(2 * events, np.uint32),
        values=np.empty(values, np.uint32),
        first_pairs=np.empty(values, np.uint32),
        last_pairs=np.zeros(values, np.uint32),
        value_tokens=np.zeros(values, np.int64),
        sides=np.empty(values, np.uint8),
        pairs=np.empty((events + 1, 2), np.uint32),
        latest=np.empty((values, 2), np.uint32),
        side_counts=np.empty(2 * words, np.int64),
    )


@step
def enter_node(space: Workspace, events: Ints) -> NodeSize:
    """Fill `space.shared`. A word with one event adds the same to the likelihood on either side.

    Here and below, conditions that are as good as random are arithmetic and not branches.
    """
    tokens = shared = words = signed(0)
    last = len(events) - 1
    continued = False
    for event in range(last + 1):
        following = events[unsigned(min(event + 1, last)), WORD]
        continues = (following == events[event, WORD]) & (event < last)
        row = unsigned(shared)
        space.shared[row, ROW], space.shared[row, WORD] = event, 2 * words
        space.shared[row, COUNT] = events[event, COUNT]
        tokens += events[event, COUNT]
        shared += continues | continued
        words += continued & (not continues)
        continued = continues
    return NodeSize(tokens, shared, words)


@step
def _number_values(space: Workspace, events: Ints, column: Ints) -> int:
    """Number the values that occur, counting each one's tokens and (in `last_pairs`) events."""
    values = np.uint32(0)
    for event in range(len(events)):
        value = column[events[event, ROW]]
        known = space.number_of[value]
        values = np.uint32(values + (known == 0))
        number = np.uint32(known + values * (known == 0))
        space.number_of[value] = number
        space.event_values[event], space.notes[2 * event] = number - 1, value
    for event in range(len(events)):
        number = space.event_values[event]
        space.values[number] = space.notes[2 * event]
        space.value_tokens[number] += events[event, COUNT]
        space.last_pairs[number] += 1
    return signed(values)


@step
def _forget_values(space: Workspace, values: int) -> None:
    for value in range(values):
        space.number_of[space.values[value]] = 0
        space.value_tokens[value] = space.last_pairs[value] = 0


@step
def _deal(space: Workspace, values: int, seed: int) -> int:
    """Give each value a side and its stretch of `pairs`. Returns the right side's tokens."""
    start = right_tokens = signed(0)
    for value in range(values):
        room = space.last_pairs[value]
        space.first_pairs[value], space.last_pairs[value] = start + 1, start
        space.latest[value, 0] = NO_WORD
        start += room
        side = draw(seed, value) & 1 if seed else 0
        space.sides[value] = side
        right_tokens += side * space.value_tokens[value]
    return right_tokens


@step
def _collect_pairs(space: Workspace, size: NodeSize) -> None:
    """Add up the counts of each (value, word), and of each (side, word)."""
    for place in range(2 * size.shared_words):
        space.side_counts[place] = 0
    shared, latest = space.shared, space.latest
    for event in range(size.shared_events):
        value = space.event_values[shared[event, ROW]]
        word, count = shared[event, WORD], shared[event, COUNT]
        space.side_counts[word + space.sides[value]] += count
        fresh = np.uint32(latest[value, 0] != word)
        total = np.uint32(count + (latest[value, 1] & (fresh - np.uint32(1))))
        pair = np.uint32(space.last_pairs[value] + fresh)
        latest[value, 0], latest[value, 1], space.last_pairs[value] = word, total, pair
        space.notes[2 * event], space.notes[2 * event + 1] = pair, total
    for event in range(size.shared_events):
        pair = space.notes[2 * event]
        space.pairs[pair, 0], space.pairs[pair, 1] = shared[event, WORD], space.notes[2 * event + 1]


@step
def _split_gain(space: Workspace, words: int, left_tokens: int, right_tokens: int) -> float:
    table = space.table
    gain = rise(table, left_tokens, right_tokens) - x_log_x(table, right_tokens)
    for word in range(words):
        left, right = space.side_counts[2 * word], space.side_counts[2 * word + 1]
        gain -= rise(table, left, right) - x_log_x(table, right)
    return gain


@step
def _transfer(table: Floats, source: int, target: int, count: int) -> float:
    """The change in f(source) + f(target) when `count` goes from one to the other."""
    return rise(table, source, -count) + rise(table, target, count)


@step
def _sweep(space: Workspace, values: int, tokens: int, right_tokens: int) -> tuple[float, int]:
    """Move each value across if that raises the likelihood. Returns the gain and right tokens."""
    table, pairs, counts = space.table, space.pairs, space.side_counts
    gained = 0.0
    for value in range(values):
        start, end = unsigned(space.first_pairs[value]), unsigned(space.last_pairs[value] + 1)
        here, there = space.sides[value], np.uint8(1 - space.sides[value])
        own_tokens = right_tokens if here else tokens - right_tokens
        moved = space.value_tokens[value]
        gain = -_transfer(table, own_tokens, tokens - own_tokens, moved)
        for pair in range(start, end):
            word, count = pairs[pair, 0], signed(pairs[pair, 1])
            gain += _transfer(table, counts[word + here], counts[word + there], count)
        if gain > LEAST_GAIN:
            for pair in range(start, end):
                counts[pairs[pair, 0] + here] -= pairs[pair, 1]
                counts[pairs[pair, 0] + there] += pairs[pair, 1]
            space.sides[value] = there
            right_tokens += -moved if here else moved
            gained += gain
    return gained, right_tokens


@step
def split_values(
    space: Workspace, events: Ints, column: Ints, size: NodeSize, seed: int
) -> tuple[float, int]:
    """Split the values that `column` takes on `events`; seed 0 starts with them all on the left.

    Returns the gain in log likelihood and the number of values, which are left in `space.values`
    with their sides in `space.sides`.
    """
    values = _number_values(space, events, column)
    gain = 0.0
    if values > 1:
        right_tokens = _deal(space, values, seed)
        _collect_pairs(space, size)
        gain = _split_gain(space, size.shared_words, size.tokens - right_tokens, right_tokens)
        gained = math.inf
        while gained > SETTLED * max(gain, 0.0):
            gained, right_tokens = _sweep(space, values, size.tokens, right_tokens)
            gain += gained
    _forget_values(space, values)
    return gain, values
