"""The back-off n-gram model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rflm.model import WordModel
from rflm.ngram.trie import (
    MISSING,
    ROOT,
    Trie,
    advance,
    find_children,
    in_slices,
    list_ngrams,
    nodes_of_order,
    walk,
)
from rflm.runtime.arrays import Floats, Ints
from rflm.storage import Arrays, read_only
from rflm.text.corpus import Corpus
from rflm.text.vocabulary import START, UNKNOWN, Vocabulary

LOG_TEN = math.log(10)
LOG10_ZERO = -99.0
"""How ARPA files write the log of zero."""


class NgramModel(WordModel):
    """A back-off model, estimated or read from an ARPA file.

    A state is one int32: the trie node of the history's longest suffix that can still matter.
    """

    kind: ClassVar[str] = "kn"

    def __init__(self, vocabulary: Vocabulary, trie: Trie, settings: dict[str, Any]) -> None:
        self.vocabulary = vocabulary
        self.trie = Trie(*(read_only(array) for array in trie))
        self.order = len(trie.order_starts) - 2
        self.settings = {"order": self.order, **settings}
        opening = 1 + START
        matters = self.order > 1 and (
            trie.backoffs[opening] != 0
            or trie.first_children[opening + 1] > trie.first_children[opening]
        )
        self._start_state = opening if matters else ROOT

    @classmethod
    def from_arrays(
        cls, settings: dict[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "NgramModel":
        trie = Trie(*(arrays[name] for name in Trie._fields))
        return cls(Vocabulary(arrays["spellings"], int(trie.order_starts[2]) - 1), trie, settings)

    def arrays(self) -> Arrays:
        return {"spellings": self.vocabulary.spellings, **self.trie._asdict()}

    @property
    def discounts(self) -> Floats | None:
        """A row an order: the discounts of counts 1, 2 and more. An ARPA file has none."""
        return np.array(self.settings["discounts"]) if "discounts" in self.settings else None

    @property
    def has_unknown(self) -> bool:
        return bool(self.trie.logprobs[1 + UNKNOWN] > np.float32(LOG10_ZERO * LOG_TEN))

    @property
    def ngram_counts(self) -> list[int]:
        """The number of stored n-grams of each order, from 1."""
        return np.diff(self.trie.order_starts)[1:].tolist()

    def describe(self) -> dict[str, Any]:
        kind = "arpa" if self.discounts is None else self.kind
        return {**super().describe(), "kind": kind, "ngrams": self.ngram_counts}

    def ngrams(self, order: int) -> Ints:
        """The stored n-grams of one order, sorted, as a row of word ids each."""
        nodes = nodes_of_order(self.trie, order)
        return list_ngrams(self.trie, order, nodes.start, nodes.stop)

    def start(self, contexts: Sequence[Corpus | None]) -> Ints:
        return np.full((len(contexts), 1), self._start_state, np.int32)

    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        logprobs, following = self._advance(*self._checked(states, words))
        return logprobs, following.reshape(-1, 1)

    def advance_by_order(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        """As `advance`, with a column for each limit on the history, from 0 to order - 1 words."""
        nodes, words = self._checked(states, words)
        trie = self.trie
        logprobs = np.empty((len(words), self.order), np.float32)
        logprobs[:, -1], following = self._advance(nodes, words)
        running = logprobs[:, 0] = trie.logprobs.take(1 + words)
        children = np.empty(len(words), np.int32)
        for length, suffixes in enumerate(self._suffixes(nodes)[:-1], 1):
            find_children(trie, read_only(suffixes), words, children)
            stored = (children != MISSING) & (suffixes != ROOT)
            backed_off = running + trie.backoffs.take(suffixes)
            running = np.where(stored, trie.logprobs.take(children), backed_off)
            logprobs[:, length] = running
        return logprobs, following.reshape(-1, 1)

    def history_statistics(self, states: Ints) -> tuple[Floats, Ints]:
        """The log back-off weight and the number of successors of each state's suffixes.

        The columns are for 1 to order - 1 words, and hold zeros where that suffix is not stored.
        """
        nodes = _within(states, len(self.trie.backoffs), "state")
        weights = np.empty((len(nodes), self.order - 1), np.float32)
        successors = np.empty(weights.shape, np.int32)
        firsts = self.trie.first_children
        for column, suffixes in enumerate(self._suffixes(nodes)):
            weights[:, column] = self.trie.backoffs.take(suffixes)
            sizes = firsts.take(suffixes + 1) - firsts.take(suffixes)
            successors[:, column] = sizes * (suffixes != ROOT)
        return weights, successors

    def score(self, corpus: Corpus, jobs: int | None = None) -> Floats:
        return self._walk(corpus, jobs)[0]

    def states_before(self, corpus: Corpus, jobs: int | None = None) -> Ints:
        """The state in which each of `corpus.tokens` is predicted."""
        return self._walk(corpus, jobs)[1].reshape(-1, 1)

    def _checked(self, states: Ints, words: Ints) -> tuple[Ints, Ints]:
        if states.size != words.size:
            raise ValueError(f"{states.size} states do not go with {words.size} words")
        nodes = _within(states, len(self.trie.backoffs), "state")
        return nodes, _within(words, len(self.vocabulary), "word id")

    def _advance(self, nodes: Ints, words: Ints) -> tuple[Floats, Ints]:
        logprobs, following = np.empty(len(words), np.float32), np.empty(len(words), np.int32)
        advance(self.trie, read_only(nodes), read_only(words), logprobs, following)
        return logprobs, following

    def _suffixes(self, nodes: Ints) -> list[Ints]:
        """Each state's suffix of 1 to order - 1 words, or the root where that is not a state."""
        suffixes = []
        for length in range(self.order - 1, 0, -1):
            has_length = nodes >= int(self.trie.order_starts[length])
            suffixes.append(nodes * has_length)
            nodes = np.where(has_length, self.trie.links.take(nodes), nodes)
        return suffixes[::-1]

    def _walk(self, corpus: Corpus, jobs: int | None) -> tuple[Floats, Ints]:
        """The log probability of every token, and the state before it."""
        tokens = _within(corpus.tokens, len(self.vocabulary), "word id")
        logprobs, states = np.empty(len(tokens)), np.empty(len(tokens), np.int32)

        def walk_stretch(part: slice) -> None:
            walk(self.trie, self._start_state, tokens, part.start, logprobs[part], states[part])

        in_slices(walk_stretch, len(tokens), jobs)
        return logprobs, states


def _within(numbers: Ints, limit: int, noun: str) -> Ints:
    """`numbers` as the kernels take them. They check no index, so it is done here."""
    flat = read_only(numbers, np.int32).reshape(-1)
    if len(flat) and flat.view(np.uint32).max() >= limit:
        raise ValueError(f"a {noun} is not one of this model's, which run from 0 to {limit - 1}")
    return flat
