"""Dropping the arcs that lie on no good path."""

import numpy as np

from rescore.lattice.assemble import NO_STATE, Graph, labelled, lay_out
from rescore.lattice.batch import LatticeBatch
from rescore.lattice.best_path import best_paths
from rflm.runtime.arrays import Flags, Floats, Ints
from rflm.runtime.kernels import kernel

ROUNDING = 1e-6
"""Added to a beam, so that sums taken in another order cannot cut the best path."""


@kernel
def backward_costs(arc_starts: Ints, targets: Ints, costs: Floats) -> Floats:
    """The least cost from each state to the end of its lattice."""
    remaining = np.empty(len(arc_starts) - 1, np.float64)
    for state in range(len(remaining) - 1, -1, -1):
        least = np.inf if arc_starts[state + 1] > arc_starts[state] else 0.0
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            least = min(least, costs[arc] + remaining[targets[arc]])
        remaining[state] = least
    return remaining


@kernel
def _slacks(arc_starts: Ints, targets: Ints, costs: Floats, remaining: Floats) -> Floats:
    slacks, of_state = np.empty(len(targets), np.float64), np.empty(len(remaining), np.float64)
    for state in range(len(remaining)):
        is_start = state == 0 or arc_starts[state - 1] == arc_starts[state]
        of_state[state] = 0.0 if is_start else np.inf
    for state in range(len(remaining)):
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            target = targets[arc]
            slacks[arc] = of_state[state] + (costs[arc] + remaining[target] - remaining[state])
            of_state[target] = min(of_state[target], slacks[arc])
    return slacks


def slacks(batch: LatticeBatch, costs: Floats) -> Floats:
    """How much more the best path through each arc costs than the best of its lattice."""
    remaining = backward_costs(batch.arc_starts, batch.targets, costs)
    return _slacks(batch.arc_starts, batch.targets, costs, remaining)


def prune(batch: LatticeBatch, costs: Floats, beam: Floats | float) -> LatticeBatch:
    """Keep the arcs on paths within `beam` of the best, given a float64 cost for each.

    Each lattice may have its own beam.
    """
    beams = np.repeat(np.broadcast_to(beam, len(batch)), np.diff(batch.arc_bounds))
    return keep_arcs(batch, slacks(batch, costs) <= beams + ROUNDING)


def limit_arcs(batch: LatticeBatch, costs: Floats, most: int) -> LatticeBatch:
    """Prune each lattice by the widest beam that leaves it `most` arcs, or else its best path."""
    slack, bounds = slacks(batch, costs), batch.arc_bounds
    kept = np.ones(len(slack), np.bool_)
    for lattice in np.flatnonzero(np.diff(bounds) > most):
        arcs = slice(bounds[lattice], bounds[lattice + 1])
        kept[arcs] = slack[arcs] < np.partition(slack[arcs], most)[most]
    kept[best_paths(batch.with_costs({"slack": slack}), {"slack": 1.0}).arcs] = True
    return keep_arcs(batch, kept)


def keep_arcs(batch: LatticeBatch, kept: Flags) -> LatticeBatch:
    """The lattices that the `kept` arcs make, trimmed."""
    if kept.all():
        return batch
    degrees = np.diff(batch.arc_starts)
    sources = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)
    starts = np.where(np.diff(batch.state_starts), batch.state_starts[:-1], NO_STATE)
    layout = lay_out(
        Graph(
            starts.astype(np.int32),
            np.where(kept, sources, NO_STATE),
            np.where(batch.words < 0, NO_STATE, batch.targets),
            len(degrees),
        )
    )
    return labelled(layout, batch, layout.arcs)
