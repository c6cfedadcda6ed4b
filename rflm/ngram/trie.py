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
_GROUP = 256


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
            f"the model would have {nodes} n-grams, and the limit is {MAX_NODES}: "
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
def _search_group(
    first_children: Ints, last_words: Ints, parents: Ints, words: Ints, count: int, work: Ints
) -> None:
    """Set `work[0, i]` to the child of `parents[i]` by `words[i]`, or `MISSING`, for i < count."""
    open_count = 0
    for query in range(count):
        parent = parents[query]
        first = first_children[parent]
        size = first_children[parent + 1] - first
        # The root has every word. The root's own entry, which matches no word, stands for none.
        at_root = parent == ROOT
        work[0, query] = (first + words[query] * at_root) * (size > 0)
        work[1, query] = size
        work[2, open_count] = query
        open_count += (size > 1) & (not at_root)
    while open_count:
        still_open = 0
        for index in range(open_count):
            place = np.uint32(work[2, index])
            low, size = work[0, place], work[1, place]
            half = size >> 1
            work[0, place] = low + (
                half & ((last_words[np.uint32(low + half)] - words[place] - 1) >> 63)
            )
            work[1, place] = size - half
            work[2, still_open] = place
            still_open += size - half > 1
        open_count = still_open
    for query in range(count):
        node = work[0, query]
        work[0, query] = node | -np.int64((last_words[node] != words[query]) | (node == ROOT))


@kernel
def find_children(trie: Trie, parents: Ints, words: Ints, children: Ints) -> None:
    """The child of each parent by its word, or `MISSING`."""
    work = np.empty((3, _GROUP), np.int64)
    group_parents, group_words = np.empty(_GROUP, np.int32), np.empty(_GROUP, np.int32)
    for base in range(0, len(words), _GROUP):
        count = min(_GROUP, len(words) - base)
        for query in range(count):
            group_parents[query], group_words[query] = parents[base + query], words[base + query]
        _search_group(trie.first_children, trie.words, group_parents, group_words, count, work)
        for query in range(count):
            children[base + query] = work[0, query]


@kernel
def advance(trie: Trie, states: Ints, words: Ints, logprobs: Floats, next_states: Ints) -> None:
    """Back off from each state until its word is found."""
    links, backoffs, first_children = trie.links, trie.backoffs, trie.first_children
    work = np.empty((3, _GROUP), np.int64)
    histories, sought = np.empty(_GROUP, np.int32), np.empty(_GROUP, np.int32)
    askers, found = np.empty(_GROUP, np.int32), np.empty(_GROUP, np.int32)
    weights = np.empty(_GROUP, np.float64)
    for base in range(0, len(words), _GROUP):
        size = min(_GROUP, len(words) - base)
        for query in range(size):
            histories[query], sought[query] = states[base + query], words[base + query]
            askers[query], weights[query] = query, 0.0
        count = size
        while count:
            _search_group(first_children, trie.words, histories, sought, count, work)
            failed = 0
            for index in range(count):
                found[askers[index]] = work[0, index]
                histories[failed], sought[failed] = histories[index], sought[index]
                askers[failed] = askers[index]
                failed += work[0, index] == MISSING
            count = failed
            for index in range(count):
                weights[askers[index]] += backoffs[histories[index]]
                histories[index] = links[histories[index]]
        for query in range(size):
            node = found[query]
            logprobs[base + query] = weights[query] + trie.logprobs[node]
            below_top = node < len(backoffs)
            history = node * below_top
            has_children = first_children[history + 1] > first_children[history]
            is_state = below_top & (has_children | (backoffs[history] != 0))
            next_states[base + query] = node * is_state + links[node * (not is_state)]
