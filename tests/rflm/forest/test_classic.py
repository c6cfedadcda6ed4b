from collections import Counter, defaultdict

import numpy as np
import pytest

import rflm
from rflm.forest.classic import ClassicForest
from rflm.forest.classic_training import _judges
from rflm.forest.counts import by_leaf, discounted_mass, index_counts, node_statistics
from rflm.forest.events import histories_before, word_events
from rflm.forest.growing import grow_tree
from rflm.forest.pruning import prune
from rflm.forest.tree import FEATURE, LEAF, descend
from rflm.ngram.kneser_ney import estimate_kneser_ney
from rflm.text.vocabulary import START
from tests.rflm.forest.test_trees import subtree_ends
from tests.rflm.language import assert_normalised, assert_stepping_agrees


def train(toy, path, **options):
    options = {"kind": "classic", "heldout": toy.heldout, "trees": 3, **options}
    rflm.train(toy.train, path, **options)
    return rflm.load_model(path)


def smoothed(counts, word, discounts, lower):
    taken = {own: discounts[min(count, 3) - 1] for own, count in counts.items()}
    kept = counts[word] - taken.get(word, 0)
    return (kept + sum(taken.values()) * lower) / sum(counts.values())


@pytest.mark.parametrize("order", [2, 3, 6, 9])
@pytest.mark.parametrize(
    "options", [{}, {"fold_heldout": True, "sample": 0.5}, {"heldout": None, "trees": 1}]
)
def test_probabilities_sum_to_one(toy, tmp_path, order, options):
    model = train(toy, tmp_path / "model", order=order, **options)
    assert_normalised(model)
    assert_stepping_agrees(model, toy.test)


@pytest.mark.parametrize("options", [{}, {"fold_heldout": True}, {"sample": 0.4}])
def test_it_averages_smoothed_counts_of_the_whole_text(toy, tmp_path, options):
    model = train(toy, tmp_path / "model", order=3, **options)
    texts = [toy.train, toy.heldout] if "fold_heldout" in options else [toy.train]
    counted = rflm.Corpus.concatenate([rflm.read_corpus(own, model.vocabulary)[0] for own in texts])
    test, _ = rflm.read_corpus(toy.test, model.vocabulary)
    ngram = estimate_kneser_ney(counted, model.vocabulary, 3)
    by_order = np.exp(ngram.advance_by_order(ngram.states_before(test), test.tokens)[0])

    def leaves(tree, corpus):
        histories = histories_before(corpus.tokens, np.arange(len(corpus.tokens)), 2)
        reached = descend(tree.tree, histories)
        return np.where(
            (tree.nodes[reached, FEATURE] == LEAF) & (histories[0] != START), reached, -1
        )

    expected = np.zeros(len(test.tokens))
    for tree in model.trees:
        counts = defaultdict(Counter)
        for leaf, word in zip(leaves(tree, counted), counted.tokens, strict=True):
            counts[leaf][word] += 1
        for place, leaf in enumerate(leaves(tree, test)):
            _, lower, full = by_order[place]
            own = smoothed(counts[leaf], test.tokens[place], ngram.discounts[-1], lower)
            expected[place] += full if leaf < 0 else own
    assert np.exp(model.score(test)) == pytest.approx(expected / 3, rel=1e-4)


def test_a_question_stays_only_if_its_subtree_helps_on_heldout_text(toy):
    corpus, vocabulary = rflm.read_corpus(toy.train)
    ngram = estimate_kneser_ney(corpus, vocabulary, 3)
    judges = _judges(rflm.read_corpus(toy.heldout, vocabulary)[0], ngram)
    events = word_events(corpus.tokens, 2)
    tree, leaves, reached = grow_tree(events, 5, guides=judges.events)
    filed = by_leaf([(leaves, events.words, events.counts)])
    masses = discounted_mass(node_statistics(tree, filed), judges.discounts)
    pruned, homes = prune(tree, index_counts(tree, filed, len(vocabulary)), masses, judges, reached)

    as_leaf, as_grown, ends = {}, np.log(judges.full.astype(float)), subtree_ends(tree)
    for node, end in ends.items():
        inside = (node <= leaves) & (leaves < end)
        counts = Counter(np.repeat(events.words[inside], events.counts[inside]).tolist())
        arrived = np.flatnonzero((node <= reached) & (reached < end))
        words, lower = judges.events.words.tolist(), judges.lower.tolist()
        scores = np.log([smoothed(counts, words[i], judges.discounts, lower[i]) for i in arrived])
        as_leaf[node] = arrived, scores.sum()
        if tree.nodes[node, FEATURE] == LEAF:
            as_grown[arrived] = scores
    kept, node = [], 0
    while node < tree.size:
        arrived, own = as_leaf[node]
        helps = as_grown[arrived].sum() > own + 1e-6
        kept.append(tree.nodes[node, FEATURE] if helps else LEAF)
        node = node + 1 if helps else ends[node]
    assert 3 < len(kept) < tree.size
    assert pruned.nodes[:-1, FEATURE].tolist() == kept
    assert (descend(pruned, events.columns) == homes[leaves]).all()


def test_a_forest_beats_kneser_ney_although_none_of_its_trees_does(data, tmp_path):
    text, heldout, test = (data / "ptb" / f"{name}.txt.gz" for name in ("train", "valid", "test"))
    forest = rflm.train(text, tmp_path / "m", kind="classic", order=3, heldout=heldout, trees=6)
    singles = [ClassicForest(forest.ngram, [tree], {}) for tree in forest.trees]
    ours, baseline, *trees = (
        rflm.perplexity(own, test).perplexity for own in (forest, forest.ngram, *singles)
    )
    assert ours < 0.96 * baseline < baseline < min(trees)


def test_the_seed_decides_the_model_and_jobs_do_not(toy, tmp_path):
    for name, seed, jobs in (("one", 4, 1), ("three", 4, 3), ("other", 5, 1)):
        train(toy, tmp_path / name, seed=seed, jobs=jobs, sample=0.8)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()
    one, other = (rflm.score(tmp_path / name, toy.test).per_token for name in ("one", "other"))
    assert not np.allclose(one, other)


def test_the_unrandomised_tree_ignores_the_seed(toy, tmp_path):
    trees = [
        train(toy, tmp_path / "tree", trees=None, randomise=False, seed=seed) for seed in (1, 2)
    ]
    assert len(trees[0].trees) == 1
    assert np.array_equal(trees[0].trees[0].slots, trees[1].trees[0].slots)
