import json
import math

import numpy as np
import pytest

import rflm
from rflm.forest import approximation
from rflm.forest.approximation import approximate
from rflm.forest.short_histories import ShortHistories
from rflm.text.vocabulary import END, START
from tests.rflm.language import assert_normalised, state_after

PLENTY = 10**6


@pytest.fixture(scope="module")
def forests(toy, toy_forest):
    classic = rflm.train(toy.train, toy.folder / "to export", "classic", 3, toy.heldout, trees=10)
    return {"forest": toy_forest, "classic": classic}


@pytest.fixture(params=["forest", "classic"])
def forest(request, forests):
    return forests[request.param]


def assert_every_history_sums_to_one(model):
    size = len(model.vocabulary)
    nodes = np.flatnonzero(model.trie.words[: len(model.trie.backoffs)] != END).astype(np.int32)
    logprobs, _ = model.advance(np.repeat(nodes, size), np.tile(np.arange(size), len(nodes)))
    assert np.abs(np.exp(logprobs, dtype=float).reshape(-1, size).sum(axis=1) - 1).max() < 1e-4


def ngram_set(model, order):
    return set(map(tuple, model.ngrams(order).tolist()))


@pytest.mark.parametrize("queries", [0, 5000, PLENTY])
def test_the_file_is_normalised_and_closed(forest, queries, tmp_path):
    rflm.export_arpa(forest, tmp_path / "arpa", queries=queries)
    model = rflm.load_model(tmp_path / "arpa")
    assert_every_history_sums_to_one(model)
    assert_normalised(model)
    for order in range(2, forest.order + 1):
        stored = ngram_set(model, order)
        assert ngram_set(forest.ngram, order) <= stored
        assert {row[1:] for row in stored} <= ngram_set(model, order - 1)
        assert not any(START in row[1:] or END in row[:-1] for row in stored)


def test_with_no_queries_it_is_the_kneser_ney_model(forest):
    exported, ngram = approximate(forest, 0).trie, forest.ngram.trie
    assert np.array_equal(exported.words[1:], ngram.words[1:])
    assert np.allclose(exported.logprobs, ngram.logprobs, atol=1e-4)


def test_the_loss_is_measured_and_the_baseline_beaten(forest, toy, tmp_path):
    measured = rflm.export_arpa(forest, tmp_path / "arpa", heldout=toy.test)
    models = {"forest": forest, "arpa": tmp_path / "arpa", "kneser_ney": forest.ngram}
    expected = {name: rflm.perplexity(own, toy.test).perplexity for name, own in models.items()}
    assert measured == pytest.approx(expected, rel=1e-5)
    assert measured["arpa"] < 0.99 * measured["kneser_ney"]


@pytest.mark.parametrize("queries", [300, 20_000])
def test_the_forest_is_asked_no_more_than_allowed(toy_forest, queries, monkeypatch):
    asked, answer = [], ShortHistories.probabilities

    def counting(self, nodes, rows, owners, words):
        asked.append(len(words))
        return answer(self, nodes, rows, owners, words)

    monkeypatch.setattr(ShortHistories, "probabilities", counting)
    approximate(toy_forest, queries)
    assert queries / 5 < sum(asked) <= queries


def test_threads_and_batches_change_nothing(toy_forest, monkeypatch):
    whole = approximate(toy_forest, 30_000, jobs=1).trie
    monkeypatch.setattr(approximation, "_COST_AT_ONCE", 1000)
    alone, together = (approximate(toy_forest, 30_000, jobs).trie for jobs in (1, 3))
    assert all(map(np.array_equal, alone, together))
    assert np.array_equal(whole.words, alone.words)
    assert np.allclose(whole.logprobs, alone.logprobs, atol=1e-4)


def short_distribution(forest, history):
    size, rows = len(forest.vocabulary), forest.vocabulary.ids(history)[None]
    node = np.zeros(1, np.int32)
    for word in rows.T:
        node = forest.ngram.advance(node, word)[1][0]
    return ShortHistories(forest).probabilities(node, rows, np.zeros(size, int), np.arange(size))


@pytest.mark.parametrize("history", [["adj1"], ["detsg1", "adj2"]])
def test_a_short_history_has_a_distribution(forest, history):
    assert short_distribution(forest, history).sum() == pytest.approx(1, abs=1e-5)


def test_a_history_from_the_start_of_a_sentence_is_exact(forest):
    expected = np.exp(forest.distribution(state_after(forest, ["detpl1"])))
    assert np.allclose(short_distribution(forest, ["<s>", "detpl1"]), expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["forest", "classic"])
def test_a_tiny_text_with_empty_orders_and_unused_words(kind, tmp_path):
    (tmp_path / "text").write_text("a\nb\na b\nb\n")
    (tmp_path / "words").write_text("a\nb\nc\nd\n")
    forest = rflm.train(
        tmp_path / "text", tmp_path / "model", kind, 6, vocab=tmp_path / "words", trees=2
    )
    rflm.export_arpa(forest, tmp_path / "arpa")
    assert_every_history_sums_to_one(rflm.load_model(tmp_path / "arpa"))


def test_kenlm_and_kaldi_accept_it(toy, toy_forest, tmp_path, shell, peer):
    peer("query", "build_binary", "arpa2fst")
    measured = rflm.export_arpa(toy_forest, tmp_path / "arpa", heldout=toy.test)
    compiled = shell("build_binary trie arpa binary && arpa2fst arpa G.fst", tmp_path)
    assert "WARNING" not in compiled.stderr
    report = shell(f"grep . '{toy.test}' | query -v summary binary", tmp_path).stdout
    assert math.isclose(float(report.splitlines()[0].split()[-1]), measured["arpa"], rel_tol=1e-4)


def test_the_loss_stays_out_of_a_piped_file(toy, toy_forest, shell):
    result = shell("rflm export-arpa forest - --queries 3000 --heldout test.txt --json", toy.folder)
    assert result.stdout.endswith("\\end\\\n")
    assert json.loads(result.stderr.splitlines()[-1]).keys() == {"forest", "arpa", "kneser_ney"}


def test_bad_arguments_are_refused_before_the_work(toy, toy_forest, tmp_path, monkeypatch):
    monkeypatch.delattr(approximation, "approximate")
    (tmp_path / "empty").touch()
    for out, options, message in [
        (tmp_path / "arpa", {"queries": -1}, "--queries"),
        (tmp_path / "arpa", {"heldout": tmp_path / "empty"}, "no sentences"),
        (toy.test, {"heldout": toy.test}, "would overwrite"),
        (tmp_path, {}, "name a file"),
    ]:
        with pytest.raises(rflm.InputError, match=message):
            rflm.export_arpa(toy_forest, out, **options)
