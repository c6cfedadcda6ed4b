"""x log x, of which every unsmoothed log likelihood over counts is a sum."""

import math

import numpy as np

from rflm.runtime.arrays import Floats
from rflm.runtime.kernels import step

LEAST_GAIN = 1e-6
"""A gain in nats below this is rounding error."""

LONGEST_TABLE = 1 << 22


def x_log_x_table(largest: int) -> Floats:
    table = np.arange(min(largest + 1, LONGEST_TABLE), dtype=np.float64)
    table[1:] *= np.log(table[1:])
    return table


@step
def x_log_x(table: Floats, x: int) -> float:
    return table[np.uint64(x)] if x < LONGEST_TABLE else x * math.log(x)


@step
def rise(table: Floats, x: int, change: int) -> float:
    """How much x log x grows when `change` is added to x."""
    return x_log_x(table, x + change) - x_log_x(table, x)
