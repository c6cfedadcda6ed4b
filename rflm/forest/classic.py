"""The forest of Xu and Jelinek: pruned trees with Kneser-Ney-smoothed leaves, averaged."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rflm.forest.counts import Counts, keys_below
from rflm.forest.pruning import leaf_probability
from rflm.forest.tree import FEATURE, LEAF, TOKENS, Tree, descend
from rflm.forest.window import Queries, WindowModel
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Flags, Floats, Ints, signed
from rflm.runtime.kernels import kernel
from rflm.storage import Arrays, nest, unnest
from rflm.text.vocabulary import START


class ClassicTree(NamedTuple):
    nodes: Ints
    slots: Ints
    low_keys: Ints
    directory: Ints
    masses: Floats
    """The count that discounting takes from each node."""

    @property
    def tree(self) -> Tree:
        return Tree(self.nodes, self.slots)

    @property
    def counts(self) -> Counts:
        return Counts(self.low_keys, self.directory)


def has_history(columns: Ints) -> Flags:
    """False for a sentence's first word, which the n-gram model predicts better than trees do."""
    return columns[0] != START


@kernel
def _leaf_probabilities(
    tree: ClassicTree, discounts: Floats, reached: Ints, words: Ints, by_order: Floats, out: Floats
) -> None:
    low_keys, directory = tree.low_keys, tree.directory
    for query, node in enumerate(reached):
        if tree.nodes[node, FEATURE] != LEAF:
            out[query] = by_order[query, -1]
            continue
        key = words[query] * len(tree.masses) + node
        start = keys_below(low_keys, directory, key, signed(0), len(low_keys))
        count = keys_below(low_keys, directory, key + 1, start, len(low_keys)) - start
        tokens, mass = tree.nodes[node, TOKENS], tree.masses[node]
        out[query] = leaf_probability(count, tokens, mass, discounts, by_order[query, -2])


class ClassicForest(WindowModel):
    """A history with a value that a question has not seen takes the Kneser-Ney probability."""

    kind: ClassVar[str] = "classic"

    def __init__(self, ngram: NgramModel, trees: list[ClassicTree], settings: dict[str, Any]):
        super().__init__(ngram, ngram.order - 1)
        self.trees = trees
        self.order = ngram.order
        self.settings = {**settings, "order": ngram.order, "trees": len(trees)}
        self.settings["ngram"] = ngram.settings
        self._discounts = np.array(ngram.settings["discounts"][-1])

    @classmethod
    def from_arrays(
        cls, settings: dict[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "ClassicForest":
        trees = [
            ClassicTree(*(arrays[f"trees/{number}/{name}"] for name in ClassicTree._fields))
            for number in range(settings["trees"])
        ]
        ngram = NgramModel.from_arrays(settings["ngram"], unnest("ngram", arrays))
        return cls(ngram, trees, settings)

    def arrays(self) -> Arrays:
        arrays = nest("ngram", self.ngram.arrays())
        for number, tree in enumerate(self.trees):
            arrays |= nest(f"trees/{number}", tree._asdict())
        return arrays

    def tree_probabilities(self, queries: Queries) -> Iterator[Floats]:
        """Each tree's own answer to `probabilities`."""
        asked = has_history(queries.histories)[queries.owners]
        for tree in self.trees:
            found = np.empty(len(asked))
            reached = descend(tree.tree, queries.histories)[queries.owners]
            _leaf_probabilities(
                tree, self._discounts, reached, queries.words, queries.by_order, found
            )
            yield np.where(asked, found, queries.by_order[:, -1])

    def probabilities(self, queries: Queries) -> Floats:
        return sum(self.tree_probabilities(queries), np.zeros(1)) / len(self.trees)
