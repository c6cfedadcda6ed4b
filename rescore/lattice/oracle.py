"""The path of each lattice that is closest to a reference."""

import numpy as np

from rescore.lattice.batch import EPSILON, LatticeBatch
from rescore.sequences import Sequences
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel, step

MOST_CELLS = 500_000_000
"""The limit on a lattice's states times its reference's words; a cell takes four bytes."""
_SILENT = -1


def oracle_words(batch: LatticeBatch, refs: Sequences, unit_of_word: Ints) -> Sequences:
    """The word ids of a path a lattice, at the least edit distance from that row of `refs`.

    `unit_of_word` gives, by word id, the number that stands for that word in `refs`.
    """
    cells = np.diff(batch.state_starts) * (refs.lengths + 1)
    if cells.max() > MOST_CELLS:
        raise InputError(
            f"{batch.name(cells.argmax())}: states times reference words is {cells.max()}, over "
            f"the limit of {MOST_CELLS}: use `rescore prune`, or split the utterance"
        )
    units = np.where(batch.words > EPSILON, unit_of_word.take(batch.words, mode="clip"), _SILENT)
    arcs, starts = _search(
        batch.state_starts,
        batch.arc_starts,
        batch.targets,
        units.astype(np.int32),
        refs.values.astype(np.int32),
        refs.starts.astype(np.int64),
        np.empty(cells.max(), np.int32),
    )
    return Sequences(batch.words[arcs], starts)


@step
def _lower_by_arc(row: Ints, onward: Ints, unit: int, ref: Ints) -> None:
    """Lower a state's distances to those by way of one arc, whose target's are `onward`."""
    if unit == _SILENT:
        for place in range(len(row)):
            row[place] = min(row[place], onward[place])
        return
    for place in range(len(ref)):
        aligned = onward[place + 1] + (ref[place] != unit)
        row[place] = min(row[place], onward[place] + 1, aligned)
    row[len(ref)] = min(row[len(ref)], onward[len(ref)] + 1)


@step
def _fill(first: int, arc_starts: Ints, targets: Ints, units: Ints, ref: Ints, table: Ints) -> None:
    """Set `table[state, place]` to the fewest edits from `ref[place:]` to a way to the end."""
    last = len(table) - 1
    for state in range(last, -1, -1):
        row = table[state]
        for place in range(len(row)):
            row[place] = len(ref) - place + last - state
        for arc in range(arc_starts[first + state], arc_starts[first + state + 1]):
            _lower_by_arc(row, table[targets[arc] - first], units[arc], ref)
        for place in range(len(ref) - 1, -1, -1):
            row[place] = min(row[place], row[place + 1] + 1)


@step
def _trace(
    first: int, arc_starts: Ints, targets: Ints, units: Ints, ref: Ints, table: Ints, path: Ints
) -> int:
    """Write the closest path's word arcs at the beginning of `path`, and return their number."""
    state = place = length = 0
    while state < len(table) - 1:
        edits, taken, advance = table[state, place], -1, 1
        for arc in range(arc_starts[first + state], arc_starts[first + state + 1]):
            onward, spoken = table[targets[arc] - first], units[arc] != _SILENT
            if (
                spoken
                and place < len(ref)
                and onward[place + 1] + (ref[place] != units[arc]) == edits
            ):
                taken = arc
                break
            if onward[place] + spoken == edits:
                taken, advance = arc, 0
                break
        place += advance
        if taken >= 0:
            state, path[length] = targets[taken] - first, taken
            length += units[taken] != _SILENT
    return length


@kernel
def _search(
    state_starts: Ints,
    arc_starts: Ints,
    targets: Ints,
    units: Ints,
    refs: Ints,
    ref_starts: Ints,
    cells: Ints,
) -> tuple[Ints, Ints]:
    arcs, starts = np.empty(state_starts[-1], np.int64), np.zeros(len(state_starts), np.int64)
    for lattice in range(len(state_starts) - 1):
        first, states = state_starts[lattice], state_starts[lattice + 1] - state_starts[lattice]
        ref = refs[ref_starts[lattice] : ref_starts[lattice + 1]]
        table = cells[: states * (len(ref) + 1)].reshape(states, len(ref) + 1)
        _fill(first, arc_starts, targets, units, ref, table)
        length = _trace(first, arc_starts, targets, units, ref, table, arcs[starts[lattice] :])
        starts[lattice + 1] = starts[lattice] + length
    return arcs[: starts[-1]], starts
