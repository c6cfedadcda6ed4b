"""The states of a binary Kaldi lattice: what follows its OpenFst header."""

import numpy as np

from rescore.formats.kaldi_arcs import CORRUPT, DONE, NEEDS_MORE, add_arc
from rescore.formats.openfst import copy_bytes, float_at, int32_at, int64_at, put_int32
from rescore.lattice.assemble import NO_STATE
from rescore.lattice.batch import FINAL
from rflm.runtime.arrays import Bytes, Floats, Ints
from rflm.runtime.kernels import kernel, step

ARC_TYPES = {
    "compactlattice44": (True, 4),
    "compactlattice84": (True, 8),
    "lattice4": (False, 4),
    "lattice8": (False, 8),
}
"""Whether each is compact, and the bytes of a cost."""

BYTES_PER_ITEM, BYTES_PER_FRAME = 24, 4
"""The most that a state or an arc takes when written, without its frames, and a frame."""


@kernel
def parse_states(
    data: Bytes,
    place: int,
    state_count: int,
    compact: bool,
    cost_size: int,
    arcs: np.ndarray,
    frames: Ints,
) -> tuple[int, int, int, int]:
    """Fill `arcs` and `frames`. Returns a status, the place reached, and the number of each."""
    frame_bytes = frames.view(np.uint8)
    weight_size = 2 * cost_size + 4 * compact
    arc_count = frame_count = 0
    for state in range(state_count):
        # A state's final weight comes first, and is read as an arc without labels or target.
        arcs_left, is_final = 1, True
        while arcs_left:
            weight = place if is_final else place + 8
            tail = weight + weight_size
            if tail > len(data):
                return NEEDS_MORE, place, 0, 0
            length = int32_at(data, tail - 4) if compact else 0
            end = tail + 4 * length + (8 if is_final else 4)
            if end > len(data):
                return NEEDS_MORE, place, 0, 0
            if length < 0:
                return CORRUPT, place, 0, 0
            copy_bytes(data[tail : tail + 4 * length], frame_bytes[4 * frame_count :])
            if is_final:
                word, target, arcs_left = FINAL, NO_STATE, int64_at(data, end - 8)
            else:
                word, target = int32_at(data, place + 4), int32_at(data, end - 4)
                arcs_left -= 1
                if word < 0 or not 0 <= target < state_count:
                    return CORRUPT, place, 0, 0
                if not compact and int32_at(data, place):
                    frames[frame_count], length = int32_at(data, place), 1
            graph = float_at(data, weight, cost_size)
            acoustic = float_at(data, weight + cost_size, cost_size)
            added = add_arc(arcs[arc_count], state, target, word, graph, acoustic, length)
            if added < 0 or arcs_left < 0:
                return -added if added < 0 else CORRUPT, place, 0, 0
            arc_count += added
            frame_count += added * length
            place, is_final = end, False
    return DONE, place, arc_count, frame_count


@step
def _put_weight(out: Bytes, place: int, graph: float, acoustic: float, frames: Bytes) -> int:
    place = put_int32(out, place, np.float32(graph).view(np.int32))  # type: ignore[arg-type]
    place = put_int32(out, place, np.float32(acoustic).view(np.int32))  # type: ignore[arg-type]
    place = put_int32(out, place, len(frames) // 4)
    copy_bytes(frames, out[place:])
    return place + len(frames)


@kernel
def format_states(
    first: int,
    end: int,
    arc_starts: Ints,
    targets: Ints,
    words: Ints,
    graph: Floats,
    acoustic: Floats,
    runs: Ints,
    run_starts: Ints,
    frames: Ints,
    out: Bytes,
) -> int:
    """Write states `first` up to `end` as `compactlattice44`, and return the number of bytes."""
    frame_bytes = frames.view(np.uint8)
    place = 0
    for state in range(first, end):
        low, high = arc_starts[state], arc_starts[state + 1]
        if high > low and words[high - 1] == FINAL:
            high -= 1
            run = frame_bytes[4 * run_starts[runs[high]] : 4 * run_starts[runs[high] + 1]]
            place = _put_weight(out, place, graph[high], acoustic[high], run)
        else:
            never = np.float32(np.inf)
            place = _put_weight(out, place, never, never, frame_bytes[:0])  # type: ignore[arg-type]
        place = put_int32(out, put_int32(out, place, high - low), (high - low) >> 32)
        for arc in range(low, high):
            place = put_int32(out, put_int32(out, place, words[arc]), words[arc])
            run = frame_bytes[4 * run_starts[runs[arc]] : 4 * run_starts[runs[arc] + 1]]
            place = _put_weight(out, place, graph[arc], acoustic[arc], run)
            place = put_int32(out, place, targets[arc] - first)
    return place
