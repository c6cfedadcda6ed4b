"""The lines of a Kaldi text lattice."""

import numpy as np

from rescore.formats.decimals import parse_count, put_cost, put_count
from rescore.formats.kaldi_arcs import CORRUPT, DONE, SPELLED_WORD, add_arc
from rescore.lattice.assemble import NO_STATE
from rescore.lattice.batch import FINAL
from rflm.runtime.arrays import Bytes, Floats, Ints
from rflm.runtime.kernels import kernel, step
from rflm.text.decimals import parse_decimal

BYTES_PER_ITEM, BYTES_PER_FRAME = 80, 11
"""The most that an arc takes when written, without its frames, and that a frame takes."""

_TAB, _NEWLINE, _RETURN, _SPACE, _COMMA, _UNDERSCORE = b"\t\n\r ,_"
_MOST_FIELDS = 5


@step
def _split_line(data: Bytes, place: int, fields: Ints) -> tuple[int, int]:
    """Note where the fields of a line begin and end. Returns their number and the next line."""
    count = 0
    while data[place] != _NEWLINE:
        if data[place] == _SPACE or data[place] == _TAB or data[place] == _RETURN:
            place += 1
            continue
        first = place
        place += 1
        while data[place] > _SPACE:
            place += 1
        if count < _MOST_FIELDS:
            fields[count, 0], fields[count, 1] = first, place
        count += 1
    return count, place + 1


@step
def _find(text: Bytes, place: int, byte: int) -> int:
    while place < len(text) and text[place] != byte:
        place += 1
    return place


@step
def _parse_weight(text: Bytes, frames: Ints) -> tuple[float, float, int]:
    """The two costs and the number of frames, which is negative if `text` is no weight."""
    start = int(np.int64(0))  # A literal would compile the callees a second time.
    comma = _find(text, start, _COMMA)
    second = _find(text, comma + 1, _COMMA)
    if second <= comma + 1:
        return 0.0, 0.0, -1
    graph, acoustic = parse_decimal(text, start, comma), parse_decimal(text, comma + 1, second)
    count, frame = 0, -1
    for byte in text[second + 1 :]:
        if byte == _UNDERSCORE and frame >= 0:
            frames[count], frame = frame, -1
            count += 1
        elif 48 <= byte <= 57 and frame < 214748364:
            frame = 10 * max(frame, 0) + byte - 48
        else:
            return graph, acoustic, -1
    if frame >= 0:
        frames[count] = frame
        count += 1
    return graph, acoustic, count


@kernel
def parse_lines(data: Bytes, arcs: np.ndarray, frames: Ints) -> tuple[int, int, int, int, int]:
    """Fill `arcs` and `frames` from whole lines, none of them blank.

    Returns a status, the start state or else where the faulty line begins, and the numbers of
    states, arcs and frames.
    """
    fields = np.empty((_MOST_FIELDS, 2), np.int64)
    numbers = np.empty(_MOST_FIELDS, np.int64)
    place = state_count = arc_count = frame_count = 0
    start = NO_STATE
    while place < len(data):
        line = place
        count, place = _split_line(data, place, fields)
        if not 0 < count <= _MOST_FIELDS:
            return CORRUPT, line, 0, 0, 0
        last = data[fields[count - 1, 0] : fields[count - 1, 1]]
        weighted = _find(last, np.int64(0), _COMMA) < len(last)  # type: ignore[arg-type]
        labels = count - weighted
        # A final state, a CompactLattice arc or a Lattice arc.
        if labels != 1 and labels != 3 and labels != 4:
            return CORRUPT, line, 0, 0, 0
        for field in range(labels):
            numbers[field] = parse_count(data[fields[field, 0] : fields[field, 1]])
            if numbers[field] < 0:
                return SPELLED_WORD if 1 < field == labels - 1 else CORRUPT, line, 0, 0, 0
        graph, acoustic, length = 0.0, 0.0, 0
        if weighted:
            graph, acoustic, length = _parse_weight(last, frames[frame_count:])
        if length < 0 or (labels == 4 and length):
            return CORRUPT, line, 0, 0, 0
        if labels == 4 and numbers[2]:
            frames[frame_count], length = numbers[2], 1
        source = numbers[0]
        target, word = (NO_STATE, FINAL) if labels == 1 else (numbers[1], numbers[labels - 1])
        added = add_arc(arcs[arc_count], source, target, word, graph, acoustic, length)
        if added < 0:
            return -added, line, 0, 0, 0
        arc_count += added
        frame_count += added * length
        start = source if start == NO_STATE else start
        state_count = max(state_count, source + 1, target + 1)
    return DONE, start, state_count, arc_count, frame_count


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
    """Write states `first` up to `end` and the closing blank line; return the number of bytes."""
    place = 0
    for state in range(first, end):
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            place = put_count(out, place, state - first, _TAB)
            if words[arc] != FINAL:
                place = put_count(out, place, targets[arc] - first, _TAB)
                place = put_count(out, place, words[arc], _TAB)
            place = put_cost(out, place, graph[arc], _COMMA)
            place = put_cost(out, place, acoustic[arc], _COMMA)
            run = frames[run_starts[runs[arc]] : run_starts[runs[arc] + 1]]
            for frame in run:
                place = put_count(out, place, frame, _UNDERSCORE)
            place += len(run) == 0
            out[place - 1] = _NEWLINE
    out[place] = _NEWLINE
    return place + 1
