"""A forest's probabilities after a few words, when what came before them is not known."""

from collections.abc import Callable

import numpy as np

from rflm.forest.components import Evidence, SentenceCache
from rflm.forest.multiscale import Forest
from rflm.forest.window import Queries, WindowModel
from rflm.runtime.arrays import Floats, Ints
from rflm.storage import read_only
from rflm.text.vocabulary import START

KNOWN_OR_BLANK = 8
"""How many words a history is taken to have, if it does not begin with `<s>`."""


class ShortHistories:
    """The words before a history are blanks: a word id that the model has never met.

    A classic tree that asks about a blank gives the Kneser-Ney probability.
    """

    def __init__(self, forest: WindowModel) -> None:
        self.ngram, self.window = forest.ngram, forest.window
        self.blank = len(forest.vocabulary)
        self._probabilities: Callable[[Queries], Floats] = forest.probabilities
        if isinstance(forest, Forest):
            self._probabilities = _with_blank(forest).probabilities

    def probabilities(self, nodes: Ints, rows: Ints, owners: Ints, words: Ints) -> Floats:
        """`nodes` and `rows` give each history's n-gram state and words; `owners` is sorted."""
        histories = np.full((self.window, len(rows)), START, np.int32)
        histories[:KNOWN_OR_BLANK, rows[:, 0] != START] = self.blank
        histories[: rows.shape[1]] = rows.T[::-1]
        states = np.column_stack((nodes, histories.T)).astype(np.int32)
        by_order, _ = self.ngram.advance_by_order(states[owners, :1], words)
        return self._probabilities(
            Queries(
                states, read_only(histories), owners, read_only(words, np.int32), np.exp(by_order)
            )
        )


class _BlankAwareCache(SentenceCache):
    """A blank in the window counts as the unigram distribution."""

    def __init__(self, blank: int) -> None:
        self.blank = blank

    def evidence(self, queries: Queries) -> Evidence:
        shares, signs = super().evidence(queries)
        earlier = queries.histories[1:]
        blanks = (earlier == self.blank).sum(axis=0) / np.maximum((earlier != START).sum(axis=0), 1)
        shares += blanks[queries.owners, None] * queries.by_order[:, :1]
        return Evidence(shares, signs)


def _with_blank(forest: Forest) -> Forest:
    """The forest, taking one more word in a history.

    No question has seen that word or its classes, so each tree sends it its own way, and their
    average stands for the average over words. The network reads it as the mean word vector.
    """
    arrays = forest.arrays()
    size = len(forest.vocabulary)
    unigrams = np.exp(forest.ngram.trie.logprobs[1 : 1 + size])
    vectors = arrays["network/vectors"]
    arrays["network/vectors"] = np.vstack((vectors, np.einsum("w,wd->d", unigrams, vectors)))
    arrays["classes"] = np.pad(
        forest.classes, ((0, 0), (0, 1)), constant_values=forest.classes.max() + 1
    )
    widened = Forest.from_arrays(forest.settings, arrays)
    widened.sources = [
        _BlankAwareCache(size) if isinstance(source, SentenceCache) else source
        for source in widened.sources
    ]
    return widened
