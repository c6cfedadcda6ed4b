"""Scoring one system's hypotheses against references."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rescore.formats.transcripts import TableSource, Transcripts, name_some, read_transcripts
from rescore.scoring.alignment import LONGEST_UTTERANCE, Alignments, align
from rescore.scoring.counts import ErrorCounts
from rescore.scoring.letter_case import check_letter_case
from rescore.scoring.options import ScoringOptions
from rescore.scoring.sequences import Sequences
from rescore.scoring.units import NumberedText, UnitTable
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
        if not self.transcripts.texts:
            raise InputError(f"{self.source}: holds no utterances: check that it is the right file")
        self.options = options
        self.ids = list(self.transcripts.texts)
        self.table = UnitTable(options)
        self._text = NumberedText.from_texts(self.transcripts.texts.values())
        self.units = self.table.encode(self._text)
        self._refuse_overlong(self.units.lengths, self.source)

    def score(self, hyps: Transcripts, checked: bool = False) -> Score:
        """Align `hyps`. If their ids and letter case were `checked` before, nothing is repeated."""
        missing, extra = self._unmatched(hyps.texts.keys())
        text = NumberedText.from_texts([hyps.texts.get(key, "") for key in self.ids])
        if not checked:
            self.check(hyps.texts.keys(), text, hyps.source)
        units = self.table.encode(text)
        self._refuse_overlong(units.lengths, hyps.source)
        alignments = self.align(units)
        wrong = int(np.count_nonzero(alignments.errors))
        counts = _error_counts(alignments.counts.sum(axis=0).tolist(), len(self.ids), wrong)
        return Score(self.options, counts, missing, extra, self.ids, alignments)

    def align(self, units: Sequences) -> Alignments:
        """Align hypotheses that are spelled by `table` and ordered as `ids`."""
        return align(self.units, units, self.options.style)

    def check(self, ids: Collection[str], text: NumberedText, source: str) -> None:
        """Name the utterances on one side only, and refuse hypotheses that cannot be meant."""
        missing, extra = self._unmatched(ids)
        if extra and len(missing) == len(self.ids):
            raise InputError(
                f"{source}: no utterance id is in {self.source} (the first are {extra[0][:80]!r} "
                f"and {missing[0][:80]!r}): give the same set's files, each line beginning with "
                "an id and a space"
            )
        if self.options.ignore_case is None:
            check_letter_case(self._text, text, f"{source} against {self.source}")
        for keys, fate in (
            (missing, f"of {self.source} missing, and counted as deleted"),
            (extra, f"not in {self.source}, and not scored"),
        ):
            if keys:
                log.warning("%s: %d utterance(s) %s: %s", source, len(keys), fate, name_some(keys))

    def _unmatched(self, ids: Collection[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The missing ids and the extra ones."""
        if list(ids) == self.ids:
            return (), ()
        return (
            tuple(key for key in self.ids if key not in ids),
            tuple(key for key in ids if key not in self.transcripts.texts),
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
