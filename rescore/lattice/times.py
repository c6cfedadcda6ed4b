"""Where in the utterance a lattice's states and arcs lie."""

import numpy as np

from rescore.lattice.batch import LatticeBatch
from rflm.runtime.arrays import Ints
from rflm.runtime.kernels import kernel


def arc_frames(batch: LatticeBatch) -> Ints:
    """The number of frames on each arc; 0 without alignments."""
    return np.diff(batch.alignments.starts).astype(np.int64, copy=False).take(batch.runs)


def state_times(batch: LatticeBatch) -> Ints:
    """The frames before each state; the most, if the paths to it disagree."""
    return _longest_ways(batch.arc_starts, batch.targets, arc_frames(batch))


@kernel
def _longest_ways(arc_starts: Ints, targets: Ints, lengths: Ints) -> Ints:
    times = np.zeros(len(arc_starts) - 1, np.int64)
    for state in range(len(times)):
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            times[targets[arc]] = max(times[targets[arc]], times[state] + lengths[arc])
    return times
