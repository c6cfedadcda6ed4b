"""Noticing lattices whose graph costs did not come from the old LM."""

from dataclasses import replace

import numpy as np

from rescore.formats.provenance import read_provenance
from rescore.lattice.batch import GRAPH, NEW_LM, OLD_LM, UNKNOWN_WORDS, LatticeBatch
from rescore.lattice.best_path import sweep_best_paths
from rescore.rescoring.options import RescoringOptions, Route
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

_LATTICES, _PATHS = 400, 12
_LARGEST_SHARE, _STANDARD_ERRORS = 0.3, 4.0
_COST_NOISE = 0.02  # What rounding leaves unexplained, so that a perfect fit proves no more.


def heed_provenance(
    source: PathLike, options: RescoringOptions, route: Route | None
) -> RescoringOptions:
    """The options for a directory that `apply` may have written; `route` is None with no old LM."""
    earlier = read_provenance(source)
    if earlier is None or route is None or not options.old_lm_scale:
        return options
    if earlier.lm is not None and route == Route.BACKOFF:
        return replace(options, old_unk_cost=earlier.unk_cost)
    if options.check_old_lm and options.old_lm_scale > 1.001 - earlier.interpolate:
        fault, remedy = "their old LM was taken out", "pass --old-lm-scale 0"
        if earlier.lm is not None:
            fault = f"they have been rescored with {earlier.lm}"
            remedy = "pass that as --old-lm with --old-lm-route backoff"
        raise InputError(f"{source}: {fault} already: use the first-pass lattices, or {remedy}")
    return options


def leftover_shares(batch: LatticeBatch) -> dict[str, tuple[float, float]]:
    """How much of each LM is in the remaining graph cost, with the standard error of that.

    Between random paths of one lattice, differences in that cost are regressed on those in the two
    LMs' costs and in the numbers of words and of unknown words. Pronunciation and transition costs
    are noise to this fit, so both coefficients are near 0 if the right LM was taken out.
    """
    batch = batch.part(0, _LATTICES)
    noise = np.random.default_rng(0).standard_normal((_PATHS, len(batch.words)), np.float32)
    columns = {f"noise {number}": row for number, row in enumerate(noise)}
    paths = sweep_best_paths(
        batch.with_costs(columns), list(columns), np.eye(_PATHS), np.zeros(_PATHS)
    )
    totals = [paths.totals(name) for name in (GRAPH, NEW_LM, OLD_LM, UNKNOWN_WORDS)]
    table = np.stack([*totals, np.diff(paths.words()[1])], axis=1).reshape(len(batch), _PATHS, -1)
    distinct = [np.unique(rows, axis=0) for rows in table]
    rows = np.concatenate([rows - rows.mean(axis=0) for rows in distinct])
    freedom = len(rows) - len(batch) - 4
    return {NEW_LM: _coefficient(rows, 1, freedom), OLD_LM: _coefficient(rows, 2, freedom)}


def _coefficient(rows: np.ndarray, column: int, freedom: int) -> tuple[float, float]:
    """That of one column, in the regression of the first on all the others."""
    pair, others = rows[:, [0, column]], np.delete(rows, [0, column], axis=1)
    # What the others cannot explain, of the first column and of this one.
    graph, own = (pair - others @ np.linalg.lstsq(others, pair)[0]).T
    if freedom < 3 or own @ own < _COST_NOISE**2 * len(rows):
        return 0.0, np.inf
    share = graph @ own / (own @ own)
    variance = np.square(graph - share * own).sum() / freedom + _COST_NOISE**2
    return float(share), float(np.sqrt(variance / (own @ own)))


def was_rescored_before(batch: LatticeBatch) -> bool:
    """Whether the new LM was in there already, or more of the old was taken out than was there."""
    shares = leftover_shares(batch)
    return any(
        sign * shares[name][0] - _STANDARD_ERRORS * shares[name][1] > _LARGEST_SHARE
        for name, sign in ((NEW_LM, 1), (OLD_LM, -1))
    )
