"""A grove: unpruned trees over the same features, read at several depths at once.

For each of a few sizes, a history's node is the deepest on its path that is at least that large.
Each size gives two distributions, averaged over the trees: the node's discounted counts, and an
even share for each word that the node has seen. Mixing the two amounts to learning the discount.
"""

from typing import NamedTuple

import numpy as np

from rflm.forest.components import Evidence
from rflm.forest.counts import (
    LeafEvents,
    discounted_mass,
    index_counts,
    keys_below,
    node_statistics,
)
from rflm.forest.events import stable_order
from rflm.forest.tree import RIGHT, TOKENS, Tree, descend
from rflm.forest.window import Queries
from rflm.runtime.arrays import Floats, Ints, signed
from rflm.runtime.kernels import kernel, step
from rflm.storage import read_only

SIZES = (12000, 2500, 500, 120, 30, 1)
DISCOUNTS = (0.8, 1.2, 1.5)

PER_TOKEN, PER_TYPE, KEPT, LOG_TOKENS = range(4)
"""The columns of a node's summary. KEPT is the share of its count that discounting leaves."""


class Feature(NamedTuple):
    back: int
    """1 for the previous word."""
    clustering: int | None
    """The row of the model's classes that is asked about, or None for the word itself."""

    def __str__(self) -> str:
        kinds = {None: "word", 0: "coarse class", 1: "fine class"}
        return f"{kinds[self.clustering]} -{self.back}"


def feature_columns(features: list[Feature], classes: Ints, histories: Ints) -> Ints:
    columns = np.empty((len(features), histories.shape[1]), np.int32)
    for column, (back, clustering) in zip(columns, features, strict=True):
        words = histories[back - 1]
        column[:] = words if clustering is None else classes[clustering].take(words)
    return columns


class CountedTree(NamedTuple):
    nodes: Ints
    slots: Ints
    low_keys: Ints
    directory: Ints
    summaries: Floats

    @property
    def tree(self) -> Tree:
        return Tree(self.nodes, self.slots)


def count_in(tree: Tree, events: LeafEvents, vocabulary_size: int) -> CountedTree:
    statistics = node_statistics(tree, events)
    tokens, types = statistics[:, 0], statistics[:, 1]
    kept = 1 - discounted_mass(statistics, np.array(DISCOUNTS)) / tokens
    summaries = np.stack((1 / tokens, 1 / types, kept, np.log(tokens)), axis=1, dtype=np.float32)
    return CountedTree(*tree, *index_counts(tree, events, vocabulary_size), read_only(summaries))


@kernel
def _find_spans(tree: CountedTree, leaves: Ints, spans: Ints, totals: Floats) -> None:
    """Each history's node at each size, as its subtree's range; and add up their summaries."""
    nodes = tree.nodes
    for state, leaf in enumerate(leaves):
        node, end, scale = signed(0), signed(len(nodes) - 1), 0
        while scale < len(SIZES):
            right = signed(nodes[node, RIGHT])
            child, child_end = (node + 1, right) if leaf < right else (right, end)
            while scale < len(SIZES) and (node == leaf or nodes[child, TOKENS] < SIZES[scale]):
                spans[state, scale, 0], spans[state, scale, 1] = node, end
                totals[state, 0, scale] += tree.summaries[node, KEPT]
                totals[state, 1, scale] += tree.summaries[node, LOG_TOKENS]
                scale += 1
            node, end = child, child_end


@step
def _add_word(tree: CountedTree, word: int, spans: Ints, sums: Floats) -> None:
    """Each size's range lies inside the one before, so each search narrows the next."""
    low_keys, directory = tree.low_keys, tree.directory
    base = word * len(tree.summaries)
    start, end = signed(0), signed(len(low_keys))
    for scale in range(len(SIZES)):
        node = spans[scale, 0]
        start = keys_below(low_keys, directory, base + node, start, end)
        end = keys_below(low_keys, directory, base + spans[scale, 1], start, end)
        if start == end:
            return
        kept = end - start - DISCOUNTS[min(end - start, 3) - 1]
        sums[0, scale] += kept * tree.summaries[node, PER_TOKEN]
        sums[1, scale] += tree.summaries[node, PER_TYPE]


@kernel
def _add_words(tree: CountedTree, spans: Ints, owners: Ints, words: Ints, sums: Floats) -> None:
    for query in range(len(words)):
        _add_word(tree, signed(words[query]), spans[owners[query]], sums[query])


class Grove:
    def __init__(
        self, name: str, features: list[Feature], classes: Ints, trees: list[CountedTree]
    ) -> None:
        self.name, self.features, self.classes, self.trees = name, features, classes, trees

    @property
    def components(self) -> list[str]:
        return [f"{kind} at size {size}" for kind in ("counts", "words") for size in SIZES]

    def evidence(self, queries: Queries) -> Evidence:
        columns = feature_columns(self.features, self.classes, queries.histories)
        spans = np.empty((len(queries.states), len(SIZES), 2), np.int32)
        totals = np.zeros((len(queries.states), 2, len(SIZES)), np.float32)
        # In word order, one search brings in the memory that the next needs.
        order = stable_order(queries.words)
        owners, words = queries.owners[order], queries.words[order]
        sums = np.zeros((len(order), 2, len(SIZES)), np.float32)
        for number, tree in enumerate(self.trees):
            _find_spans(tree, descend(tree.tree, columns, routing_seed(number)), spans, totals)
            _add_words(tree, spans, owners, words, sums)
        sums[:, 0] /= totals[owners, 0]
        sums[:, 1] /= len(self.trees)
        probabilities = np.empty((len(order), 2 * len(SIZES)), np.float32)
        probabilities[order] = sums.reshape(len(order), -1)
        return Evidence(probabilities, totals.reshape(len(totals), -1) / len(self.trees))


def routing_seed(number: int) -> int:
    """What sends unseen values their own way in the tree with this number in its grove."""
    return (number + 1) << 32
