"""The interface of every word model: batched, with states, in natural logs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.errors import InputError
from rflm.text.corpus import Corpus
from rflm.text.vocabulary import END, Vocabulary

NO_CACHE = "--cache needs a model with a cache: train one with --kind forest"


class WordModel(ABC):
    """A distribution over the next word, given a state.

    A batch of states is a C-ordered int32 array with a row a state. What a row means is the model's
    own affair, but equal rows must have equal futures. Words are int32 ids of `vocabulary`.
    Every method may be called from several threads at once.

    A subclass defines `start` and `advance`; the rest have defaults that it may speed up.
    """

    vocabulary: Vocabulary

    @property
    def baseline(self) -> "WordModel | None":
        """The Kneser-Ney model of the same text and vocabulary, if this model holds one."""
        return None

    @property
    def has_unknown(self) -> bool:
        """Whether `<unk>` has a real probability. Some ARPA files give it none."""
        return True

    @property
    def cached(self) -> "WordModel | None":
        """This model, also drawing on the other sentences of the document, if it can."""
        return None

    def with_cache(self) -> "WordModel":
        """`cached`, or an error."""
        if self.cached is None:
            raise InputError(NO_CACHE)
        return self.cached

    def describe(self) -> dict[str, Any]:
        """Facts about the model, for `rflm info`."""
        return {"vocabulary": len(self.vocabulary), "has_unknown": self.has_unknown}

    @abstractmethod
    def start(self, contexts: Sequence[Corpus | None]) -> Ints:
        """A state at the start of a sentence for each context: its document's other sentences.

        The nearest come last. The caller keeps the contexts for as long as it uses the states.
        """

    @abstractmethod
    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        """The log probability of each word in its state, and the state that follows."""

    def following(self, states: Ints, words: Ints) -> Ints:
        """The states of `advance`, for a caller that needs no probabilities."""
        return self.advance(states, words)[1]

    def finish(self, states: Ints) -> Floats:
        """The log probability that the sentence ends in each state."""
        return self.advance(states, np.full(len(states), END, np.int32))[0]

    def merge_keys(self, states: Ints) -> Ints:
        """An int32 row a state. Pruned rescoring lets the best of equal keys stand for them all."""
        return states

    def distribution(self, state: Ints) -> Floats:
        """The log probability of every word of the vocabulary in one state."""
        words = np.arange(len(self.vocabulary), dtype=np.int32)
        return self.advance(np.tile(state, (len(words), 1)), words)[0]

    def score(self, corpus: Corpus, jobs: int | None = None) -> Floats:
        """The log probability of each of `corpus.tokens`, every sentence taken on its own."""
        logprobs = np.empty(len(corpus.tokens))
        places = corpus.sentence_starts[:-1]
        states = self.start([None] * len(places))
        while len(places):
            words = corpus.tokens[places]
            logprobs[places], states = self.advance(states, words)
            places, states = places[words != END] + 1, states[words != END]
        return logprobs
