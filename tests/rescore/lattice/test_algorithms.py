"""Sorting, trimming, best paths and pruning, against the enumeration of paths."""

import numpy as np
import pytest

from rescore.lattice.batch import ACOUSTIC, GRAPH, concatenate
from rescore.lattice.best_path import best_paths, sweep_best_paths
from rescore.lattice.pruning import limit_arcs, prune
from tests.rescore.lattices import all_paths, batch_of, paths_of_rows, random_lattices, sausage

WEIGHTS = {GRAPH: 1.0, ACOUSTIC: 0.125}


def total(path, acoustic_scale=0.125, penalty=0.0):
    return path[2] + acoustic_scale * path[3] + penalty * len(path[0])


@pytest.mark.parametrize("seed", range(10))
def test_sorting_and_trimming_keep_every_path(seed, tmp_path):
    lattices = random_lattices(seed) | {"empty": []} | {"last": sausage(1, [1])[1:]}
    expected = {key: paths_of_rows(rows) for key, rows in lattices.items()}
    batch = batch_of(lattices, tmp_path)
    assert all_paths(batch) == expected
    other = batch_of(lattices, tmp_path)
    assert (
        all_paths(concatenate([batch.part(0, 3), other.part(3, 9), batch.part(9, 99)])) == expected
    )


@pytest.mark.parametrize("seed", range(5))
def test_best_paths_under_many_settings(seed, tmp_path):
    lattices = random_lattices(seed)
    settings = [(0.125, 0.0), (1.0, 0.0), (0.0625, 2.0), (0.25, -3.0)]
    weights = np.array([(1.0, scale) for scale, _ in settings])
    penalties = np.array([penalty for _, penalty in settings])
    paths = sweep_best_paths(batch_of(lattices, tmp_path), [GRAPH, ACOUSTIC], weights, penalties)
    words, starts = paths.words()
    number = 0
    for rows in lattices.values():
        candidates = paths_of_rows(rows)
        for setting in settings:
            least = min((total(path, *setting), path[2]) for path in candidates)
            assert (paths.costs[number], paths.totals(GRAPH)[number]) == least
            found = tuple(words[starts[number] : starts[number + 1]])
            assert found in [path[0] for path in candidates if total(path, *setting) == least[0]]
            number += 1


@pytest.mark.parametrize(("second", "winner"), [((1, 3), 2), ((3, 1), 1), ((2, 2), 1)])
def test_a_tie_goes_to_the_lower_graph_cost_then_to_the_first(second, winner, tmp_path):
    rows = [(0, 1, 1, 2, 2, ()), (0, 1, 2, *second, ()), (1, None, 0, 0, 0, ())]
    paths = best_paths(batch_of({"empty": [], "tie": rows}, tmp_path), {GRAPH: 1, ACOUSTIC: 1})
    assert [array.tolist() for array in paths.words()] == [[winner], [0, 0, 1]]
    assert paths.costs.tolist() == [np.inf, 4]


@pytest.mark.parametrize("beam", [0, 2, 6])
def test_pruning_keeps_the_paths_in_the_beam_and_no_arc_without_one(beam, tmp_path):
    batch = batch_of(random_lattices(beam), tmp_path)
    batch = batch.with_costs({"arc": np.arange(len(batch.words))})
    pruned = prune(batch, batch.weighted(WEIGHTS), beam)
    for before, after in zip(all_paths(batch).values(), all_paths(pruned).values(), strict=True):
        limit = min(map(total, before)) + beam
        assert {path for path in before if total(path) <= limit} <= set(after) <= set(before)
    assert len(pruned.words) < len(batch.words)
    for arc in range(len(pruned.words)):
        forced = pruned.with_costs({"bonus": np.arange(len(pruned.words)) == arc})
        through = best_paths(forced, WEIGHTS | {"bonus": -1000}).costs + 1000
        assert (through - best_paths(batch, WEIGHTS).costs).min() <= beam


@pytest.mark.parametrize("weights", [WEIGHTS, {GRAPH: 1.0}], ids=["distinct", "all tied"])
def test_an_arc_limit_tightens_only_the_dense_lattice(weights, tmp_path):
    batch = batch_of({"small": sausage(3), "dense": sausage(20)}, tmp_path)
    limited = limit_arcs(batch, batch.weighted(weights), 40)
    small, dense = np.diff(limited.arc_bounds)
    assert small == 13
    assert 21 <= dense <= 40
    assert best_paths(limited, weights).costs.tolist() == best_paths(batch, weights).costs.tolist()
