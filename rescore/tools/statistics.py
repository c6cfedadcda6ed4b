"""How large lattices are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rescore.lattice.batch import EPSILON, FINAL, LatticeBatch, offsets
from rescore.lattice.times import arc_frames, state_times
from rescore.tools.source import LatticeSource
from rflm.runtime.arrays import Ints
from rflm.runtime.files import PathLike


class LatticeSize(NamedTuple):
    """Counts for one trimmed lattice or for many. As in Kaldi, a final weight is not an arc."""

    lattices: int
    empty: int
    cyclic: int
    states: int
    arcs: int
    epsilon_arcs: int
    frames: int
    arc_frames: int
    """The frames of all arcs and final weights."""

    @property
    def depth(self) -> float | None:
        """The mean number of arcs that cross a frame; None without alignments."""
        return self.arc_frames / self.frames if self.frames else None

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"depth": self.depth}


@dataclass(frozen=True, eq=False)
class Statistics:
    """The sizes of lattices, in all and by utterance."""

    total: LatticeSize
    by_utterance: Mapping[str, LatticeSize] = field(repr=False)


def stats(
    source: PathLike, *, jobs: int | None = None, allow_scp_pipes: bool = False
) -> Statistics:
    """Count the states, arcs and frames of the lattices at `source`."""
    lattices = LatticeSource(source, None, jobs, allow_scp_pipes)
    parts = lattices.map(_sizes, "counting", alignments=True)
    sizes = {key: size for part in parts for key, size in part.items()}
    return Statistics(LatticeSize(*map(sum, zip(*sizes.values(), strict=True))), sizes)


def _sizes(batch: LatticeBatch) -> dict[str, LatticeSize]:
    def summed(of_arcs: Ints) -> Ints:
        return np.diff(offsets(of_arcs)[batch.arc_bounds])

    states = np.diff(batch.state_starts)
    end_times = np.append(0, state_times(batch))[batch.state_starts[1:]]
    columns = (
        np.ones_like(states),
        states == 0,
        np.array([key in batch.cyclic for key in batch.ids]),
        np.maximum(states - 1, 0),
        summed((batch.words != FINAL).view(np.uint8)),
        summed((batch.words == EPSILON).view(np.uint8)),
        np.where(states, end_times, 0),
        summed(arc_frames(batch)),
    )
    rows = np.column_stack(columns).tolist()
    return {key: LatticeSize(*row) for key, row in zip(batch.ids, rows, strict=True)}
