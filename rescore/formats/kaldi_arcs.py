"""What Kaldi's text and binary parsers fill: a list of arcs that grows into a batch."""

import numpy as np

from rescore.lattice.assemble import NO_STATE, Graph, Labels, assemble
from rescore.lattice.batch import ACOUSTIC, GRAPH, Alignments, LatticeBatch, offsets
from rescore.lattice.growth import with_room
from rflm.runtime.arrays import Ints
from rflm.runtime.kernels import step

DONE, NEEDS_MORE, CORRUPT, BAD_COST, SPELLED_WORD = range(5)

ARC = np.dtype(
    [
        ("source", "i4"),
        ("target", "i4"),
        ("word", "i4"),
        ("frames", "i4"),
        ("graph", "f4"),
        ("acoustic", "f4"),
    ]
)
_LARGEST_COST = float(np.finfo(np.float32).max)


@step
def add_arc(
    arc: np.ndarray, source: int, target: int, word: int, graph: float, acoustic: float, frames: int
) -> int:
    """Fill in `arc` and return 1; or 0 for an infinite cost, which means no arc; or -BAD_COST."""
    if not (graph >= -_LARGEST_COST and acoustic >= -_LARGEST_COST):
        return -BAD_COST
    if graph > _LARGEST_COST or acoustic > _LARGEST_COST:
        return 0
    arc["source"], arc["target"], arc["word"], arc["frames"] = source, target, word, frames
    arc["graph"], arc["acoustic"] = graph, acoustic
    return 1


class ArcList:
    """Lattices as they are parsed, each numbering its own states."""

    def __init__(self, keep_frames: bool) -> None:
        self._keep_frames = keep_frames
        self._arcs = np.empty(0, ARC)
        self._frames = np.empty(0, np.int32)
        self._clear()

    def _clear(self) -> None:
        self.ids: list[str] = []
        self.arc_count = self.frame_count = 0
        self._files: list[str] = []
        self._shapes: list[tuple[int, int, int]] = []

    def room(self, arcs: int, frames: int) -> tuple[np.ndarray, Ints]:
        """Space for the next lattice's arcs and frames."""
        self._arcs = with_room(self._arcs, self.arc_count, arcs)
        self._frames = with_room(self._frames, self.frame_count, frames)
        return self._arcs[self.arc_count :], self._frames[self.frame_count :]

    def add(self, key: str, file: str, start: int, states: int, arcs: int, frames: int) -> None:
        """Accept the lattice that was parsed into `room`."""
        if states > 2 * arcs + 1:
            start, states = _close_gaps(self._arcs[self.arc_count : self.arc_count + arcs], start)
        self.ids.append(key)
        self._files.append(file)
        self._shapes.append((start, states, arcs))
        self.arc_count += arcs
        self.frame_count += frames if self._keep_frames else 0

    def take_batch(self) -> LatticeBatch:
        """The lattices so far, which the list then forgets."""
        arcs = self._arcs[: self.arc_count]
        starts, state_counts, arc_counts = np.array(self._shapes, np.int32).reshape(-1, 3).T
        firsts = offsets(state_counts).astype(np.int32)
        shifts = np.repeat(firsts[:-1], arc_counts)
        graph = Graph(
            np.where(starts == NO_STATE, starts, starts + firsts[:-1]),
            arcs["source"] + shifts,
            np.where(arcs["target"] == NO_STATE, arcs["target"], arcs["target"] + shifts),
            int(firsts[-1]),
        )
        labels = Labels(
            self.ids,
            self._files,
            arcs["word"],
            {ACOUSTIC: arcs["acoustic"], GRAPH: arcs["graph"]},
            np.arange(len(arcs), dtype=np.int32),
            Alignments(
                offsets(arcs["frames"] * self._keep_frames), self._frames[: self.frame_count]
            ),
        )
        self._frames = np.empty_like(self._frames)
        self._clear()
        return assemble(graph, labels)


def _close_gaps(arcs: np.ndarray, start: int) -> tuple[int, int]:
    """Renumber states without gaps, so that a huge number costs no memory."""
    used = np.unique(np.concatenate(([NO_STATE, start], arcs["source"], arcs["target"])))
    for end in ("source", "target"):
        arcs[end] = np.searchsorted(used, arcs[end]) - 1
    return int(np.searchsorted(used, start)) - 1, len(used) - 1
