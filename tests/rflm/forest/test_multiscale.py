from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import rflm
from rflm.forest import multiscale_training
from rflm.forest.events import histories_before
from rflm.forest.grove import DISCOUNTS, SIZES, feature_columns, routing_seed
from rflm.forest.plan import plan_forest
from rflm.forest.tree import TOKENS, descend
from tests.rflm.forest.test_trees import subtree_ends
from tests.rflm.language import (
    assert_normalised,
    assert_stepping_agrees,
    documents,
    odd_states,
    write_text,
)


def perplexity(model, text, **options):
    return rflm.perplexity(model, text, **options).perplexity


def test_every_component_sums_to_one_and_no_sign_sees_the_word(toy_forest):
    model = toy_forest.with_cache()
    context = rflm.encode_sentences(documents(1, 9)[0], model.vocabulary)
    words = np.arange(len(model.vocabulary), dtype=np.int32)
    for state in odd_states(model, context):
        probabilities, signs = model.evidence(model.queries(np.tile(state, (len(words), 1)), words))
        assert probabilities.shape[1] == len(model.components)
        assert probabilities.sum(axis=0, dtype=float) == pytest.approx(1, abs=1e-5)
        assert np.array_equal(model.evidence(model.queries(state[None], words[5:6])).signs, signs)
    for own in (model, model.baseline):
        assert_normalised(own, context)
        assert_normalised(own)


def test_stepping_and_scoring_agree(toy, toy_forest):
    assert_normalised(toy_forest)
    assert_stepping_agrees(toy_forest, toy.test)


def test_later_words_change_no_score(toy_forest):
    sentences = documents(1, 7)[0]
    changed = [*sentences[:-1], sentences[-1].split()[0] + " noun1 noun1 noun1"]
    first, second = (rflm.score(toy_forest, own, cache=True) for own in (sentences, changed))
    shared = first.sentence_starts[-2] + 1
    assert first.per_token[:shared] == pytest.approx(second.per_token[:shared], abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"fold_heldout": True}, {"most_grown": 1500}])
def test_groves_average_the_counts_at_each_size(toy, tmp_path, monkeypatch, options):
    options = dict(options)
    monkeypatch.setattr(multiscale_training, "MOST_EVENTS_GROWN", options.pop("most_grown", 10**9))
    model = rflm.train(
        toy.train, tmp_path / "m", heldout=toy.heldout, trees=6, effort=0.1, **options
    )
    texts = [toy.train, toy.heldout] if options else [toy.train]
    tokens = np.concatenate([rflm.read_corpus(own, model.vocabulary)[0].tokens for own in texts])
    ngrams = np.vstack((histories_before(tokens, np.arange(len(tokens)), 3), tokens))
    words = np.arange(len(model.vocabulary), dtype=np.int32)
    # Below the top order an n-gram counts once for each word seen beside it.
    counted = {
        "trees on -1 -2 -3": ngrams,
        "trees on -1 -2": np.unique(ngrams, axis=1),
        "trees on -2 -3": np.unique(ngrams, axis=1),
        "trees on -1": np.unique(ngrams[[0, 1, 3]], axis=1),
    }
    assert {grove.name for grove in model.groves} == set(counted)
    for grove in model.groves:
        events = counted[grove.name]
        columns = feature_columns(grove.features, model.classes, events)
        for state in odd_states(model)[2:7]:
            queries = model.queries(np.tile(state, (len(words), 1)), words)
            asked = feature_columns(grove.features, model.classes, queries.histories)
            expected = np.zeros((2, len(SIZES), len(words)))
            for number, tree in enumerate(grove.trees):
                leaves = descend(tree.tree, columns, routing_seed(number))
                (leaf,) = descend(tree.tree, asked, routing_seed(number))
                ends = subtree_ends(tree.tree)
                path = [node for node, end in ends.items() if node <= leaf < end]
                for scale, size in enumerate(SIZES):
                    node = max([0, *(own for own in path if tree.nodes[own, TOKENS] >= size)])
                    counts = Counter(events[-1, (node <= leaves) & (leaves < ends[node])].tolist())
                    for word, count in counts.items():
                        kept = count - DISCOUNTS[min(count, 3) - 1]
                        expected[:, scale, word] += kept / counts.total(), 1 / len(counts)
            expected = (expected / expected.sum(axis=2, keepdims=True)).reshape(-1, len(words))
            assert np.allclose(grove.evidence(queries).probabilities.T, expected, atol=1e-6)


