"""Rescoring in memory, against the enumeration of paths."""

import math

import numpy as np
import pytest

import rflm
from rescore import InputError, Rescorer, RescoringOptions, best_paths, load_old_lm
from rescore.lattice.batch import ACOUSTIC, GRAPH, NEW_LM, OLD_LM
from tests.rescore.lattices import (
    TABLE,
    TABLE_TEXT,
    RandomArpa,
    WideModel,
    all_paths,
    assert_same_paths,
    batch_of,
    paths_of,
    paths_of_rows,
    random_lattices,
    sausage,
)

WEIGHTS = {GRAPH: 1.0, ACOUSTIC: 0.1}


def rescore_batch(batch, model, old_lm=None, contexts=None, **options):
    options = RescoringOptions(**{"old_lm_scale": float(old_lm is not None), **options})
    rescorer = Rescorer(model, TABLE, old_lm, options)
    return rescorer.fold(rescorer(batch, contexts))


def assert_changed_by(rescored, lattices, change):
    for number, rows in enumerate(lattices.values()):
        expected = [(w, f, graph + change(w), a) for w, f, graph, a in paths_of_rows(rows)]
        assert_same_paths(paths_of(rescored, number), expected)


@pytest.mark.parametrize("route", ["cheapest", "backoff"])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_exact_rescoring_gives_every_path_its_cost(order, route, tmp_path):
    lattices = random_lattices(order) | {"empty": []}
    old, new = RandomArpa(order, order), RandomArpa(9, 5 - order)
    rescored = rescore_batch(
        batch_of(lattices, tmp_path),
        rflm.load_model(new.write(tmp_path / "new")),
        load_old_lm(old.write(tmp_path / "old"), TABLE, route),
        exact=True,
        interpolate=0.75,
        old_lm_scale=0.5,
    )
    assert_changed_by(rescored, lattices, lambda w: 0.75 * (new.cost(w) - 0.5 * old.cost(w, route)))


def test_the_cheapest_route_is_not_the_greedy_one(tmp_path):
    old = RandomArpa(0, order=3)
    old.entries = {(word,): (-1.0, 0) for word in ("<s>", "</s>", "A", "B", "C", "D")}
    # Backing off gives A more cheaply, but loses the state from which B is nearly free.
    old.entries |= {("<s>", "A"): (-1.25, 0), ("<s>", "A", "B"): (-0.125, 0)}
    lattices = {
        "u": [(0, 1, 1, 0, 0, ()), (1, 2, 2, 0, 0, ()), (1, 2, 3, 0, 0, ()), sausage(2)[-1]]
    }
    old_lm = load_old_lm(old.write(tmp_path / "old"), TABLE)
    paths = paths_of(rescore_batch(batch_of(lattices, tmp_path), None, old_lm), 0)
    assert [path[2] / math.log(10) for path in paths] == pytest.approx([-2.375, -3], abs=1e-4)


@pytest.mark.parametrize("route", ["cheapest", "backoff"])
def test_every_kind_of_grammar_file(route, tmp_path, peer, shell):
    peer("arpa2fst", "fstconvert")
    old = RandomArpa(1)
    old.write(tmp_path / "old")
    (tmp_path / "words").write_text(TABLE_TEXT)
    shell(
        """arpa2fst --disambig-symbol='#0' --read-symbol-table=words old plain.fst
        arpa2fst --read-symbol-table=words old with-sentence-marks.fst
        arpa2fst --disambig-symbol='#0' --ilabel-sort=false old own-symbols.fst
        fstproject plain.fst | gzip >acceptor.fst
        fstconvert --fst_type=const own-symbols.fst const.fst
        fstconvert --fst_type=const --fst_align plain.fst aligned.fst""",
        cwd=tmp_path,
    )
    lattices = random_lattices(3, count=4)
    batch = batch_of(lattices, tmp_path)
    for file in tmp_path.glob("*.fst"):
        rescored = rescore_batch(batch, None, load_old_lm(file, TABLE, route))
        assert_changed_by(rescored, lattices, lambda words: -old.cost(words, route))
        for size in (30, 101, -16):
            (tmp_path / "cut").write_bytes(file.read_bytes()[:size])
            with pytest.raises(InputError, match="truncated"):
                load_old_lm(tmp_path / "cut", TABLE)


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        ("0 0 1 1\n0 1 1 1\n0", "not a back-off grammar"),
        ("0 1 0 0\n1 0 0 0\n0", "not a back-off grammar"),
        ("0 0 99 99\n0", "has word id 99"),
    ],
)
def test_a_graph_that_is_not_the_grammar(arcs, message, tmp_path, peer, shell):
    peer("fstcompile")
    shell(f"echo '{arcs}' | fstcompile >G.fst", cwd=tmp_path)
    with pytest.raises(InputError, match=message):
        load_old_lm(tmp_path / "G.fst", TABLE)


