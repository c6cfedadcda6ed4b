"""From arcs in any order to sorted, trimmed lattices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rescore.lattice.batch import Alignments, LatticeBatch
from rflm.runtime.arrays import Flags, Floats, Ints
from rflm.runtime.kernels import kernel, step

NO_STATE = -1
"""The target of a final weight, the source of an arc to leave out, an empty lattice's start."""

_UNSEEN, _OPEN, _REENTERED, _DEAD, _ALIVE = range(5)


class Graph(NamedTuple):
    """Arcs in any order between states in any numbering, as int32. No lattices share a state."""

    starts: Ints
    sources: Ints
    targets: Ints
    state_count: int


class Layout(NamedTuple):
    """A graph in the order that `LatticeBatch` asks for, under the same names."""

    state_starts: Ints
    arc_starts: Ints
    targets: Ints
    arcs: Ints
    """The arc of the graph that each arc was."""
    has_cycle: Flags


@dataclass(frozen=True)
class Labels:
    """What a format knows of lattices besides their shape: `LatticeBatch`'s fields, unsorted."""

    ids: Sequence[str]
    files: Sequence[str]
    words: Ints
    costs: Mapping[str, Floats]
    runs: Ints
    alignments: Alignments


def assemble(graph: Graph, labels: Labels) -> LatticeBatch:
    """A batch of the lattices that a format has read."""
    layout = lay_out(graph)
    batch = labelled(layout, labels, layout.arcs)
    cyclic = np.flatnonzero(layout.has_cycle).tolist()
    if not cyclic:
        return batch
    layout = lay_out(graph, keep_cycles=True)
    whole = labelled(layout, labels, layout.arcs)
    return replace(batch, cyclic={batch.ids[i]: whole.part(i, i + 1) for i in cyclic})


def lay_out(graph: Graph, keep_cycles: bool = False) -> Layout:
    """Sort and trim. Of several final weights on one state the last holds, as in OpenFst.

    Arcs that close a cycle are dropped, unless `keep_cycles` asks for all that can be reached.
    """
    leaving, arcs, targets = _group_by_source(graph.sources, graph.targets, graph.state_count)
    numbers, state_starts, has_cycle = _number_states(graph.starts, leaving, targets, keep_cycles)
    arc_starts, targets, arcs = _renumber(
        numbers, state_starts, leaving, arcs, targets, keep_cycles
    )
    return Layout(state_starts, arc_starts, targets, arcs, has_cycle)


def labelled(layout: Layout, labels: Labels | LatticeBatch, origins: Ints) -> LatticeBatch:
    """Lattices in the shape of `layout`, whose arcs are copies of the arcs `origins`."""
    return LatticeBatch(
        labels.ids,
        labels.files,
        layout.state_starts,
        layout.arc_starts,
        layout.targets,
        labels.words.take(origins),
        {name: column.take(origins) for name, column in labels.costs.items()},
        labels.runs.take(origins),
        labels.alignments,
        labels.cyclic if isinstance(labels, LatticeBatch) else {},
    )


@kernel
def _group_by_source(sources: Ints, targets: Ints, state_count: int) -> tuple[Ints, Ints, Ints]:
    """A stable counting sort: where each state's arcs start, the arcs, and their targets."""
    leaving = np.zeros(state_count + 2, np.int64)
    for source in sources:
        if source != NO_STATE:
            leaving[source + 2] += 1
    for state in range(state_count):
        leaving[state + 2] += leaving[state + 1]
    arcs = np.empty(leaving[-1], np.int64)
    grouped_targets = np.empty(leaving[-1], np.int32)
    for arc in range(len(sources)):
        if sources[arc] != NO_STATE:
            place = leaving[sources[arc] + 1]
            leaving[sources[arc] + 1] += 1
            arcs[place], grouped_targets[place] = arc, targets[arc]
    return leaving[:-1], arcs, grouped_targets


