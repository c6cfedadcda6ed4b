"""How probable each arc is, when a path's probability is proportional to exp(-cost)."""

import math

import numpy as np

from rescore.lattice.batch import LatticeBatch
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.kernels import kernel


def arrival_shares(batch: LatticeBatch, costs: Floats) -> Floats:
    """Each arc's share of the probability of reaching its target, given a float64 cost for each."""
    return _shares(batch.arc_starts, batch.targets, costs)


def arc_posteriors(batch: LatticeBatch, costs: Floats) -> Floats:
    """The probability of the paths through each arc."""
    return _spread_back(batch.arc_starts, batch.targets, arrival_shares(batch, costs))


@kernel
def _shares(arc_starts: Ints, targets: Ints, costs: Floats) -> Floats:
    forward, shares = np.empty(len(arc_starts) - 1, np.float64), np.empty(len(targets), np.float64)
    for state in range(len(forward)):
        is_start = state == 0 or arc_starts[state - 1] == arc_starts[state]
        forward[state] = 0.0 if is_start else -np.inf
    for state in range(len(forward)):
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            shares[arc] = own = forward[state] - costs[arc]
            others = forward[targets[arc]]
            forward[targets[arc]] = max(own, others) + math.log1p(math.exp(-abs(own - others)))
    for arc in range(len(shares)):
        shares[arc] = math.exp(shares[arc] - forward[targets[arc]])
    return shares


@kernel
def _spread_back(arc_starts: Ints, targets: Ints, shares: Floats) -> Floats:
    of_state, of_arc = np.empty(len(arc_starts) - 1, np.float64), np.empty(len(shares), np.float64)
    for state in range(len(of_state) - 1, -1, -1):
        of_state[state] = 0.0 if arc_starts[state + 1] > arc_starts[state] else 1.0
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            of_arc[arc] = shares[arc] * of_state[targets[arc]]
            of_state[state] += of_arc[arc]
    return of_arc
