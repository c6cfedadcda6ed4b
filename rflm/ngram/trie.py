"""The n-gram table, and the kernels that query it.

Every n-gram is a node. Node 0 is the empty history and node 1 + w is the unigram w; then come the
higher orders, each sorted by history and last word, so that a node's children are one sorted range.
A node is a *state* if it has children or a back-off weight: no other can affect a later word.

The kernels take a group of queries through each step of their searches together. The loads of one
step do not depend on each other, so the processor overlaps their cache misses.
"""

from typing import NamedTuple

import numpy as np

from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel, step

ROOT = 0
MISSING = -1
MAX_ORDER = 100
MAX_NODES = 2**31 - 1
_GROUP = 512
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
    work = np.empty((6, _GROUP), np.uint32)
    histories, sought = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.uint32)
    for base in range(0, len(words), _GROUP):
        count = min(_GROUP, len(words) - base)
        for query in range(count):
            histories[query], sought[query] = parents[base + query], words[base + query]
        _search_group(trie, histories, sought, count, work)
        for query in range(count):
            children[base + query] = MISSING if work[0, query] == ROOT else work[0, query]


@step
def _states_of(trie: Trie, nodes: Ints, states: Ints, work: Ints) -> None:
    """Each node if it is a state, and otherwise its link."""
    histories, is_state = work[0], work[1]
    for query in range(len(states)):
        histories[query] = nodes[query] * (nodes[query] < len(trie.backoffs))
    for query in range(len(states)):
        history = histories[query]
        has_children = trie.first_children[np.uint32(history + 1)] > trie.first_children[history]
        is_state[query] = (history != ROOT) & (has_children | (trie.backoffs[history] != 0))
    for query in range(len(states)):
        histories[query] = nodes[query] * (1 - is_state[query])
    for query in range(len(states)):
        states[query] = trie.links[histories[query]] + nodes[query] - histories[query]


@kernel
def advance(trie: Trie, states: Ints, words: Ints, logprobs: Floats, next_states: Ints) -> None:
    """Back off from each state until its word is found."""
    # Taken from the tuple inside a loop, an array would be reference-counted on every turn.
    backoffs, links, stored = trie.backoffs, trie.links, trie.logprobs
    work = np.empty((6, _GROUP), np.uint32)
    histories, sought = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.uint32)
    askers, found = np.empty(_GROUP, np.uint32), np.empty(_GROUP, np.uint32)
    weights = np.empty(_GROUP, np.float64)
    for base in range(0, len(words), _GROUP):
        size = count = min(_GROUP, len(words) - base)
        for query in range(size):
            histories[query], sought[query] = states[base + query], words[base + query]
            askers[query], weights[query] = query, 0.0
        while count:
            _search_group(trie, histories, sought, count, work)
            failed = np.uint64(0)
            for query in range(count):
                history, word, asker = histories[query], sought[query], askers[query]
                found[asker] = node = work[0, query]
                histories[failed], sought[failed], askers[failed] = history, word, asker
                failed += np.uint64(node == ROOT)
            count = int(np.int64(failed))
            for query in range(count):
                weights[askers[query]] += backoffs[histories[query]]
                histories[query] = links[histories[query]]
        for query in range(size):
            logprobs[base + query] = weights[query] + stored[found[query]]
        _states_of(trie, found, next_states[base : base + size], work)