@step
def _walk(
    start: int, leaving: Ints, targets: Ints, marks: Ints, stack: Ints, cursors: Ints, done: Ints
) -> tuple[int, bool, bool]:
    """Search depth first, marking states dead or alive and listing them in `done` as they close.

    Returns their number, whether all arcs lead upwards, and whether a complete path can loop.
    """
    depth, count, ascending, loops = 0, 0, True, False
    stack[0], marks[start], cursors[0] = start, _OPEN, leaving[start]
    while depth >= 0:
        state, arc = stack[depth], cursors[depth]
        if arc < leaving[state + 1]:
            cursors[depth] += 1
            target = targets[arc]
            if target != NO_STATE:
                ascending = ascending and target > state
                if marks[target] == _UNSEEN:
                    depth += 1
                    stack[depth], marks[target], cursors[depth] = target, _OPEN, leaving[target]
                elif marks[target] == _OPEN:
                    marks[target] = _REENTERED
            continue
        mark = _DEAD
        for arc in range(leaving[state], leaving[state + 1]):
            if targets[arc] == NO_STATE or marks[targets[arc]] == _ALIVE:
                loops = loops or marks[state] == _REENTERED
                mark = _ALIVE
                break
        marks[state], done[count] = mark, state
        count += 1
        depth -= 1
    return count, ascending, loops


@kernel
def _number_states(
    starts: Ints, leaving: Ints, targets: Ints, keep_dead: bool
) -> tuple[Ints, Ints, Flags]:
    """Each state's new number or `NO_STATE`, each lattice's first, and which have a cycle.

    A sorted lattice keeps its order and others get OpenFst's, so that ties fall as in Kaldi.
    """
    size = len(leaving) - 1
    marks, stack = np.zeros(size, np.int32), np.empty(size, np.int32)
    cursors, done = np.empty(size, np.int64), np.empty(size, np.int32)
    numbers, sorted_owner = np.empty(size, np.int32), np.zeros(size, np.int32)
    state_starts = np.zeros(len(starts) + 1, np.int64)
    next_numbers = np.empty(len(starts) + 1, np.int64)
    has_cycle = np.zeros(len(starts), np.bool_)
    for state in range(size):
        numbers[state] = NO_STATE
    for lattice in range(len(starts)):
        first = number = next_numbers[lattice + 1] = state_starts[lattice]
        if starts[lattice] != NO_STATE:
            count, ascending, has_cycle[lattice] = _walk(
                starts[lattice], leaving, targets, marks, stack, cursors, done
            )
            for place in range(count - 1, -1, -1):
                if keep_dead or marks[done[place]] == _ALIVE:
                    numbers[done[place]] = number
                    sorted_owner[done[place]] = lattice + 1 if ascending else 0
                    number += 1
        state_starts[lattice + 1] = number + (number > first)
    for state in range(size):
        if sorted_owner[state]:
            numbers[state] = next_numbers[sorted_owner[state]]
            next_numbers[sorted_owner[state]] += 1
    return numbers, state_starts, has_cycle


@kernel
def _renumber(
    numbers: Ints, state_starts: Ints, leaving: Ints, arcs: Ints, targets: Ints, keep_cycles: bool
) -> tuple[Ints, Ints, Ints]:
    """The `arc_starts`, `targets` and `arcs` of a layout."""
    states = np.empty(state_starts[-1], np.int32)
    for state in range(len(numbers)):
        if numbers[state] != NO_STATE:
            states[numbers[state]] = state
    arc_starts = np.zeros(len(states) + 1, np.int64)
    new_targets, new_arcs = np.empty(len(arcs), np.int32), np.empty(len(arcs), np.int64)
    count = 0
    for lattice in range(len(state_starts) - 1):
        end = state_starts[lattice + 1] - 1
        for number in range(state_starts[lattice], end):
            final = -1
            for place in range(leaving[states[number]], leaving[states[number] + 1]):
                if targets[place] == NO_STATE:
                    final = place
                elif keep_cycles or numbers[targets[place]] > number:
                    new_targets[count], new_arcs[count] = numbers[targets[place]], arcs[place]
                    count += 1
            if final >= 0:
                new_targets[count], new_arcs[count] = end, arcs[final]
                count += 1
            arc_starts[number + 1] = count
        arc_starts[end + 1] = count
    return arc_starts, new_targets[:count], new_arcs[:count]
