"""Two-sided paired tests of whether two systems differ."""

import math
from dataclasses import dataclass

import numpy as np

from rescore.scoring.alignment import CORRECT, INSERTION, Alignments
from rflm.runtime.arrays import Ints
from rflm.runtime.kernels import kernel

GOOD_WORDS_BETWEEN_SEGMENTS = 2
# NIST's sign test takes speakers' error rates this close, in percentage points, to be equal.
TIED_POINTS = 0.005


@dataclass(frozen=True)
class MatchedPairs:
    """NIST's matched-pairs sentence-segment word error test. `z` is positive if A errs more."""

    segments: int
    z: float
    p: float


@dataclass(frozen=True)
class SignTest:
    """An exact test on how many speakers or utterances each system does better on."""

    over: str
    a_better: int
    b_better: int
    ties: int
    p: float


def matched_pairs(a: Alignments, b: Alignments) -> MatchedPairs:
    """Test the mean difference in errors over segments that two good words set apart."""
    differences = np.empty(int(a.errors.sum() + b.errors.sum()), np.int64)
    segments = _segment_differences(
        a.edits.values, a.edits.starts, b.edits.values, b.edits.starts, differences
    )
    differences = differences[:segments]
    if not differences.any():
        return MatchedPairs(segments, 0.0, 1.0)
    # Equal differences have no spread about their mean; their spread about zero stands in.
    varied = differences.min() < differences.max()
    deviation = differences.std(ddof=1) if varied else abs(differences[0])
    z = float(differences.mean() * math.sqrt(segments) / deviation)
    return MatchedPairs(segments, z, math.erfc(abs(z) / math.sqrt(2)))


@kernel
def _segment_differences(
    a: Ints, a_starts: Ints, b: Ints, b_starts: Ints, differences: Ints
) -> int:
    """Walk two edit sequences along their reference; write A's errors less B's for each segment."""
    segments = 0
    for utterance in range(len(a_starts) - 1):
        i, a_end = a_starts[utterance], a_starts[utterance + 1]
        j, b_end = b_starts[utterance], b_starts[utterance + 1]
        good_words = GOOD_WORDS_BETWEEN_SEGMENTS
        while i < a_end or j < b_end:
            if i < a_end and a[i] == INSERTION:
                a_errors, b_errors, i = 1, 0, i + 1
            elif j < b_end and b[j] == INSERTION:
                a_errors, b_errors, j = 0, 1, j + 1
            else:
                a_errors, b_errors = int(a[i] != CORRECT), int(b[j] != CORRECT)
                i, j = i + 1, j + 1
            if a_errors + b_errors == 0:
                good_words += 1
                continue
            if good_words >= GOOD_WORDS_BETWEEN_SEGMENTS:
                differences[segments] = 0
                segments += 1
            differences[segments - 1] += a_errors - b_errors
            good_words = 0
    return segments


def binomial_p(heads: int, tails: int) -> float:
    """The exact chance that a fair coin gives a split at least this uneven."""
    if abs(heads - tails) <= 1:
        return 1.0
    fewer, trials = min(heads, tails), heads + tails
    log_ways = math.lgamma(trials + 1) - math.lgamma(fewer + 1) - math.lgamma(trials - fewer + 1)
    # P(k - 1) / P(k) = k / (trials - k + 1), from k = fewer downwards.
    counts = np.arange(fewer, 0, -1)
    tail = 1 + np.cumprod(counts / (trials - counts + 1)).sum()
    return math.exp(log_ways - (trials - 1) * math.log(2) + math.log(tail))


def utterance_sign_test(a_errors: Ints, b_errors: Ints) -> SignTest:
    """The sign test on utterances. Most of them tie, and ties are left out."""
    a_better, b_better = int((a_errors < b_errors).sum()), int((b_errors < a_errors).sum())
    ties = len(a_errors) - a_better - b_better
    return SignTest("utterances", a_better, b_better, ties, binomial_p(a_better, b_better))


def mcnemar(a_errors: Ints, b_errors: Ints) -> SignTest:
    """McNemar's test, which is the sign test on whether each utterance is wholly right."""
    return utterance_sign_test(np.sign(a_errors), np.sign(b_errors))


def speaker_sign_test(a_errors: Ints, b_errors: Ints, ref_lengths: Ints) -> SignTest:
    """NIST's sign test on speakers' error rates, in which the two sides share the ties."""
    points = 100 * (a_errors - b_errors) / np.maximum(ref_lengths, 1)
    a_better, b_better = int((points < -TIED_POINTS).sum()), int((points > TIED_POINTS).sum())
    ties = len(points) - a_better - b_better
    # An odd tie goes against the system that is better on average.
    a_share = (ties + int(points.mean() > 0)) // 2
    p = binomial_p(a_better + a_share, b_better + ties - a_share)
    return SignTest("speakers", a_better, b_better, ties, p)
