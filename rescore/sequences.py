"""Many sequences of numbers in two arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rflm.runtime.arrays import Ints


@dataclass(frozen=True)
class Sequences:
    """Sequence `i` is `values[starts[i]:starts[i + 1]]`."""

    values: Ints
    starts: Ints

    @classmethod
    def from_lengths(cls, values: Ints, lengths: Ints) -> "Sequences":
        return cls(values, np.concatenate(([0], np.cumsum(lengths, dtype=np.int64))))

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int]]) -> "Sequences":
        values = np.fromiter(chain.from_iterable(lists), np.int32)
        return cls.from_lengths(values, np.fromiter(map(len, lists), np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.values[self.starts[row] : self.starts[row + 1]]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def take(self, rows: Ints) -> "Sequences":
        """The sequences numbered in `rows`, with an empty one for -1."""
        lengths = np.append(self.lengths, 0)[rows]
        ends = np.cumsum(lengths)
        places = np.repeat(self.starts[rows + 1] - ends, lengths)
        places += np.arange(len(places))
        return Sequences(self.values[places], np.concatenate(([0], ends)))

    def substitute(self, table: "Sequences") -> "Sequences":
        """Replace each value by the sequence that it numbers in `table`."""
        if (table.lengths == 1).all():
            return Sequences(table.values[self.values], self.starts)
        pieces = table.take(self.values)
        return Sequences(pieces.values, pieces.starts[self.starts])
