"""x log x, of which every unsmoothed log likelihood over counts is a sum."""

import math
from functools import lru_cache

import numpy as np

from rflm.runtime.arrays import Floats, unsigned
from rflm.runtime.kernels import step
from rflm.storage import read_only

LEAST_GAIN = 1e-6
"""A gain in nats below this is rounding error."""

LONGEST_TABLE = 1 << 22


@lru_cache(maxsize=1)
def x_log_x_table(largest: int, at_least: int = 0) -> Floats:
    """Up to `largest` if that is not too long, and in any case up to `at_least`."""
    table = np.arange(max(min(largest, LONGEST_TABLE), at_least) + 1, dtype=np.float64)
    table[1:] *= np.log(table[1:])
    return read_only(table)


@step
def x_log_x(table: Floats, x: int) -> float:
    return table[unsigned(x)] if x < len(table) else x * math.log(x)


@step
def rise(table: Floats, x: int, change: int) -> float:
    """How much x log x grows when `change` is added to x."""
    return x_log_x(table, x + change) - x_log_x(table, x)