def test_it_beats_kneser_ney_and_the_cache_helps_both(toy, toy_forest):
    plain, cached = perplexity(toy_forest, toy.test), perplexity(toy_forest, toy.test, cache=True)
    baseline = perplexity(toy_forest.baseline, toy.test)
    assert plain < 0.9 * baseline
    assert cached < 0.95 * plain
    assert cached < perplexity(toy_forest.with_cache().baseline, toy.test) < 0.9 * baseline


def test_the_seed_decides_the_model_and_jobs_do_not(toy, tmp_path):
    for name, seed, jobs in (("one", 4, 1), ("three", 4, 3), ("other", 5, 2)):
        trained = rflm.train(toy.train, tmp_path / name, seed=seed, jobs=jobs, effort=0.2)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()
    one, other = (rflm.score(tmp_path / name, toy.test).per_token for name in ("one", "other"))
    assert not np.allclose(one, other)
    assert np.array_equal(rflm.score(trained, toy.test).per_token, other)


def test_text_that_was_set_aside_is_counted_in_the_end(toy, tmp_path):
    whole = rflm.train(toy.train, tmp_path / "kn", kind="kn")
    for kind in ("forest", "classic"):
        model = rflm.train(toy.train, tmp_path / kind, kind=kind, trees=1)
        assert perplexity(model.baseline, toy.test) == perplexity(whole, toy.test)


@pytest.mark.parametrize("order", [2, 3, 7, 16])
def test_any_order(toy, tmp_path, order):
    assert_normalised(rflm.train(toy.train, tmp_path / "m", order=order, trees=6, effort=0.1))


@pytest.mark.parametrize("kind", ["forest", "classic"])
@pytest.mark.parametrize(
    "text", ["a\nb\n", "a a a\na a a\n", "a b c\n<s> </s>\n", "a b\nc\n\nd e\n"]
)
def test_a_tiny_text_gives_a_sound_model(tmp_path, kind, text):
    (tmp_path / "text").write_text(text)
    assert_normalised(rflm.train(tmp_path / "text", tmp_path / "m", kind=kind, trees=4))


@pytest.mark.parametrize("sentences", [10, 60, 400])
def test_too_little_text_for_a_gate_does_no_harm(toy, tmp_path, sentences):
    text = write_text(tmp_path / "text", 1 + sentences // 40, 1, min(sentences, 40))
    model = rflm.train(text, tmp_path / "m", trees=4)
    ours, baseline = (rflm.perplexity(own, toy.test) for own in (model, model.baseline))
    assert ours.perplexity_without_oovs < 1.02 * baseline.perplexity_without_oovs


def test_a_vocabulary_much_larger_than_the_text(toy, toy_forest, tmp_path):
    words = [*toy_forest.vocabulary.words, *(f"extra{number}" for number in range(30_000))]
    (tmp_path / "words").write_text("\n".join(words))
    model = rflm.train(toy.train, tmp_path / "m", vocab=tmp_path / "words", trees=3)
    assert_normalised(model)
    assert perplexity(model, toy.test) < perplexity(model.baseline, toy.test)


@pytest.mark.parametrize("kind", ["forest", "classic"])
def test_texts_that_cannot_give_a_forest_are_named(toy, tmp_path, kind):
    part = tmp_path / "part"
    part.write_text("".join(toy.train.read_text().splitlines(True)[::-3]))
    for heldout in (toy.train, part):
        with pytest.raises(rflm.InputError, match="100% of it is also in the training text"):
            rflm.train(toy.train, tmp_path / "m", kind=kind, heldout=heldout)
    for text, cause in (("a b c\n", "too few lines"), ("<s> </s>\n" * 3, "too few words")):
        part.write_text(text)
        with pytest.raises(rflm.InputError, match=cause):
            rflm.train(part, tmp_path / "m", kind=kind)
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--order 1",
        "--order 17",
        "--trees 0",
        "--seed -1",
        "--effort 0",
        "--effort nan",
        "--sample 0.5",
        "--kind classic --sample 2",
        "--kind classic --effort 2",
        "--kind classic --no-randomise --trees 5",
    ],
)
def test_unusable_settings_are_refused(toy, shell, tmp_path, options):
    result = shell(f"rflm train {toy.train} m {options}", tmp_path, ok=False)
    assert result.stderr.startswith("rflm: error: ") and result.stderr.count("\n") == 1


