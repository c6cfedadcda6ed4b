"""The n-gram table, and the kernels that query it.

Every n-gram is a node. Node 0 is the empty history and node 1 + w is the unigram w; then come the
higher orders, each sorted by history and last word, so that a node's children are one sorted range.
A node is a *state* if it has children or a back-off weight: no other can affect a later word.

The kernels take a group of queries through each step of their searches together. The loads of one
step do not depend on each other, so the processor overlaps their cache misses.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel, step
from rflm.runtime.threads import ordered_map
from rflm.text.vocabulary import END

ROOT = 0
MISSING = -1
MAX_ORDER = 100
MAX_NODES = 2**31 - 1
_GROUP = 512
_SLICE = 1 << 15
_WORK_ROWS = 8
_HALVINGS = 3  # Steps of binary search between sweeps that drop the finished queries.


class Trie(NamedTuple):
    order_starts: Ints
    """int64: the first node with 0, 1, ... words, then the number of nodes."""
    words: Ints
    """int32: each node's last word."""
    logprobs: Floats
    """float32: the natural log probability of that word after the others."""
    links: Ints
    """int32: each node's longest proper suffix that is a state."""
    first_children: Ints
    """int32, below the top order: each node's first child, then the number of nodes."""
    backoffs: Floats
    """float32, below the top order: the natural log of each node's back-off weight."""


def allocate_trie(sizes: list[int]) -> Trie:
    """A trie of zeros, with room for `sizes[k]` n-grams of order k + 1."""
    starts = np.cumsum([0, 1, *sizes], dtype=np.int64)
    nodes, histories = int(starts[-1]), int(starts[-2])
    if nodes > MAX_NODES:
        raise InputError(
            f"the model would have {nodes - 1} n-grams, and the limit is {MAX_NODES - 1}: "
            "use a lower order or less text"
        )
    trie = Trie(
        starts,
        np.zeros(nodes, np.int32),
        np.zeros(nodes, np.float32),
        np.zeros(nodes, np.int32),
        np.zeros(histories + 1, np.int32),
        np.zeros(histories, np.float32),
    )
    trie.first_children[-1] = nodes
    return trie


def nodes_of_order(trie: Trie, order: int) -> slice:
    return slice(int(trie.order_starts[order]), int(trie.order_starts[order + 1]))


def list_ngrams(trie: Trie, order: int, start: int, stop: int) -> Ints:
    """The words of the nodes from `start` to `stop`, which have that order, as a row each."""
    rows = np.empty((stop - start, order), np.int32)
    rows[:, -1] = trie.words[start:stop]
    if order > 1 and stop > start:
        ends = np.array([start, stop - 1], np.int32)
        first, last = np.searchsorted(trie.first_children, ends, "right") - 1
        children = np.diff(trie.first_children[first : last + 2].clip(start, stop))
        rows[:, :-1] = np.repeat(list_ngrams(trie, order - 1, first, last + 1), children, axis=0)
    return rows


def in_slices(work: Callable[[slice], None], size: int, jobs: int | None) -> None:
    """Share `size` queries among threads."""
    parts = [slice(start, min(start + _SLICE, size)) for start in range(0, size, _SLICE)]
    for _ in ordered_map(work, parts, jobs if len(parts) > 1 else 1):
        pass


def set_children(trie: Trie, order: int, histories: Ints) -> None:
    """Hang the n-grams of `order` under their histories, numbered from 0 within the order below."""
    lower = nodes_of_order(trie, order - 1)
    firsts = trie.first_children[lower.start : lower.stop + 1]
    firsts[:] = 0
    tally(histories, firsts[1:])
    firsts[0] = lower.stop
    np.cumsum(firsts, out=firsts, dtype=np.int32)


@kernel
def tally(values: Ints, totals: Ints) -> None:
    """`np.bincount` into `totals`, without its 64-bit copy of the values."""
    for value in values:
        totals[value] += 1


@step
def _search_group(trie: Trie, parents: Ints, words: Ints, count: int, work: Ints) -> None:
    """Set `work[0, i]` to the child of `parents[i]` by `words[i]`, or to the root if it has none.

    The scratch arrays are unsigned, which spares numba its test for a negative index.
    """
    found, lows, sizes, sought, askers, seen = work[0], work[1], work[2], work[3], work[4], work[5]
    for query in range(count):
        lows[query] = trie.first_children[parents[query]]
        sizes[query] = trie.first_children[np.uint32(parents[query] + 1)]
    for query in range(count):
        size = sizes[query] - lows[query]
        # The root has every word, so it needs no search.
        at_root = parents[query] == ROOT
        lows[query] = (lows[query] + words[query] * at_root) * (size > 0)
        sizes[query] = size * (not at_root)
        sought[query], askers[query] = words[query], query
    while count:
        for _ in range(_HALVINGS):
            for query in range(count):
                seen[query] = trie.words[np.uint32(lows[query] + (sizes[query] >> 1))]
            for query in range(count):
                half = sizes[query] >> 1
                lows[query] += half * (seen[query] <= sought[query])
                sizes[query] -= half
        for query in range(count):
            seen[query] = trie.words[lows[query]]
        for query in range(count):
            seen[query] = lows[query] * (seen[query] == sought[query])
        kept = np.uint64(0)
        for query in range(count):
            low, size, word, asker = lows[query], sizes[query], sought[query], askers[query]
            found[asker] = seen[query]
            lows[kept], sizes[kept], sought[kept], askers[kept] = low, size, word, asker
            kept += np.uint64(size > 1)
        count = int(np.int64(kept))


