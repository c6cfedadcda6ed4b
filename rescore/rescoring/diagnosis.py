"""Noticing lattices whose graph costs did not come from the old LM."""

import numpy as np

from rescore.lattice.batch import GRAPH, NEW_LM, OLD_LM, LatticeBatch
from rescore.lattice.best_path import sweep_best_paths

_LATTICES, _PATHS = 200, 12
_LARGEST_SHARE, _STANDARD_ERRORS = 0.4, 4.0
_COST_NOISE = 0.02  # What rounding leaves unexplained, so that a perfect fit proves no more.


def new_lm_share(batch: LatticeBatch) -> tuple[float, float]:
    """How much of the new LM a rescored batch held beforehand, and the standard error of that.

    Between random paths of one lattice, differences in graph cost are regressed on those in the
    old LM's cost, the new LM's cost and the number of words. Pronunciation and transition costs
    are noise to this fit, so the new LM's coefficient is near 0 unless it was in there already.
    """
    batch = batch.part(0, _LATTICES)
    noise = np.random.default_rng(0).standard_normal((_PATHS, len(batch.words)), np.float32)
    columns = {f"noise {number}": row for number, row in enumerate(noise)}
    paths = sweep_best_paths(
        batch.with_costs(columns), list(columns), np.eye(_PATHS), np.zeros(_PATHS)
    )
    totals = [paths.totals(GRAPH), paths.totals(NEW_LM), paths.totals(OLD_LM)]
    table = np.stack([*totals, np.diff(paths.words()[1])], axis=1).reshape(len(batch), _PATHS, -1)
    distinct = [np.unique(rows, axis=0) for rows in table]
    rows = np.concatenate([rows - rows.mean(axis=0) for rows in distinct])
    freedom = len(rows) - len(batch) - 3
    # What the other two cannot explain, of the remaining graph cost and of the new LM's cost.
    graph, new = (rows[:, :2] - rows[:, 2:] @ np.linalg.lstsq(rows[:, 2:], rows[:, :2])[0]).T
    if freedom < 3 or new @ new < _COST_NOISE**2 * len(rows):
        return 0.0, np.inf
    share = graph @ new / (new @ new)
    variance = np.square(graph - share * new).sum() / freedom + _COST_NOISE**2
    return float(share), float(np.sqrt(variance / (new @ new)))


def was_rescored_before(batch: LatticeBatch) -> bool:
    share, error = new_lm_share(batch)
    return share - _STANDARD_ERRORS * error > _LARGEST_SHARE