def test_effort_scales_trees_and_training():
    low, high = (plan_forest(10**6, 10**4, 4, effort, None) for effort in (0.5, 2))
    assert sum(own.trees for own in high.groves) == 4 * sum(own.trees for own in low.groves)
    assert high.network.steps == pytest.approx(4 * low.network.steps, abs=2)


def test_adapting_changes_only_the_gates_and_helps_in_the_new_domain(
    toy, toy_forest, shell, tmp_path
):
    for name, seed in (("fit", 5), ("test", 6)):
        backwards = [" ".join(own.split()[::-1]) for own in documents(1, seed, 800)[0]]
        (tmp_path / name).write_text("\n".join(backwards))
    shell(f"rflm adapt {toy.folder}/forest fit adapted", tmp_path)
    adapted = rflm.load_model(tmp_path / "adapted")
    assert perplexity(adapted, tmp_path / "test") < 0.8 * perplexity(toy_forest, tmp_path / "test")
    before, after = toy_forest.arrays(), adapted.arrays()
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {name.split("/")[0] for name in changed} == {"gates"}
    assert_normalised(adapted)
    rflm.adapt(toy_forest, tmp_path / "fit", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "adapted").read_bytes()
    assert np.array_equal(toy_forest.gate.output, before["gates/plain/output"])


def test_adapting_refuses_what_would_do_harm(toy, toy_forest, tmp_path):
    forest, out = toy.folder / "forest", tmp_path / "out"
    rflm.train(toy.train, tmp_path / "kn", kind="kn")
    for arguments, cause in (
        ((forest, toy.train, out), "also in the training text"),
        ((forest, toy.test, tmp_path / "out.arpa.xz"), "ARPA cannot"),
        ((toy_forest.baseline, toy.test, out), "no gate"),
        ((forest, write_text(tmp_path / "short", 1, 8), out), "too few"),
        ((forest, toy.test, forest), "would overwrite"),
        ((tmp_path / "kn", toy.test, out), "no gate"),
    ):
        with pytest.raises(rflm.InputError, match=cause):
            rflm.adapt(*arguments)
    with pytest.raises(rflm.InputError, match="--cache needs"):
        rflm.perplexity(tmp_path / "kn", toy.test, cache=True)


def test_opening_does_not_wait_for_numba(toy, toy_forest, shell):
    code = f"import rflm, sys; rflm.load_model('{toy.folder}/forest'); print(*sys.modules)"
    assert "numba" not in shell(f'python -c "{code}"').stdout.split()


def test_opening_and_scoring_load_no_training_code_and_no_torch(toy, toy_forest, shell):
    code = f"import rflm, sys; rflm.score('{toy.folder}/forest', ['noun1']); print(*sys.modules)"
    loaded = set(shell(f'python -c "{code}"').stdout.split())
    assert "rflm.forest.multiscale" in loaded
    assert not loaded & {"torch", "rflm.forest.growing"}


@pytest.mark.parametrize(
    ("kind", "cache", "logprob"),
    [("classic", False, -87.8811), ("forest", False, -88.3161), ("forest", True, -81.3916)],
)
def test_forests_in_the_first_format_score_as_they_did(kind, cache, logprob):
    """The files are never written again: users have such files."""
    sentences = [
        "detsg1 adj2 noun3 verbsg1 adv1",
        "detpl2 adj1 adj7 noun3 verbpl2",
        "noun3 adj1 zebra adv2 detsg1 adj2 noun3 adj1 verbsg2 adv2 adv2",
    ]
    scores = rflm.score(Path(__file__).with_name(f"version1.{kind}"), sentences, cache=cache)
    assert scores.per_token.sum() == pytest.approx(logprob, abs=1e-3)
