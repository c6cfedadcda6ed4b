"""The two ways to put a model's costs on lattices: exactly, or in bounded work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rescore.lattice.batch import NEW_LM, OLD_LM, LatticeBatch, concatenate
from rescore.lattice.pruning import limit_arcs, prune
from rescore.rescoring.expansion import Beams, Guide, Stepper, TooManyArcs, expand
from rescore.rescoring.frontier import SUFFIX_WORDS
from rescore.rescoring.options import RescoringOptions
from rescore.tuning.weights import Weights
from rflm.model import WordModel
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.errors import InputError
from rflm.text.corpus import Corpus

Contexts = Sequence[Corpus | None]

_EVERY_HISTORY = (np.inf,) * (SUFFIX_WORDS + 1)
# A decoder's lattice has very few histories of its own LM at a state, so this cap never binds.
_OLD_LM_BEAMS = Beams(np.inf, _EVERY_HISTORY, 256)
# Pruning fewer arcs than this saves little, and loses paths that other weights would choose.
_SMALL_LATTICE = 200
_SCOUT_BEAMS = Beams(np.inf, _EVERY_HISTORY, 1)


@dataclass(frozen=True)
class _Allowance:
    """How far past the output's beam a search goes, because its look-ahead is only a guess."""

    margin: float
    history_shares: Sequence[float]
    """Of the beam. The more last words two histories share, the less their futures can differ."""


# Both were chosen on LibriSpeech development lattices.
_GENEROUS = _Allowance(2.0, (1.3, 1.2, 1.0, 0.8, 0.3, 0.2))
_AFTER_BASELINE = _Allowance(1.0, (1.0, 0.8, 0.6, 0.4, 0.3, 0.2))


@dataclass(frozen=True)
class Scorer:
    """A model, and its id for each word of the lattices and for their end."""

    model: Stepper
    word_ids: Ints


class _Unscored:
    """A model's states, at no cost."""

    def __init__(self, model: WordModel) -> None:
        self.start, self.merge_keys, self._following = (
            model.start,
            model.merge_keys,
            model.following,
        )

    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        return np.zeros(len(words), np.float32), self._following(states, words)


class ExactSearch:
    """Keeps every path, with its exact cost."""

    def __init__(self, options: RescoringOptions) -> None:
        self._limit = options.arc_limit

    def add_old_lm(self, batch: LatticeBatch, old: Scorer) -> LatticeBatch:
        return self._expand(batch, old, old.model.start([None] * len(batch)), OLD_LM)

    def add_new_lm(
        self, batch: LatticeBatch, new: Scorer, baseline: Scorer | None, contexts: Contexts
    ) -> LatticeBatch:
        starts = new.model.start(contexts)
        if baseline and isinstance(new.model, WordModel):
            # Such a model is slow, so find out first, without its scores, if the limit is passed.
            self._expand(batch, Scorer(_Unscored(new.model), new.word_ids), starts, NEW_LM)
        return _without_nan(self._expand(batch, new, starts, NEW_LM))

    def _expand(self, batch: LatticeBatch, lm: Scorer, starts: Ints, column: str) -> LatticeBatch:
        """The limit of one lattice holds for a batch too, which is split when it passes that."""
        try:
            return expand(batch, lm.model, lm.word_ids, starts, column, most_arcs=self._limit)
        except TooManyArcs:
            if len(batch) == 1:
                raise InputError(
                    f"{batch.name(0)}: exact rescoring needs more than {self._limit} arcs: "
                    "leave out --exact, or raise --max-arcs"
                ) from None
        # The largest goes first and alone, so that a refusal comes soon.
        largest = int(np.diff(batch.arc_bounds).argmax())
        cuts = sorted({0, largest, largest + 1, len(batch) // 2, len(batch)})
        parts = {
            first: self._expand(batch.part(first, last), lm, starts[first:last], column)
            for first, last in sorted(pairwise(cuts), key=lambda part: part[0] != largest)
        }
        return concatenate([parts[first] for first in cuts[:-1]])


class PrunedSearch:
    """Keeps the paths within a beam, and asks about a limited number of histories at any state."""

    def __init__(
        self, options: RescoringOptions, weights: Weights, on_limit: Callable[[str], None]
    ) -> None:
        self._options, self._weights, self._on_limit = options, weights, on_limit

    def add_old_lm(self, batch: LatticeBatch, old: Scorer) -> LatticeBatch:
        batch = self._within_limit(batch)
        costs = self._costs(batch)
        pruning = _OLD_LM_BEAMS, Guide(costs, np.zeros(len(costs)), 0.0)
        starts = old.model.start([None] * len(batch))
        return expand(batch, old.model, old.word_ids, starts, OLD_LM, pruning)

    def add_new_lm(
        self, batch: LatticeBatch, new: Scorer, baseline: Scorer | None, contexts: Contexts
    ) -> LatticeBatch:
        """The old LM's costs are the look-ahead, unless a scouting pass supplies better ones.

        That pass keeps one history a state. It pays if the model has a cheap baseline to make it
        with, and is needed if the lattices have no LM costs to go by.
        """
        beam, allowance = self._options.beam, _AFTER_BASELINE if baseline else _GENEROUS
        histories = [share * beam for share in allowance.history_shares]
        widening = np.clip(np.sqrt(_SMALL_LATTICE / np.maximum(np.diff(batch.arc_bounds), 1)), 1, 3)
        beams = Beams(beam + allowance.margin, histories, self._options.max_histories, widening)
        batch = self._within_limit(batch.with_costs({NEW_LM: batch.costs[OLD_LM]}))
        if baseline or not batch.costs[OLD_LM].any():
            batch = self._rescore(batch, baseline or new, contexts, _SCOUT_BEAMS)
            batch = prune(batch, self._costs(batch), widening * beams.arcs)
        batch = self._rescore(batch, new, contexts, beams)
        return prune(batch, self._costs(batch), widening * beam)

    def _rescore(
        self, batch: LatticeBatch, lm: Scorer, contexts: Contexts, beams: Beams
    ) -> LatticeBatch:
        """Replace the column `NEW_LM`, which serves as the look-ahead."""
        share = self._options.interpolate
        estimates = batch.weighted({NEW_LM: share})
        pruning = beams, Guide(self._costs(batch) - estimates, estimates, share)
        starts = lm.model.start(contexts)
        return _without_nan(expand(batch, lm.model, lm.word_ids, starts, NEW_LM, pruning))

    def _costs(self, batch: LatticeBatch) -> Floats:
        return batch.weighted(self._weights.of_columns(batch.costs))

    def _within_limit(self, batch: LatticeBatch) -> LatticeBatch:
        limit = self._options.arc_limit
        dense = np.flatnonzero(np.diff(batch.arc_bounds) > limit)
        for lattice in dense:
            self._on_limit(batch.name(lattice))
        return limit_arcs(batch, self._costs(batch), limit) if len(dense) else batch


def _without_nan(batch: LatticeBatch) -> LatticeBatch:
    if len(arcs := np.flatnonzero(np.isnan(batch.costs[NEW_LM]))):
        raise InputError(
            f"{batch.name(batch.lattice_of(arcs)[0])}: the new LM gave NaN: train it again"
        )
    return batch
