"""A mixture of sources whose weights a gate chooses from the history."""

from collections.abc import Callable, Sequence

import numpy as np

from rflm.adaptive.cache import DocumentCache
from rflm.forest.components import Evidence, Source
from rflm.forest.window import Queries, Result, WindowModel
from rflm.model import WordModel
from rflm.neural.gate import Gate, fixed_gate, train_gate
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Floats, Ints
from rflm.text.corpus import Corpus

FLOOR = 0.01
"""The Kneser-Ney model's share of every component, so that no gate can rule a word out."""

FITTING_RATE, ADAPTING_RATE = 1e-2, 3e-3

Examples = dict[str, Evidence]
"""Each source's evidence about every token of a text, with a row of signs a token."""


class Mixture(WindowModel):
    """With a `cache` among its sources, a state's extras name the text that the cache sees."""

    gate: Gate

    def __init__(self, ngram: NgramModel, window: int, sources: Sequence[Source]) -> None:
        super().__init__(ngram, window)
        self.sources = list(sources)
        self.cache = next((own for own in sources if isinstance(own, DocumentCache)), None)
        self.rival: WordModel = ngram
        """The Kneser-Ney model that has the same context to draw on."""

    @property
    def baseline(self) -> WordModel | None:
        return self.rival

    @property
    def cached(self) -> "Mixture | None":
        return self if self.cache else None

    @property
    def components(self) -> list[tuple[str, str]]:
        """The source and name of each column of the gate's weights."""
        return [(source.name, name) for source in self.sources for name in source.components]

    def start(self, contexts: Sequence[Corpus | None]) -> Ints:
        states = super().start(contexts)
        return np.hstack((states, self.cache.open(contexts))) if self.cache else states

    def evidence(self, queries: Queries) -> Evidence:
        """What all the sources say, side by side."""
        return _joined([_floored(source, queries) for source in self.sources])

    def probabilities(self, queries: Queries) -> Floats:
        probabilities, signs = self.evidence(queries)
        return np.einsum("qc,qc->q", self.gate.weights(signs)[queries.owners], probabilities)

    def examples(self, corpus: Corpus, jobs: int | None = None) -> Examples:
        """What gates over these sources, or over some of them, are fitted on."""

        def gather(queries: Queries) -> list[Evidence]:
            found = (_floored(source, queries) for source in self.sources)
            return [Evidence(own.probabilities, own.signs[queries.owners]) for own in found]

        batches = list(self.map_queries(gather, corpus, jobs))
        return {
            source.name: Evidence(*map(np.concatenate, zip(*parts, strict=True)))
            for source, parts in zip(self.sources, zip(*batches, strict=True), strict=True)
        }

    def fitted_gate(self, examples: Examples, seed: int, start: Gate | None = None) -> Gate:
        """A gate for these sources, trained from `start` or from the best fixed weights."""
        probabilities, signs = _joined([examples[source.name] for source in self.sources])
        random = np.random.default_rng(seed)
        if start is not None:
            return train_gate(start, signs, probabilities, ADAPTING_RATE, random)
        # With no text to go by, the mixture is nearly the Kneser-Ney model.
        prior = np.full(probabilities.shape[1], 0.1 / probabilities.shape[1])
        prior[len(self.sources[0].components) - 1] += 0.9
        start = fixed_gate(signs, probabilities, prior, random)
        return train_gate(start, signs, probabilities, FITTING_RATE, random)

    def _apply_in_text(
        self, function: Callable[[Queries], Result], states: Ints, corpus: Corpus, places: Ints
    ) -> Result:
        if self.cache is None:
            return super()._apply_in_text(function, states, corpus, places)
        with self.cache.reading(corpus, places) as extras:
            return super()._apply_in_text(function, np.hstack((states, extras)), corpus, places)


def _floored(source: Source, queries: Queries) -> Evidence:
    probabilities, signs = source.evidence(queries)
    return Evidence((1 - FLOOR) * probabilities + FLOOR * queries.by_order[:, -1:], signs)


def _joined(parts: list[Evidence]) -> Evidence:
    return Evidence(*(np.hstack(arrays) for arrays in zip(*parts, strict=True)))
