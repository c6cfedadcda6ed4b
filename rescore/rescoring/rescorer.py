"""Rescoring lattices in memory."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

import numpy as np

from rescore.formats.symbols import WordTable
from rescore.lattice.batch import (
    ACOUSTIC,
    GRAPH,
    NEW_LM,
    OLD_LM,
    UNKNOWN_WORDS,
    LatticeBatch,
    concatenate,
)
from rescore.rescoring.contexts import Contexts
from rescore.rescoring.diagnosis import was_rescored_before
from rescore.rescoring.lexicon import Lexicon, commonest
from rescore.rescoring.old_lm import OldLm
from rescore.rescoring.options import RescoringOptions
from rescore.rescoring.search import ExactSearch, PrunedSearch, Scorer
from rescore.tuning.weights import Weights
from rflm.model import WordModel
from rflm.runtime.arrays import Flags
from rflm.runtime.errors import InputError
from rflm.runtime.threads import ordered_map
from rflm.text.corpus import Corpus

log = logging.getLogger(__name__)
_FEWEST_LATTICES = 10  # Among fewer, any share of failures can be chance.
Result = TypeVar("Result")


class Rescorer:
    """Replaces the old LM of lattices with a new one. Threads may share it.

    A rescored batch keeps the parts of its costs apart, so that their weights can be tuned:

    | Column | Holds |
    |---|---|
    | `ACOUSTIC` | the acoustic cost, as it was |
    | `GRAPH` | the graph cost less `OLD_LM`: pronunciations, silences, transitions |
    | `OLD_LM` | the old LM's cost, times `old_lm_scale` |
    | `NEW_LM` | the new LM's cost, with that of `<unk>` for a word that it lacks |
    | `UNKNOWN_WORDS` | 1 for such a word |

    A lattice that cannot be rescored is named in the log and keeps its costs, with zeros in the
    last three columns.

    Args:
        model: The new LM. With None, the old LM is only taken out, and nothing is pruned.
        words: The lattices' word table.
        old_lm: From `load_old_lm`. Needed unless graph costs are zero or `old_lm_scale` is 0.

    Attributes:
        weights: What pruning and `fold` go by: the options, with the default `unk_cost` filled in.
    """

    def __init__(
        self,
        model: WordModel | None,
        words: WordTable,
        old_lm: OldLm | None = None,
        options: RescoringOptions | None = None,
    ) -> None:
        self._options = options = options or RescoringOptions()
        self._model, self._words = model, words
        self._old_lm = old_lm if options.old_lm_scale else None
        self._lexicon = Lexicon.of(words, model.vocabulary, options.case) if model else None
        lacking = int(self._lexicon.lacks.sum()) if self._lexicon else 0
        unk_cost = options.unk_cost
        if unk_cost is None:
            unk_cost = options.interpolate * math.log(max(lacking, 1))
        self.weights = Weights(options.lm_weight, 0.0, options.interpolate, unk_cost)

    def __call__(
        self, batch: LatticeBatch, contexts: Sequence[Corpus | None] | None = None
    ) -> LatticeBatch:
        """Rescore one batch. `contexts` has one entry a lattice, for `model.start`."""
        self._words.check(batch)
        self._require_old_lm(batch)
        zeros = np.zeros(len(batch.words), np.float32)
        untouched = batch.with_costs(dict.fromkeys((OLD_LM, NEW_LM, UNKNOWN_WORDS), zeros))
        too_dense: dict[str, None] = {}
        search = (
            ExactSearch(self._options)
            if self._options.exact or self._model is None
            else PrunedSearch(self._options, self.weights, too_dense.setdefault)
        )
        rescored, failed = self._take_out_old_lm(untouched, search)
        if self._model and self._lexicon:
            ids, baseline = self._lexicon.ids, self._model.baseline
            rescored = search.add_new_lm(
                rescored.with_costs({UNKNOWN_WORDS: self._lexicon.lacks[rescored.words]}),
                Scorer(self._model, ids),
                Scorer(baseline, ids) if baseline else None,
                contexts or [None] * len(batch),
            )
        for name in too_dense:
            log.warning(
                "%s: has over %d arcs, so its beam is tighter", name, self._options.arc_limit
            )
        failed |= [key in batch.cyclic for key in batch.ids]
        return _choose(failed, untouched, rescored)

    def rescore_all(
        self,
        batches: Iterable[LatticeBatch],
        jobs: int | None = None,
        contexts: Contexts | None = None,
    ) -> Iterator[LatticeBatch]:
        """Rescore a whole input on `jobs` threads, in order.

        This also stops at signs of a wrong model or old LM, and logs the unknown words.
        """
        return self.map(lambda batch: batch, batches, jobs, contexts)

    def map(
        self,
        then: Callable[[LatticeBatch], Result],
        batches: Iterable[LatticeBatch],
        jobs: int | None = None,
        contexts: Contexts | None = None,
    ) -> Iterator[Result]:
        """`rescore_all`, with `then` applied to each batch on the thread that rescored it."""
        unknown: Counter[str] = Counter()

        def checked() -> Iterator[tuple[int, LatticeBatch]]:
            for number, batch in enumerate(batches):
                self._words.check(batch)
                if number == 0:
                    self._require_known_words(batch)
                if self._lexicon:
                    unknown.update(self._lexicon.count_unknown(batch))
                yield number, batch

        def work(item: tuple[int, LatticeBatch]) -> Result:
            own = contexts.of(item[1], self._lexicon.ids) if contexts and self._lexicon else None
            rescored = self(item[1], own)
            if item[0] == 0:
                self._require_right_old_lm(rescored)
            return then(rescored)

        yield from ordered_map(work, checked(), jobs)
        if unknown and self._model:
            log.warning(
                "%d words on %d arcs are unknown to the model, and %s: %s",
                *(len(unknown), unknown.total()),
                "are scored as <unk>"
                if self._model.has_unknown
                else "it has no <unk> to give them",
                commonest(unknown),
            )

    def fold(self, batch: LatticeBatch) -> LatticeBatch:
        """A rescored batch with Kaldi's two costs: all but the acoustic cost go into `GRAPH`."""
        factors = self.weights.of_columns(name for name in batch.costs if name != ACOUSTIC)
        graph = batch.weighted(factors).astype(np.float32)
        return replace(batch, costs={ACOUSTIC: batch.costs[ACOUSTIC], GRAPH: graph})

    def _take_out_old_lm(
        self, batch: LatticeBatch, search: ExactSearch | PrunedSearch
    ) -> tuple[LatticeBatch, Flags]:
        """Also returns which lattices have a path that the old LM cannot score."""
        failed = np.zeros(len(batch), np.bool_)
        if self._old_lm is None:
            return batch, failed
        old = self._old_lm
        batch = search.add_old_lm(batch, Scorer(old.model, old.lexicon.ids))
        costs = self._options.old_lm_scale * batch.costs[OLD_LM]
        costs += self._options.old_unk_cost * old.lexicon.lacks[batch.words]
        stuck = np.flatnonzero(np.isnan(costs))
        lattices, firsts = np.unique(batch.lattice_of(stuck), return_index=True)
        for lattice, word in zip(lattices, batch.words[stuck[firsts]], strict=True):
            log.warning(
                "%s: not rescored, because %s has no route for %s",
                *(
                    batch.name(lattice),
                    old.name,
                    self._words.words[word] if word > 0 else "its end",
                ),
            )
        failed[lattices], costs[stuck] = True, 0.0
        if len(batch) >= _FEWEST_LATTICES and 2 * len(lattices) > len(batch):
            raise InputError(
                f"{batch.files[0]}: most lattices have paths that {old.name} does not allow: "
                "pass the LM that they were decoded with as --old-lm"
            )
        return batch.with_costs({OLD_LM: costs, GRAPH: batch.costs[GRAPH] - costs}), failed

    def _require_old_lm(self, batch: LatticeBatch) -> None:
        if self._old_lm is None and self._options.old_lm_scale and batch.costs[GRAPH].any():
            raise InputError(
                f"{batch.files[0]}: the lattices hold the costs of a language model already: pass "
                "its G.fst or ARPA file as --old-lm, or --old-lm-scale 0 to add to those costs"
            )

    def _require_known_words(self, batch: LatticeBatch) -> None:
        if self._lexicon:
            self._lexicon.require_known(batch, "the new LM")
        if self._old_lm:
            self._old_lm.lexicon.require_known(batch, self._old_lm.name)

    def _require_right_old_lm(self, rescored: LatticeBatch) -> None:
        if self._old_lm and self._options.check_old_lm and was_rescored_before(rescored):
            raise InputError(
                f"{rescored.files[0]}: the graph costs do not follow {self._old_lm.name} as a "
                "first pass's would, so they seem to have been rescored, or decoded with another "
                "LM: use the first-pass lattices, or pass the LM that they hold as --old-lm, with "
                "--old-lm-route backoff after a rescoring (--no-check-old-lm goes ahead)"
            )


def _choose(first: Flags, if_first: LatticeBatch, otherwise: LatticeBatch) -> LatticeBatch:
    """Each lattice from one batch or the other."""
    parts = []
    for is_first, run in groupby(range(len(first)), first.__getitem__):
        lattices = list(run)
        parts.append((if_first if is_first else otherwise).part(lattices[0], lattices[-1] + 1))
    return concatenate(parts) if first.any() else otherwise
