"""The errors of lattices' best paths, as a function of the weights."""

from collections.abc import Sequence

import numpy as np

from rescore.formats.symbols import WordTable
from rescore.formats.transcripts import canonical, find_ids
from rescore.lattice.batch import EPSILON, LatticeBatch, offsets
from rescore.lattice.best_path import sweep_best_paths
from rescore.scoring.alignment import align
from rescore.scoring.scores import References
from rescore.sequences import Sequences
from rescore.tuning.weights import Weights
from rflm.runtime.arrays import Ints
from rflm.runtime.threads import ordered_map


class ErrorSurface:
    """Lattices and their references, held in memory."""

    def __init__(
        self,
        batches: Sequence[LatticeBatch],
        words: WordTable,
        references: References,
        jobs: int | None = None,
    ) -> None:
        self._references, self._jobs = references, jobs
        rows = find_ids([canonical(key) for b in batches for key in b.ids], references.ids)
        bounds = offsets([len(batch) for batch in batches])
        self._parts = list(zip(batches, np.split(rows, bounds[1:-1]), strict=True))
        self._missing_units = int(np.delete(references.units.lengths, rows[rows >= 0]).sum())
        # A word table may have millions of entries; only those on the arcs are spelled.
        on_arcs = np.zeros(len(words.words), bool)
        for batch in batches:
            on_arcs[batch.words[batch.words > EPSILON]] = True
        self._spellings = references.table.spell(words.spell(np.flatnonzero(on_arcs)))
        self._spelling_of = np.cumsum(on_arcs) - 1

    def errors(self, settings: Sequence[Weights]) -> Ints:
        """The errors of the whole set under each setting."""
        parts = ordered_map(
            lambda part: self._part_errors(*part, settings), self._parts, self._jobs
        )
        return np.sum(list(parts), axis=0) + self._missing_units

    def _part_errors(self, batch: LatticeBatch, rows: Ints, settings: Sequence[Weights]) -> Ints:
        factors = np.array([list(weights.of_columns(batch.costs).values()) for weights in settings])
        penalties = np.array([weights.word_penalty for weights in settings])
        words, starts = sweep_best_paths(batch, list(batch.costs), factors, penalties).words()
        hyps = Sequences(self._spelling_of[words], starts).substitute(self._spellings)
        refs = self._references.units.take(np.repeat(rows, len(settings)))
        errors = align(refs, hyps, self._references.options.style).errors
        return errors.reshape(len(batch), len(settings))[rows >= 0].sum(axis=0)
