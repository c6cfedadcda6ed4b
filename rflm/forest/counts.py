"""How often each word follows the histories in each node of a tree.

Every training token is filed under the key `word * nodes + leaf`. A subtree is a range of nodes,
so a word's count in any node is the number of keys in a range, and one sorted list serves every
depth. Only a key's low 16 bits are stored; a directory says where each high part begins.
"""

from typing import NamedTuple

import numpy as np

from rflm.forest.events import stable_order
from rflm.forest.tree import FEATURE, LEAF, RIGHT, Tree
from rflm.runtime.arrays import Floats, Ints, signed, unsigned
from rflm.runtime.kernels import kernel, step
from rflm.storage import read_only

LOW_BITS = 16
LOW_MASK = (1 << LOW_BITS) - 1


class Counts(NamedTuple):
    low_keys: Ints
    directory: Ints


class LeafEvents(NamedTuple):
    """Events as (leaf, word, count), sorted by leaf."""

    leaves: Ints
    words: Ints
    counts: Ints


def by_leaf(parts: list[tuple[Ints, Ints, Ints]]) -> LeafEvents:
    """Join and sort several (leaves, words, counts)."""
    leaves, words, counts = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    order = stable_order(leaves)
    return LeafEvents(*(read_only(part.take(order), np.int32) for part in (leaves, words, counts)))


@step
def keys_below(low_keys: Ints, directory: Ints, key: int, start: int, end: int) -> int:
    """The number of keys less than `key`, which is known to lie from `start` to `end`."""
    high = unsigned(key >> LOW_BITS)
    place = max(signed(directory[high]), start)
    left = min(signed(directory[high + unsigned(1)]), end) - place
    if left <= 0:
        return min(place, end)
    low = key & LOW_MASK
    while left > 1:
        half = left >> 1
        place += half * (low_keys[unsigned(place + half - 1)] < low)
        left -= half
    return place + (low_keys[unsigned(place)] < low)


@kernel
def _file_keys(events: LeafEvents, nodes: int, low_keys: Ints, directory: Ints, free: Ints) -> None:
    for event in range(len(events.words)):
        word, count = events.words[event], events.counts[event]
        key = word * nodes + events.leaves[event]
        directory[(key >> LOW_BITS) + 1] += count
        for place in range(free[word], free[word] + count):
            low_keys[place] = key & LOW_MASK
        free[word] += count


def index_counts(tree: Tree, events: LeafEvents, vocabulary_size: int) -> Counts:
    totals = np.bincount(events.words, events.counts, vocabulary_size).astype(np.int64)
    low_keys = np.empty(totals.sum(), np.uint16)
    directory = np.zeros((vocabulary_size * tree.size >> LOW_BITS) + 2, np.uint32)
    _file_keys(events, tree.size, low_keys, directory, np.cumsum(totals) - totals)
    return Counts(read_only(low_keys), read_only(np.cumsum(directory, dtype=np.uint32)))


@step
def _deepest_holding(path: Ints, depth: int, leaves: tuple[int, int, int]) -> tuple[int, int, int]:
    """For each earlier leaf, the deepest of the first `depth` nodes of `path` that holds it."""
    first = second = third = 0
    while depth > 1:
        half = depth >> 1
        first += half * (path[unsigned(first + half)] <= leaves[0])
        second += half * (path[unsigned(second + half)] <= leaves[1])
        third += half * (path[unsigned(third + half)] <= leaves[2])
        depth -= half
    return path[unsigned(first)], path[unsigned(second)], path[unsigned(third)]


@kernel
def _count_repeats(nodes: Ints, events: LeafEvents, recent: Ints, repeats: Ints) -> None:
    """repeats[node, k] = the sum over words of max(count - k, 0), for k from 0 to 3.

    That is the number of tokens whose word also has its k previous tokens in the node. A token
    counts from the deepest node that holds the kth of those upwards.
    """
    size = len(nodes) - 1
    path, depths = np.empty(size, np.uint32), np.zeros(size, np.int32)
    event = 0
    for node in range(size):
        path[depths[node]] = node
        if nodes[node, FEATURE] != LEAF:
            depths[node + 1] = depths[nodes[node, RIGHT]] = depths[node] + 1
        while event < len(events.words) and events.leaves[event] == node:
            word, count = unsigned(events.words[event]), events.counts[event]
            for k in range(4):
                repeats[node, k] += max(count - k, 0)
            first, second, third = recent[word, 0], recent[word, 1], recent[word, 2]
            one, two, three = _deepest_holding(path, depths[node] + 1, (first, second, third))
            for k in range(3):
                repeats[one, 1 + k] += (first >= 0) & (count > k)
            repeats[two, 2] += second >= 0
            repeats[two, 3] += (second >= 0) & (count > 1)
            repeats[three, 3] += third >= 0
            recent[word, 2] = node if count > 2 else first if count > 1 else second
            recent[word, 0], recent[word, 1] = node, node if count > 1 else first
            event += 1
    for node in range(size - 1, -1, -1):
        if nodes[node, FEATURE] != LEAF:
            for k in range(4):
                repeats[node, k] += repeats[node + 1, k] + repeats[nodes[node, RIGHT], k]


def node_statistics(tree: Tree, events: LeafEvents) -> Ints:
    """A row a node: its tokens, then how many words it has at least once, twice and three times."""
    repeats = np.zeros((tree.size, 4), np.int32)
    recent = np.full((events.words.max(initial=0) + 1, 3), -1, np.int32)
    _count_repeats(tree.nodes, events, recent, repeats)
    repeats[:, 1:] = -np.diff(repeats)
    return repeats


@kernel
def _count_in_leaves(events: LeafEvents, latest: Ints, seen: Ints, statistics: Ints) -> None:
    for event in range(len(events.words)):
        leaf, word = unsigned(events.leaves[event]), unsigned(events.words[event])
        before = seen[word] * (latest[word] == events.leaves[event])
        latest[word], seen[word] = leaf, before + events.counts[event]
        statistics[leaf, 0] += events.counts[event]
        for k in range(3):
            statistics[leaf, 1 + k] += (before <= k) & (seen[word] > k)


def leaf_statistics(tree: Tree, events: LeafEvents) -> Ints:
    """`node_statistics` in a fifth of the time, but with zeros for all but the leaves."""
    statistics = np.zeros((tree.size, 4), np.int32)
    latest, seen = np.zeros((2, events.words.max(initial=0) + 1), np.int32)
    _count_in_leaves(events, latest, seen, statistics)
    return statistics


def discounted_mass(statistics: Ints, discounts: Floats) -> Floats:
    """The count that modified Kneser-Ney `discounts` take from each node."""
    once, twice, more = np.diff(discounts, prepend=0)
    return once * statistics[:, 1] + twice * statistics[:, 2] + more * statistics[:, 3]