@kernel
def find_children(trie: Trie, parents: Ints, words: Ints, children: Ints) -> None:
    """The child of each parent by its word, or `MISSING`."""
    work = np.empty((_WORK_ROWS, _GROUP), np.uint32)
    histories, sought = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.uint32)
    for base in range(0, len(words), _GROUP):
        count = min(_GROUP, len(words) - base)
        for query in range(count):
            histories[query], sought[query] = parents[base + query], words[base + query]
        _search_group(trie, histories, sought, count, work)
        for query in range(count):
            children[base + query] = MISSING if work[0, query] == ROOT else work[0, query]


@step
def _reduce_to_states(trie: Trie, nodes: Ints, states: Ints, count: int, is_state: Ints) -> None:
    """Each node if it is a state, and otherwise its link."""
    for query in range(count):
        states[query] = nodes[query] * (nodes[query] < len(trie.backoffs))
    for query in range(count):
        history = states[query]
        has_children = trie.first_children[np.uint32(history + 1)] > trie.first_children[history]
        is_state[query] = (history != ROOT) & (has_children | (trie.backoffs[history] != 0))
    for query in range(count):
        states[query] = nodes[query] * (1 - is_state[query])
    for query in range(count):
        states[query] = trie.links[states[query]] + nodes[query] - states[query]


@step
def _advance_group(
    trie: Trie, states: Ints, words: Ints, size: int, logprobs: Floats, work: Ints
) -> None:
    """Back off from each state until its word is found. The next states replace `states`."""
    children, askers, found = work[0], work[6], work[7]
    for query in range(size):
        askers[query], logprobs[query] = query, 0.0
    count = size
    while count:
        _search_group(trie, states, words, count, work)
        failed = np.uint64(0)
        for query in range(count):
            state, word, asker = states[query], words[query], askers[query]
            found[asker] = child = children[query]
            states[failed], words[failed], askers[failed] = state, word, asker
            failed += np.uint64(child == ROOT)
        count = int(np.int64(failed))
        for query in range(count):
            logprobs[askers[query]] += trie.backoffs[states[query]]
            states[query] = trie.links[states[query]]
    for query in range(size):
        logprobs[query] += trie.logprobs[found[query]]
    _reduce_to_states(trie, found, states, size, children)


@kernel
def advance(trie: Trie, states: Ints, words: Ints, logprobs: Floats, next_states: Ints) -> None:
    """The log probability of each word in its state, and the state that follows."""
    work, scores = np.empty((_WORK_ROWS, _GROUP), np.uint32), np.empty(_GROUP, np.float32)
    current, sought = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.uint32)
    for base in range(0, len(words), _GROUP):
        size = min(_GROUP, len(words) - base)
        for query in range(size):
            current[query], sought[query] = states[base + query], words[base + query]
        _advance_group(trie, current, sought, size, scores, work)
        for query in range(size):
            logprobs[base + query], next_states[base + query] = scores[query], current[query]


@kernel
def walk(
    trie: Trie, start_state: int, tokens: Ints, first: int, logprobs: Floats, states: Ints
) -> None:
    """The log probability of each of `len(states)` tokens from `first`, and the state before it.

    They are cut into equal lanes that advance together, wherever their sentences end. A lane
    begins order - 1 tokens early, which is enough to bring it to the right state.
    """
    work, scores = np.empty((_WORK_ROWS, _GROUP), np.uint32), np.empty(_GROUP, np.float32)
    current, sought = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.uint32)
    lead = len(trie.order_starts) - 3
    # An odd length keeps the lanes from competing for the same sets of the processor's cache.
    steps = ((len(states) + _GROUP - 1) // _GROUP) | 1
    lanes = (len(states) + steps - 1) // steps
    for lane in range(lanes):
        current[lane] = start_state
    for turn in range(-lead, steps):
        lanes -= (lanes - 1) * steps + turn >= len(states)
        for lane in range(lanes):
            place = first + lane * steps + turn
            if place <= 0 or tokens[place - 1] == END:
                current[lane] = start_state
            sought[lane] = tokens[max(place, 0)]
        for lane in range(lanes if turn >= 0 else 0):
            states[lane * steps + turn] = current[lane]
        _advance_group(trie, current, sought, lanes, scores, work)
        for lane in range(lanes if turn >= 0 else 0):
            logprobs[lane * steps + turn] = scores[lane]
