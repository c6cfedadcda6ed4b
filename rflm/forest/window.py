"""What the forests share as word models: a state is an n-gram state and the last few words."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from rflm.forest.events import histories_before
from rflm.model import WordModel
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.progress import track
from rflm.runtime.threads import ordered_map
from rflm.storage import read_only
from rflm.text.corpus import Corpus
from rflm.text.vocabulary import START

Result = TypeVar("Result")

BATCH = 16384
MERGED_BEYOND = 3
"""Pruned rescoring tells histories apart by this many words."""


class Queries(NamedTuple):
    """Words to predict, and their states. Neighbours with the same state share one."""

    states: Ints
    histories: Ints
    """The states' words: row k is the word k + 1 back."""
    owners: Ints
    """The state of each word."""
    words: Ints
    by_order: Floats
    """Each word's Kneser-Ney probability at each order."""


class WindowModel(WordModel):
    """A state's row is the Kneser-Ney state, `window` words from the latest back, then extras."""

    def __init__(self, ngram: NgramModel, window: int) -> None:
        self.ngram = ngram
        self.vocabulary = ngram.vocabulary
        self.window = window

    @property
    def baseline(self) -> WordModel | None:
        return self.ngram

    @abstractmethod
    def probabilities(self, queries: Queries) -> Floats:
        """The probability of each word in its state."""

    def start(self, contexts: Sequence[Corpus | None]) -> Ints:
        padding = np.full((len(contexts), self.window), START, np.int32)
        return np.hstack((self.ngram.start(contexts), padding))

    def queries(self, states: Ints, words: Ints) -> Queries:
        by_order, _ = self.ngram.advance_by_order(states[:, :1], words)
        fresh = np.concatenate(([True], (states[1:] != states[:-1]).any(axis=1)))
        distinct = states[fresh]
        histories = read_only(distinct[:, 1 : 1 + self.window].T, np.int32)
        if not 0 <= histories.min() <= histories.max() < len(self.vocabulary):
            raise ValueError("a state is not one of this model's")
        owners = np.cumsum(fresh) - 1
        return Queries(distinct, histories, owners, read_only(words, np.int32), np.exp(by_order))

    def following(self, states: Ints, words: Ints) -> Ints:
        following = states.copy()
        following[:, :1] = self.ngram.advance(states[:, :1], words)[1]
        following[:, 1], following[:, 2 : 1 + self.window] = words, states[:, 1 : self.window]
        return following

    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        logprobs = np.empty(len(words), np.float32)
        for first in range(0, len(words), BATCH):
            part = slice(first, first + BATCH)
            logprobs[part] = self._logprobs(self.queries(states[part], words[part]))
        return logprobs, self.following(states, words)

    def merge_keys(self, states: Ints) -> Ints:
        keys = states[:, 1 : 1 + min(MERGED_BEYOND, self.window)]
        return np.hstack((keys, states[:, 1 + self.window :]))

    def score(self, corpus: Corpus, jobs: int | None = None) -> Floats:
        return np.concatenate([np.empty(0), *self.map_queries(self._logprobs, corpus, jobs)])

    def map_queries(
        self, function: Callable[[Queries], Result], corpus: Corpus, jobs: int | None = None
    ) -> Iterator[Result]:
        """Apply `function` to the tokens of `corpus`, a batch at a time and in order."""
        ngram_states = self.ngram.states_before(corpus, jobs)

        def apply(first: int) -> Result:
            places = np.arange(first, min(first + BATCH, len(corpus.tokens)))
            history = histories_before(corpus.tokens, places, self.window)
            states = np.hstack((ngram_states[places], history.T))
            return self._apply_in_text(function, states, corpus, places)

        firsts = range(0, len(corpus.tokens), BATCH)
        return iter(track(ordered_map(apply, firsts, jobs), "scoring", len(firsts)))

    def _apply_in_text(
        self, function: Callable[[Queries], Result], states: Ints, corpus: Corpus, places: Ints
    ) -> Result:
        """Where a model whose states have extras adds them."""
        return function(self.queries(states, corpus.tokens[places]))

    def _logprobs(self, queries: Queries) -> Floats:
        return np.log(np.maximum(self.probabilities(queries), 1e-99, dtype=np.float64))
