"""What the forests share as word models: a state is an n-gram state and the last few words."""

from abc import abstractmethod
from collections.abc import Sequence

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

BATCH = 16384
MERGED_BEYOND = 3
"""Pruned rescoring tells histories apart by this many words."""


class WindowModel(WordModel):
    """A state's row is the Kneser-Ney state, then `window` words, the latest first."""

    def __init__(self, ngram: NgramModel, window: int) -> None:
        self.ngram = ngram
        self.vocabulary = ngram.vocabulary
        self.window = window

    @property
    def baseline(self) -> NgramModel:
        return self.ngram

    @abstractmethod
    def probabilities(self, states: Ints, owners: Ints, words: Ints, by_order: Floats) -> Floats:
        """The probability of `words[i]` in `states[owners[i]]`, given its Kneser-Ney ones."""

    def start(self, contexts: Sequence[Corpus | None]) -> Ints:
        padding = np.full((len(contexts), self.window), START, np.int32)
        return np.hstack((self.ngram.start(contexts), padding))

    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        history = states[:, 1:]
        if history.size and not 0 <= history.min() <= history.max() < len(self.vocabulary):
            raise ValueError("a state is not one of this model's")
        by_order, following = self.ngram.advance_by_order(states[:, :1], words)
        words = read_only(words, np.int32)
        logprobs = np.empty(len(words), np.float32)
        for first in range(0, len(words), BATCH):
            part = slice(first, first + BATCH)
            distinct, owners = _distinct_neighbours(states[part])
            found = self.probabilities(distinct, owners, words[part], np.exp(by_order[part]))
            logprobs[part] = np.log(np.maximum(found, 1e-300, dtype=np.float64))
        return logprobs, np.hstack((following, words[:, None], states[:, 1:-1]))

    def merge_keys(self, states: Ints) -> Ints:
        return np.ascontiguousarray(states[:, 1 : 1 + MERGED_BEYOND])

    def score(self, corpus: Corpus, jobs: int | None = None) -> Floats:
        ngram_states = self.ngram.states_before(corpus, jobs)

        def score_batch(first: int) -> Floats:
            places = np.arange(first, min(first + BATCH, len(corpus.tokens)))
            history = histories_before(corpus.tokens, places, self.window)
            states = np.hstack((ngram_states[places], history.T))
            return self.advance(states, corpus.tokens[places])[0]

        firsts = range(0, len(corpus.tokens), BATCH)
        scores = track(ordered_map(score_batch, firsts, jobs), "scoring", len(firsts))
        return np.concatenate([np.empty(0), *scores])


def _distinct_neighbours(states: Ints) -> tuple[Ints, Ints]:
    """One row for each run of equal states, and each state's run."""
    fresh = np.concatenate(([True], (states[1:] != states[:-1]).any(axis=1)))
    return states[fresh], np.cumsum(fresh) - 1
