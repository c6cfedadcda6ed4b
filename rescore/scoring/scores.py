"""Scoring one system's hypotheses against references."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rescore.formats.transcripts import (
    TableSource,
    Transcripts,
    find_ids,
    name_some,
    read_transcripts,
)
from rescore.scoring.alignment import LONGEST_UTTERANCE, Alignments, align
from rescore.scoring.counts import ErrorCounts
from rescore.scoring.letter_case import check_letter_case
from rescore.scoring.options import ScoringOptions
from rescore.scoring.units import UnitTable
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Score:
    """One system's errors, in all and by utterance."""

    options: ScoringOptions
    counts: ErrorCounts
    missing: tuple[str, ...]
    """References without a hypothesis, counted as deleted."""
    extra: tuple[str, ...]
    """Hypotheses without a reference, not counted."""
    ids: Sequence[str] = field(repr=False)
    alignments: Alignments = field(repr=False)
    """In the order of `ids`, which is that of the references."""

    @property
    def errors(self) -> int:
        return self.counts.errors

    @property
    def ref_length(self) -> int:
        return self.counts.ref_length

    @property
    def error_rate(self) -> float | None:
        """In percent; None if the references are empty."""
        return self.counts.error_rate

    @cached_property
    def by_utterance(self) -> dict[str, ErrorCounts]:
        rows = zip(self.ids, self.alignments.counts.tolist(), strict=True)
        return {key: _error_counts(row, 1, int(any(row[1:]))) for key, row in rows}

    def to_dict(self) -> dict[str, Any]:
        return self.counts.to_dict() | {
            "missing": list(self.missing),
            "extra": list(self.extra),
            "unit": self.options.unit.value,
            "style": self.options.style.value,
            "ignore_case": bool(self.options.ignore_case),
        }


def _error_counts(edits: list[int], utterances: int, wrong_utterances: int) -> ErrorCounts:
    correct, substitutions, insertions, deletions = edits
    return ErrorCounts(correct, substitutions, insertions, deletions, utterances, wrong_utterances)


class References:
    """References made ready once, for any number of systems or weights."""

    def __init__(self, ref: TableSource, options: ScoringOptions) -> None:
        self.transcripts = read_transcripts(ref, "references")
        self.source = self.transcripts.source
        self.ids = self.transcripts.ids
        if not self.ids:
            raise InputError(f"{self.source}: holds no utterances: check that it is the right file")
        self.options = options
        self.table = UnitTable(options)
        self.units = self.table.encode(self.transcripts)
        self._refuse_overlong(self.units.lengths, self.source)

    def score(self, hyps: Transcripts, check: bool = True) -> Score:
        """Align `hyps`. The `check` can be left out for a set that has been through it."""
        rows = find_ids(self.ids, hyps.ids)
        if check:
            self._check(hyps, rows)
        units = self.table.encode(hyps)
        if hyps.ids != self.ids:
            units = units.take(rows)
        self._refuse_overlong(units.lengths, hyps.source)
        alignments = align(self.units, units, self.options.style)
        wrong = int(np.count_nonzero(alignments.errors))
        counts = _error_counts(alignments.counts.sum(axis=0).tolist(), len(self.ids), wrong)
        return Score(self.options, counts, *self._unmatched(hyps, rows), self.ids, alignments)

    def require_words(self) -> None:
        """Stop if there is no error rate to compare or to lower."""
        if not len(self.units.values):
            raise InputError(
                f"{self.source}: every reference is empty, so there is no error rate: "
                "give lines of an id, a space and words"
            )

    def _check(self, hyps: Transcripts, rows: Ints) -> None:
        """Name the utterances on one side only, and refuse hypotheses that cannot be meant."""
        source = hyps.source
        missing, extra = self._unmatched(hyps, rows)
        if extra and len(missing) == len(self.ids):
            raise InputError(
                f"{source}: no utterance id is in {self.source} (the first are {extra[0][:80]!r} "
                f"and {missing[0][:80]!r}): give the same set's files, each line beginning with "
                "an id and a space"
            )
        if self.options.ignore_case is None:
            check_letter_case(self.transcripts, hyps)
        for keys, fate in (
            (missing, f"of {self.source} missing, and counted as deleted"),
            (extra, f"not in {self.source}, and not scored"),
        ):
            if keys:
                log.warning("%s: %d utterance(s) %s: %s", source, len(keys), fate, name_some(keys))

    def _unmatched(self, hyps: Transcripts, rows: Ints) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The missing ids and the extra ones."""
        unused = np.bincount(rows[rows >= 0], minlength=len(hyps.ids)) == 0
        return (
            tuple(self.ids[row] for row in np.flatnonzero(rows < 0)),
            tuple(hyps.ids[row] for row in np.flatnonzero(unused)),
        )

    def _refuse_overlong(self, lengths: Ints, source: str) -> None:
        if lengths.max() > LONGEST_UTTERANCE:
            raise InputError(
                f"{source}: utterance {self.ids[lengths.argmax()][:80]} has {lengths.max()} "
                f"{self.options.unit.plural}, over the limit of {LONGEST_UTTERANCE}: split it"
            )


def score(
    ref: TableSource,
    hyp: TableSource,
    *,
    unit: str = "word",
    style: str = "kaldi",
    ignore_case: bool | None = None,
) -> Score:
    """Count the errors of `hyp` against `ref`: Kaldi text files, or mappings from id to text.

    `unit` is `word`, `char` or `mixed`; `style` is `kaldi` or `sclite`. Letter case matters unless
    `ignore_case` is true; if it is None, sides that are mostly in different case are refused.

    >>> score({"a": "the cat sat"}, {"a": "the cat"}).counts.deletions
    1
    """
    references = References(ref, ScoringOptions.parse(unit, style, ignore_case))
    return references.score(read_transcripts(hyp, "hypotheses"))
