"""Numbering distinct rows of integers."""

import numpy as np

from rescore.lattice.growth import with_room
from rflm.runtime.arrays import Ints
from rflm.runtime.kernels import kernel, prefetch

_MIXER = -7046029254386353131  # 2^64 over the golden ratio.
_AHEAD = 16


class RowTable:
    """Numbers int32 rows from 0, in order of first appearance."""

    def __init__(self, width: int, expected: int) -> None:
        self.rows = np.empty((expected, width), np.int32)
        """The first `count` are in use."""
        self.count = 0
        self._slots = np.zeros(2 << expected.bit_length(), np.int32)

    def add(self, rows: Ints) -> Ints:
        """The number of each of `rows`."""
        self.rows = with_room(self.rows, self.count, len(rows))
        if 2 * (self.count + len(rows)) > len(self._slots):
            self._slots = np.zeros(4 << (self.count + len(rows)).bit_length(), np.int32)
            _insert(self._slots, self.rows, 0, self.count)
        self.rows[self.count : self.count + len(rows)] = rows
        numbers, self.count = _insert(self._slots, self.rows, self.count, len(rows))
        return numbers


@kernel
def _insert(slots: Ints, rows: Ints, count: int, more: int) -> tuple[Ints, int]:
    """Number the `more` rows after the first `count`, moving new ones up to follow those."""
    first, width, mask = count, rows.shape[1], len(slots) - 1
    numbers = np.empty(more, np.int32)
    for row in range(more):
        code = 0
        for column in range(width):
            code = (code ^ (code >> 32) ^ rows[first + row, column]) * _MIXER
        numbers[row] = (code >> 33) & mask
    for row in range(more):
        prefetch(slots[numbers[min(row + _AHEAD, more - 1)] :])
        slot = numbers[row]
        while slots[slot]:
            difference = 0
            for column in range(width):
                difference |= rows[slots[slot] - 1, column] ^ rows[first + row, column]
            if difference == 0:
                break
            slot = (slot + 1) & mask
        if slots[slot] == 0:
            for column in range(width):
                rows[count, column] = rows[first + row, column]
            count += 1
            slots[slot] = count
        numbers[row] = slots[slot] - 1
    return numbers, count
