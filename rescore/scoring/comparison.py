"""Two systems on the same references: which is better, and could it be chance?"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rescore.formats.transcripts import TableSource, read_speakers, read_transcripts
from rescore.scoring.bootstrap import DRAWS, Interval, pool, rate_intervals
from rescore.scoring.options import ScoringOptions
from rescore.scoring.scores import References, Score
from rescore.scoring.significance import (
    MatchedPairs,
    SignTest,
    matched_pairs,
    mcnemar,
    speaker_sign_test,
    utterance_sign_test,
)
from rflm.runtime.arrays import Ints

LEVEL = 0.05
# Below this, the normal approximation behind matched pairs is not to be trusted.
FEWEST_SEGMENTS = 50


@dataclass(frozen=True)
class Bootstrap:
    """95% intervals, in percent, for each system's error rate and for A's less B's."""

    resampled: str
    blocks: int
    draws: int
    a: Interval | None
    b: Interval | None
    difference: Interval | None


@dataclass(frozen=True)
class Comparison:
    """The scores of systems A and B, and the tests of their difference."""

    names: tuple[str, str]
    a: Score
    b: Score
    mapsswe: MatchedPairs
    sign: SignTest
    mcnemar: SignTest
    bootstrap: Bootstrap

    @property
    def difference(self) -> float:
        """A's error rate less B's, in percentage points."""
        return 100 * (self.a.errors - self.b.errors) / self.a.ref_length

    @property
    def verdict(self) -> str:
        """One sentence: which is better, by how much, and whether it could be chance."""
        metric = self.a.options.unit.metric
        if self.a.errors == self.b.errors:
            return f"{' and '.join(self.names)} have the same {metric}, {self.a.error_rate:.2f}%."
        (better, low), (worse, high) = sorted(
            zip(self.names, (self.a, self.b), strict=True), key=lambda system: system[1].errors
        )
        return (
            f"{better} has a lower {metric} than {worse}, {low.error_rate:.2f}% against "
            f"{high.error_rate:.2f}% ({1 - low.errors / high.errors:.1%} fewer errors), "
            f"{self._chance()}."
        )

    def _chance(self) -> str:
        test, p = "matched pairs", self.mapsswe.p
        if self.mapsswe.segments < FEWEST_SEGMENTS:
            exact = utterance_sign_test(self.a.alignments.errors, self.b.alignments.errors)
            test, p = "few segments, so sign test on utterances", exact.p
        evidence = f"({test}, {format_p(p)})"
        if p >= LEVEL:
            return f"but that could be chance {evidence}"
        low, high = self.bootstrap.difference or (1, 1)
        if self.bootstrap.resampled == "speakers" and low <= 0 <= high:
            return f"which is unlikely to be chance {evidence} but may not hold for other speakers"
        return f"which is unlikely to be chance {evidence}"

    def to_dict(self) -> dict[str, Any]:
        tests = ("mapsswe", "sign", "mcnemar", "bootstrap")
        return {
            "a": {"name": self.names[0], **self.a.to_dict()},
            "b": {"name": self.names[1], **self.b.to_dict()},
            "difference": self.difference,
            **{test: asdict(getattr(self, test)) for test in tests},
            "verdict": self.verdict,
        }


def format_p(p: float) -> str:
    return f"p = {p:.3g}" if p >= 1e-300 else "p < 1e-300"


def compare_scores(
    names: tuple[str, str], a: Score, b: Score, speakers: Ints | None = None
) -> Comparison:
    """Test two scores on the same references. `speakers` numbers each utterance's speaker."""
    table = np.array([a.alignments.errors, b.alignments.errors, a.alignments.ref_lengths])
    # A lone speaker would leave nothing to resample.
    if speakers is not None and speakers.any():
        table = pool(table, speakers)
        sign = speaker_sign_test(*table)
    else:
        sign = utterance_sign_test(*table[:2])
    *rates, difference = rate_intervals(np.vstack((table[:2], table[0] - table[1])), table[2])
    a_rate, b_rate = (rate and (max(rate[0], 0.0), rate[1]) for rate in rates)
    return Comparison(
        names,
        a,
        b,
        matched_pairs(a.alignments, b.alignments),
        sign,
        mcnemar(a.alignments.errors, b.alignments.errors),
        Bootstrap(sign.over, table.shape[1], DRAWS, a_rate, b_rate, difference),
    )


def compare(
    ref: TableSource,
    hyp_a: TableSource,
    hyp_b: TableSource,
    *,
    utt2spk: TableSource | None = None,
    unit: str = "word",
    style: str = "kaldi",
    ignore_case: bool | None = None,
) -> Comparison:
    """Score two systems as `score` does, and test their difference.

    With `utt2spk`, the sign test and the bootstrap are over speakers instead of utterances.
    """
    references = References(ref, ScoringOptions.parse(unit, style, ignore_case))
    references.require_words()
    speakers = None if utt2spk is None else read_speakers(utt2spk, references.ids)
    a, b = read_transcripts(hyp_a, "A"), read_transcripts(hyp_b, "B")
    return compare_scores((a.source, b.source), references.score(a), references.score(b), speakers)
