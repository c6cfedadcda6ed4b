"""The one lattice type: many lattices as flat arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from rflm.runtime.arrays import Flags, Floats, Ints

EPSILON = 0
FINAL = -1
"""The label of the arcs that stand for final weights, and of no others."""

ACOUSTIC, GRAPH = "acoustic", "graph"
OLD_LM, NEW_LM, UNKNOWN_WORDS = "old_lm", "new_lm", "unknown_words"


class Alignments(NamedTuple):
    """Runs of transition-ids: run `i` is `frames[starts[i]:starts[i + 1]]`."""

    starts: Ints
    frames: Ints


@dataclass(frozen=True, eq=False)
class LatticeBatch:
    """Lattices whose states and arcs are numbered through the whole batch.

    Every arc leads to a higher state and lies on a complete path. A lattice begins at its first
    state and ends at its last. Final weights are arcs into that last state, labelled `FINAL`; a
    state has at most one, after its other arcs. A lattice without a path has no states.

    Costs are negated natural logs, unscaled. Lattices as read have the columns `ACOUSTIC` and
    `GRAPH`; rescoring splits the latter into parts.
    """

    ids: Sequence[str]
    files: Sequence[str]
    """Where each lattice was read from."""
    state_starts: Ints
    """int64: the first state of each lattice, then the number of states."""
    arc_starts: Ints
    """int64: the first arc of each state, then the number of arcs."""
    targets: Ints
    """int32: the state that each arc leads to."""
    words: Ints
    """int32: an id of the word table, `EPSILON` or `FINAL`."""
    costs: Mapping[str, Floats]
    """float32 columns, a value an arc."""
    runs: Ints
    """int32: each arc's run in `alignments`. Copies of an arc share it."""
    alignments: Alignments
    cyclic: Mapping[str, "LatticeBatch"] = field(default_factory=dict)
    """By id, lattices with a cycle, kept only to be written out again. The arrays above hold them
    without the arcs that close a cycle."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def arc_bounds(self) -> Ints:
        """The first arc of each lattice, then the number of arcs."""
        return self.arc_starts[self.state_starts]

    def name(self, lattice: int | np.integer) -> str:
        """How a message refers to a lattice."""
        return f"{self.files[int(lattice)]}: utterance {self.ids[int(lattice)]}"

    def lattice_of(self, arcs: Ints) -> Ints:
        """The lattice that each of `arcs` belongs to."""
        return np.searchsorted(self.arc_bounds, arcs, side="right") - 1

    def with_costs(self, columns: Mapping[str, Floats | Flags]) -> "LatticeBatch":
        """The same lattices, with these columns added or replaced."""
        added = {name: np.asarray(column, np.float32) for name, column in columns.items()}
        return replace(self, costs={**self.costs, **added})

    def weighted(self, weights: Mapping[str, float]) -> Floats:
        """Each arc's weighted sum of columns, as float64. Columns not named count for nothing."""
        total = np.zeros(len(self.words))
        for name, weight in weights.items():
            total += np.float64(weight) * self.costs[name]
        return total

    def part(self, first: int, last: int) -> "LatticeBatch":
        """The lattices from `first` up to `last`, which is left out."""
        last = min(last, len(self))
        low, high = int(self.state_starts[first]), int(self.state_starts[last])
        arcs = slice(self.arc_starts[low], self.arc_starts[high])
        ids = self.ids[first:last]
        return LatticeBatch(
            ids,
            self.files[first:last],
            self.state_starts[first : last + 1] - low,
            self.arc_starts[low : high + 1] - arcs.start,
            self.targets[arcs] - low,
            self.words[arcs],
            {name: column[arcs] for name, column in self.costs.items()},
            self.runs[arcs],
            self.alignments,
            {key: lattice for key, lattice in self.cyclic.items() if key in ids},
        )


def concatenate(batches: Sequence[LatticeBatch]) -> LatticeBatch:
    """One batch of the lattices of one or more, which must have the same columns."""
    if len(batches) == 1:
        return batches[0]
    pools = {id(batch.alignments): batch.alignments for batch in batches}
    run_counts = [len(pool.starts) - 1 for pool in pools.values()]
    first_run = dict(zip(pools, offsets(run_counts).tolist(), strict=False))
    first_states = offsets([batch.state_starts[-1] for batch in batches]).tolist()
    return LatticeBatch(
        list(chain.from_iterable(batch.ids for batch in batches)),
        list(chain.from_iterable(batch.files for batch in batches)),
        _join_starts([batch.state_starts for batch in batches]),
        _join_starts([batch.arc_starts for batch in batches]),
        np.concatenate([batch.targets + first_states[i] for i, batch in enumerate(batches)]),
        np.concatenate([batch.words for batch in batches]),
        {name: np.concatenate([b.costs[name] for b in batches]) for name in batches[0].costs},
        np.concatenate([batch.runs + first_run[id(batch.alignments)] for batch in batches]),
        _join_alignments(list(pools.values())),
        {key: lattice for batch in batches for key, lattice in batch.cyclic.items()},
    )


def offsets(counts: Ints | Sequence[int]) -> Ints:
    """Where each of several runs starts, then where the last ends, given their lengths."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def _join_starts(parts: Sequence[Ints]) -> Ints:
    return offsets(np.concatenate([np.diff(starts) for starts in parts]))


def _join_alignments(pools: Sequence[Alignments]) -> Alignments:
    if len(pools) == 1:
        return pools[0]
    frames = np.concatenate([pool.frames for pool in pools])
    return Alignments(_join_starts([pool.starts for pool in pools]), frames)
