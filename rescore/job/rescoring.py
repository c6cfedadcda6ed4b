"""One model's part in a job: rescoring and tuning on one set, and decoding another."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rescore.decoding import decode_batches
from rescore.formats.symbols import WordTable
from rescore.lattice.batch import LatticeBatch
from rescore.rescoring.contexts import Contexts
from rescore.rescoring.old_lm import OldLm
from rescore.rescoring.options import RescoringOptions
from rescore.rescoring.rescorer import Rescorer
from rescore.scoring.scores import References
from rescore.tuning.tuner import Tuning, tune_batches
from rescore.tuning.weights import Weights
from rflm.model import WordModel
from rflm.runtime.errors import InputError
from rflm.runtime.progress import track

log = logging.getLogger(__name__)

TRIAL_LATTICES = 20
MOST_PRUNINGS = 3
FAR_WEIGHT_RATIO, FAR_SHARE, FAR_UNK_COST = 1.5, 0.4, 6.0


@dataclass(frozen=True)
class RescoringSystem:
    """A named model, with all that it takes to put it in the place of the old LM."""

    name: str
    model: WordModel
    words: WordTable
    old_lm: OldLm | None
    options: RescoringOptions
    jobs: int | None
    dev_contexts: Contexts | None = None
    test_contexts: Contexts | None = None

    def check(self, batch: LatticeBatch) -> None:
        """Try a few lattices, so that a model that does not suit them stops the job early."""
        try:
            # Taking just the first leaves the summary of unknown words to the real pass.
            next(self._rescorer().rescore_all([batch.part(0, TRIAL_LATTICES)], jobs=1))
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error

    def tune(
        self, batches: Sequence[LatticeBatch], references: References, first_pass: Weights
    ) -> Tuning:
        """Rescore and tune; and again, while the weights end far from those used for pruning."""
        rescorer = self._rescorer()
        weights = rescorer.weights
        # With no share the model gives the first pass back, which tuning must not do worse than.
        rivals = [replace(first_pass, interpolate=0.0, unk_cost=0.0)]
        for _ in range(MOST_PRUNINGS):
            log.info("%s: rescoring dev and tuning, from %s", self.name, weights)
            stream = rescorer.rescore_all(batches, self.jobs, self.dev_contexts)
            rescored = list(track(stream, f"{self.name}: dev", len(batches)))
            tuning = tune_batches(rescored, self.words, references, weights, self.jobs, rivals)
            weights = tuning.weights
            if self.options.exact or not _far_apart(weights, rescorer.weights):
                break
            rescorer = self._rescorer(weights)
        return tuning

    def decode(self, batches: Iterable[LatticeBatch], weights: Weights) -> dict[str, str]:
        """Rescore a stream of lattices, keeping only each one's best words."""
        log.info("%s: rescoring test, at %s", self.name, weights)
        stream = self._rescorer(weights).rescore_all(batches, self.jobs, self.test_contexts)
        return decode_batches(track(stream, f"{self.name}: test"), self.words, weights)

    def _rescorer(self, weights: Weights | None = None) -> Rescorer:
        options = self.options
        if weights is not None:
            options = replace(
                options,
                lm_weight=weights.lm_weight,
                interpolate=weights.share,
                unk_cost=weights.unk_cost,
            )
        return Rescorer(self.model, self.words, self.old_lm, options)


def _far_apart(a: Weights, b: Weights) -> bool:
    """Whether a beam under one may have lost the best paths under the other."""
    return (
        abs(math.log(a.lm_weight / b.lm_weight)) > math.log(FAR_WEIGHT_RATIO)
        or abs(a.share - b.share) > FAR_SHARE
        or abs((a.unk_cost or 0) - (b.unk_cost or 0)) > FAR_UNK_COST
    )
