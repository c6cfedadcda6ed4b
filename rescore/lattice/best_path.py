"""The cheapest path of each lattice, under one setting of the weights or under many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rescore.lattice.batch import ACOUSTIC, EPSILON, LatticeBatch, offsets
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.kernels import kernel, step


@dataclass(frozen=True)
class Paths:
    """Paths through `batch`: path `i` is `arcs[starts[i]:starts[i + 1]]`, from start to end."""

    batch: LatticeBatch
    starts: Ints
    arcs: Ints
    costs: Floats
    """Each path's weighted cost; infinite for the empty path that an empty lattice gets."""

    def words(self) -> tuple[Ints, Ints]:
        """The word ids of all paths in one array, and where each path's start, then their end."""
        labels = self.batch.words[self.arcs]
        spoken = labels > EPSILON
        return labels[spoken], offsets(spoken.view(np.uint8))[self.starts]

    def totals(self, column: str) -> Floats:
        """Each path's unweighted sum of one column."""
        sums = np.cumsum(self.batch.costs[column][self.arcs], dtype=np.float64)
        return np.diff(np.concatenate(([0.0], sums))[self.starts])


def best_paths(
    batch: LatticeBatch, weights: Mapping[str, float], word_penalty: float = 0.0
) -> Paths:
    """A path a lattice, with the least sum of weight * column, plus `word_penalty` a word.

    Kaldi's LMWT and WIP are `best_paths(batch, {GRAPH: 1, ACOUSTIC: 1 / LMWT}, WIP)`. As in Kaldi,
    a tie goes to the lower graph cost, and then to the path that comes first in the lattice.
    """
    row = np.array([list(weights.values())])
    return sweep_best_paths(batch, list(weights), row, np.array([word_penalty]))


def sweep_best_paths(
    batch: LatticeBatch, columns: Sequence[str], weights: Floats, word_penalties: Floats
) -> Paths:
    """`best_paths` under many settings: a row of `weights`, over `columns`, and a word penalty.

    Path `lattice * len(weights) + setting` is the best of that lattice under that setting. Each
    lattice is searched under all settings while it is in the processor's cache. Releases the GIL.
    """
    table = np.stack([*(batch.costs[name] for name in columns), batch.words > EPSILON])
    settings = np.column_stack([weights, word_penalties]).astype(np.float64, order="C")
    room = len(settings) * _longest_paths(batch.state_starts, batch.arc_starts, batch.targets)
    starts, arcs, costs = _search(
        batch.state_starts,
        batch.arc_starts,
        batch.targets,
        batch.costs[ACOUSTIC],
        table,
        settings,
        np.empty(room, np.int32),
    )
    return Paths(batch, starts, arcs, costs)


@kernel
def _longest_paths(state_starts: Ints, arc_starts: Ints, targets: Ints) -> int:
    """The arcs on each lattice's longest path, summed."""
    lengths = np.zeros(state_starts[-1], np.int64)
    total = 0
    for state in range(len(lengths)):
        if arc_starts[state] == arc_starts[state + 1]:
            total += lengths[state]
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            lengths[targets[arc]] = max(lengths[targets[arc]], lengths[state] + 1)
    return total


@step
def _weigh(table: Floats, setting: Floats, first: int, last: int, costs: Floats) -> None:
    for arc in range(last - first):
        costs[arc] = 0.0
    for column in range(len(setting)):
        weight, values = setting[column], table[column, first:last]
        for arc in range(len(values)):
            costs[arc] += weight * values[arc]


_ARRIVAL = np.dtype([("cost", "f8"), ("acoustic", "f8"), ("arc", "i4"), ("source", "i4")])


@step
def _relax(
    first: int, arc_starts: Ints, targets: Ints, acoustic: Floats, costs: Floats, best: np.ndarray
) -> None:
    """Find the best way into each state of the lattice that begins at state `first`."""
    for state in range(len(best)):
        best[state]["cost"], best[state]["acoustic"] = np.inf, -np.inf
        best[state]["source"] = 0
    best[0]["cost"] = best[0]["acoustic"] = 0.0
    first_arc = arc_starts[first]
    for state in range(len(best)):
        so_far, heard_so_far = best[state]["cost"], best[state]["acoustic"]
        for arc in range(arc_starts[first + state], arc_starts[first + state + 1]):
            cost, rival = so_far + costs[arc - first_arc], best[targets[arc] - first]
            if cost <= rival["cost"]:
                # At equal totals, the lower graph cost is the higher acoustic cost.
                heard = heard_so_far + acoustic[arc]
                if cost < rival["cost"] or heard > rival["acoustic"]:
                    rival["cost"], rival["acoustic"] = cost, heard
                    rival["arc"], rival["source"] = arc, state


@step
def _trace(best: np.ndarray, path: Ints) -> int:
    """Write the best path's arcs at the beginning of `path`, and return their number."""
    length, state = 0, len(best) - 1
    while state > 0 and best[state]["cost"] < np.inf:
        path[length], state = best[state]["arc"], best[state]["source"]
        length += 1
    for place in range(length // 2):
        path[place], path[length - 1 - place] = path[length - 1 - place], path[place]
    return length


@kernel
def _search(
    state_starts: Ints,
    arc_starts: Ints,
    targets: Ints,
    acoustic: Floats,
    table: Floats,
    settings: Floats,
    arcs: Ints,
) -> tuple[Ints, Ints, Floats]:
    count = (len(state_starts) - 1) * len(settings)
    starts, totals = np.zeros(count + 1, np.int64), np.empty(count, np.float64)
    costs, arrivals = np.empty(len(targets), np.float64), np.empty(state_starts[-1], _ARRIVAL)
    for path in range(count):
        first, last = state_starts[path // len(settings)], state_starts[path // len(settings) + 1]
        starts[path + 1], totals[path] = starts[path], np.inf
        if last > first:
            best = arrivals[: last - first]
            _weigh(
                table, settings[path % len(settings)], arc_starts[first], arc_starts[last], costs
            )
            _relax(first, arc_starts, targets, acoustic, costs, best)
            starts[path + 1] += _trace(best, arcs[starts[path] :])
            totals[path] = best[-1]["cost"]
    return starts, arcs[: starts[-1]], totals