@pytest.mark.parametrize("exact", [True, False])
def test_removing_and_adding_one_lm_changes_nothing(exact, tmp_path):
    lattices, arpa = random_lattices(4), RandomArpa(4).write(tmp_path / "lm")
    old_lm = load_old_lm(arpa, TABLE, "backoff")
    batch = batch_of(lattices, tmp_path)
    rescored = rescore_batch(batch, rflm.load_model(arpa), old_lm, exact=exact, beam=1000)
    assert_changed_by(rescored, lattices, lambda words: 0)


def test_the_parts_stay_apart(tmp_path):
    old, new = RandomArpa(5), WideModel()
    rescorer = Rescorer(
        new, TABLE, load_old_lm(old.write(tmp_path / "old"), TABLE), RescoringOptions(exact=True)
    )
    rescored = rescorer(batch_of(random_lattices(5, count=1), tmp_path))
    for words, _, *costs in paths_of(rescored, 0, [OLD_LM, NEW_LM]):
        assert costs == pytest.approx([old.cost(words, "cheapest"), new.cost(words)], abs=1e-3)


def test_a_model_is_asked_once_for_each_state_and_word_and_gets_its_context(tmp_path):
    lattices, model = random_lattices(6, count=6), WideModel()
    contexts = [None, rflm.Corpus(np.array([4, 2], np.int32), np.array([0, 2]))] * 3
    rescored = rescore_batch(batch_of(lattices, tmp_path), model, None, contexts, exact=True)
    asked = np.concatenate(model.asked)
    assert len(np.unique(asked, axis=0)) == len(asked)
    assert len(model.asked) <= 7
    for number, (key, context) in enumerate(zip(lattices, contexts, strict=True)):
        one = rescored.part(number, number + 1)
        assert_changed_by(one, {key: lattices[key]}, lambda w, c=context: model.cost(w, c))


class WithBaseline(WideModel):
    baseline = WideModel(width=2)


@pytest.mark.parametrize("kind", [WideModel, WithBaseline])
@pytest.mark.parametrize("beam", [0, 1, 6, math.inf])
def test_pruning_invents_no_path_and_never_empties_a_lattice(beam, kind, tmp_path):
    batch = batch_of(random_lattices(7, count=30, states=9), tmp_path)
    old_lm = load_old_lm(RandomArpa(7).write(tmp_path / "old"), TABLE)
    pruned = rescore_batch(batch, kind(key_width=12), old_lm, beam=beam, max_histories=1000)
    exact = rescore_batch(batch, kind(), old_lm, exact=True)
    for kept, every in zip(all_paths(pruned).values(), all_paths(exact).values(), strict=True):
        assert kept
        assert {(w, f, a) for w, f, _, a in kept} <= {(w, f, a) for w, f, _, a in every}
        if beam == math.inf:
            assert_same_paths(kept, every)
    if beam == 6:
        found, least = (best_paths(one, WEIGHTS).costs for one in (pruned, exact))
        assert np.isclose(found, least, atol=1e-3).mean() >= 0.9


def test_a_lattice_gets_the_same_result_in_any_batch(tmp_path):
    batch = batch_of(random_lattices(8, states=10), tmp_path)
    together = all_paths(rescore_batch(batch, WideModel(), beam=2))
    for number, key in enumerate(batch.ids):
        alone = rescore_batch(batch.part(number, number + 1), WideModel(), beam=2)
        assert_same_paths(paths_of(alone, 0), together[key])


def test_pruned_work_is_bounded_whatever_the_order(tmp_path, caplog):
    batch = batch_of({"small": sausage(2), "dense": sausage(100)}, tmp_path)
    model = WideModel(width=30, key_width=30)
    rescored = rescore_batch(batch, model, beam=1000, max_arcs=200, max_histories=3)
    assert sum(map(len, model.asked)) <= (1 + 3) * (200 + 9)
    assert np.diff(best_paths(rescored, WEIGHTS).words()[1]).tolist() == [2, 100]
    assert "utterance dense: has over 200 arcs, so its beam is tighter" in caplog.text
    assert "small" not in caplog.text


def test_exact_work_past_the_limit_is_refused(tmp_path):
    lattices = {f"u{number}": sausage(3, seed=number) for number in range(5)}
    model = WideModel()
    # Each has 4 + 16 + 64 + 64 arcs, so all of them together are past the limit.
    rescored = rescore_batch(batch_of(lattices, tmp_path), model, exact=True, max_arcs=148)
    assert_changed_by(rescored, lattices, model.cost)
    batch = batch_of(lattices | {"dense": sausage(50)}, tmp_path)
    with pytest.raises(
        InputError, match=r"utterance dense: .* more than 148 arcs: leave out --exact"
    ):
        rescore_batch(batch, model, exact=True, max_arcs=148)


def test_a_word_that_a_model_holds_impossible_keeps_its_path(tmp_path):
    class Strict(WideModel):
        def advance(self, states, words):
            return np.full(len(words), -np.inf), states

    rescored = rescore_batch(batch_of({"u": sausage(2)}, tmp_path), Strict())
    assert np.isfinite(best_paths(rescored, WEIGHTS).costs).all()
