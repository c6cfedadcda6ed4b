"""95% intervals for error rates, by resampling blocks of speech (Bisani and Ney 2004)."""

import math

import numpy as np

from rflm.runtime.arrays import Floats, Ints

Interval = tuple[float, float]

DRAWS = 10_000
MOST_BLOCKS = 5_000
DRAWS_AT_ONCE = 50
SEED = 0
NORMAL_QUANTILE = 1.959963984540054


def pool(rows: Ints, blocks: Ints) -> Ints:
    """Sum each row's entries by the block that each belongs to."""
    return np.array([np.bincount(blocks, row) for row in rows], np.int64)


def rate_intervals(errors: Ints, ref_lengths: Ints) -> list[Interval | None]:
    """An interval for the rate, in percent, of each row of `errors`. A column is a block.

    There is none unless two blocks have references.
    """
    if np.count_nonzero(ref_lengths) < 2:
        return [None] * len(errors)
    rates = _draw_rates(errors, ref_lengths)
    observed = 100 * errors.sum(axis=1) / ref_lengths.sum()
    bounds = np.percentile(rates, (2.5, 97.5), axis=1)
    bounds = observed + (bounds - observed) * _widening(min(len(ref_lengths), MOST_BLOCKS))
    return [(float(low), float(high)) for low, high in bounds.T]


def normal_interval(errors: Ints, ref_lengths: Ints) -> tuple[float, Interval]:
    """The mean rate of the draws, and 1.96 deviations each way, as `compute-wer-bootci` has it."""
    rates = _draw_rates(errors[np.newaxis], ref_lengths)
    mean, reach = float(rates.mean()), NORMAL_QUANTILE * float(rates.std())
    return mean, (mean - reach, mean + reach)


def _draw_rates(errors: Ints, ref_lengths: Ints) -> Floats:
    random = np.random.default_rng(SEED)
    table = np.vstack((errors, ref_lengths))
    # Sorted, so that the order of a file's lines cannot change the result.
    table = table[:, np.lexsort(table)]
    if len(ref_lengths) > MOST_BLOCKS:
        # Totals of random groups vary as those of their members do, and take less time to draw.
        table = pool(table, random.permutation(len(ref_lengths)) % MOST_BLOCKS)
    totals = np.hstack([_draw_totals(table, random) for _ in range(DRAWS // DRAWS_AT_ONCE)])
    totals = totals[:, totals[-1] > 0]
    return 100 * totals[:-1] / totals[-1]


def _draw_totals(table: Ints, random: np.random.Generator) -> Floats:
    blocks = table.shape[1]
    picks = random.integers(blocks, size=(DRAWS_AT_ONCE, blocks))
    return np.array([row.take(picks).sum(axis=1) for row in table], float)


def _widening(blocks: int) -> float:
    """The factor by which percentiles are too narrow: 1.22 for 10 speakers, 1.02 for 100.

    Resampling divides the variance by n, not n - 1, and takes it as known where Student's t does
    not. The t quantile is the series 26.7.5 of Abramowitz and Stegun.
    """
    z, freedom = NORMAL_QUANTILE, blocks - 1
    terms = (
        1,
        (z**2 + 1) / 4,
        (5 * z**4 + 16 * z**2 + 3) / 96,
        (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384,
        (79 * z**8 + 776 * z**6 + 1482 * z**4 - 1920 * z**2 - 945) / 92160,
    )
    t_over_z = sum(term / freedom**power for power, term in enumerate(terms))
    return t_over_z * math.sqrt(blocks / freedom)
