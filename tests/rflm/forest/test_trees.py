"""Growing, routing and counting, against brute force."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rflm.forest import exchange
from rflm.forest.classes import word_classes
from rflm.forest.counts import by_leaf, index_counts, leaf_statistics, node_statistics
from rflm.forest.events import Events, count_distinct, split_sample, word_events
from rflm.forest.growing import grow_tree
from rflm.forest.tree import FEATURE, LEAF, RIGHT, TOKENS, descend
from rflm.text.vocabulary import END, START


def random_events(seed, size, features=3, values=6, words=5):
    random = np.random.default_rng(seed)
    columns = random.integers(values, size=(features, size), dtype=np.int32)
    following = ((columns[0] + random.integers(3, size=size)) % words).astype(np.int32)
    order = np.argsort(following, kind="stable")
    return count_distinct(columns.take(order, axis=1), following[order])


def subtree_ends(tree):
    ends = {0: tree.size}
    for node in np.flatnonzero(tree.nodes[:-1, FEATURE] != LEAF):
        right = tree.nodes[node, RIGHT]
        ends[node + 1], ends[right] = right, ends[node]
    return ends


def likelihood(events, inside):
    counts = np.bincount(events.words[inside], events.counts[inside])
    return sum(count * math.log(count / counts.sum()) for count in counts if count)


cases = st.builds(random_events, st.integers(0, 999), st.integers(1, 300), st.integers(1, 4))


@given(st.lists(st.integers(2, 5), min_size=1, max_size=60), st.integers(1, 5))
def test_events_are_the_ngrams_within_sentences(tokens, length):
    expected, history = Counter(), [START] * length
    for token in tokens:
        expected[(*history, token)] += 1
        history = [START] * length if token == END else [token, *history[:-1]]
    events = word_events(np.array(tokens, np.int32), length)
    rows = map(tuple, np.vstack((events.columns, events.words)).T.tolist())
    assert sorted(zip(rows, events.counts.tolist(), strict=True)) == sorted(expected.items())
    assert (np.diff(events.words) >= 0).all()


@settings(max_examples=60)
@given(cases, st.integers(0, 99))
def test_every_split_is_a_question_that_raises_the_likelihood(events, seed):
    tree, leaves, _ = grow_tree(events, seed)
    assert (descend(tree, events.columns) == leaves).all()
    for node, end in subtree_ends(tree).items():
        inside = (node <= leaves) & (leaves < end)
        assert tree.nodes[node, TOKENS] == events.counts[inside].sum() > 0
        if (feature := tree.nodes[node, FEATURE]) != LEAF:
            left = inside & (leaves < tree.nodes[node, RIGHT])
            right = inside & ~left
            assert not set(events.columns[feature, left]) & set(events.columns[feature, right])
            assert likelihood(events, left) + likelihood(events, right) > likelihood(events, inside)


@pytest.mark.parametrize("seed", range(12))
def test_no_single_move_improves_the_first_split_by_much(seed):
    events = random_events(seed, 2000, features=1, values=30, words=20)
    tree, leaves, _ = grow_tree(events, seed)
    left = leaves < tree.nodes[0, RIGHT]

    def gain(side):
        return (
            likelihood(events, side) + likelihood(events, ~side) - likelihood(events, left | True)
        )

    best_move = max(gain(left ^ (events.columns[0] == value)) for value in range(30))
    assert best_move < (1 + exchange.SETTLED) * gain(left)


def test_the_plain_tree_asks_about_the_feature_that_matters_and_random_trees_vary():
    events = random_events(0, 3000)
    assert grow_tree(events, 0).tree.nodes[0, FEATURE] == 0
    assert {grow_tree(events, seed).tree.nodes[0, FEATURE] for seed in range(1, 40)} == {0, 1, 2}
    one_feature = random_events(0, 500, features=1, values=50)
    assert len({grow_tree(one_feature, seed).leaves.tobytes() for seed in range(1, 6)}) == 5


def test_a_tree_with_more_questions_than_first_allowed_for_is_whole():
    events = random_events(0, 20_000, features=8, values=5000, words=3000)
    tree, leaves, _ = grow_tree(events, 1)
    assert len(tree.slots) > 8 * len(events.words) + 10_004
    assert (descend(tree, events.columns) == leaves).all()


def test_small_nodes_and_nodes_without_guides_are_not_split():
    events, guides = random_events(0, 2000, values=30), random_events(1, 20, values=32)
    tree = grow_tree(events, 1, smallest_split=50).tree
    assert tree.nodes[tree.nodes[:, FEATURE] != LEAF, TOKENS].min() >= 50
    tree, _, reached = grow_tree(events, 1, guides=guides)
    assert (descend(tree, guides.columns) == reached).all()
    for node, end in subtree_ends(tree).items():
        assert tree.nodes[node, FEATURE] == LEAF or ((node <= reached) & (reached < end)).any()


def test_unseen_values_stop_or_go_on_by_the_childrens_sizes():
    events = Events(*(np.array(own, np.int32) for own in ([[0, 1]], [0, 1], [90, 10])))
    tree, leaves, _ = grow_tree(events, 1)
    unseen = np.arange(2, 4002, dtype=np.int32)[None]
    assert (descend(tree, unseen) == 0).all()
    reached = descend(tree, unseen, 7)
    assert np.mean(reached == leaves[0]) == pytest.approx(0.9, abs=0.02)
    assert (descend(tree, unseen[:, ::-1], 7) == reached[::-1]).all()


@settings(max_examples=60)
@given(cases, st.integers(0, 99))
def test_node_statistics_count_words_seen_once_twice_and_more(events, seed):
    tree, leaves, _ = grow_tree(events, seed)
    filed = by_leaf([(leaves, events.words, events.counts)])
    statistics = node_statistics(tree, filed)
    assert (leaf_statistics(tree, filed)[leaves] == statistics[leaves]).all()
    for node, end in subtree_ends(tree).items():
        inside = (node <= leaves) & (leaves < end)
        counts = np.bincount(events.words[inside], events.counts[inside])
        assert list(statistics[node]) == [counts.sum(), *((counts >= k).sum() for k in (1, 2, 3))]


def test_the_index_holds_every_token_under_its_word_and_leaf():
    events = random_events(0, 3000, values=400, words=300)
    tree, leaves, _ = grow_tree(events, 1)
    low, directory = index_counts(tree, by_leaf([(leaves, events.words, events.counts)]), 300)
    high = np.repeat(np.arange(len(directory) - 1), np.diff(directory))
    assert high.max() > 2
    expected = np.sort(np.repeat(events.words * tree.size + leaves, events.counts))
    assert ((high << 16) + low == expected).all()


def test_a_sample_and_its_rest_share_no_event():
    events = random_events(0, 1000, values=50)
    own, rest = split_sample(events, 0.3, np.random.default_rng(0))
    assert len(own.words) == math.ceil(0.3 * len(events.words))
    rows = [np.vstack((part.columns, part.words)).T.tolist() for part in (own, rest, events)]
    assert sorted(rows[0] + rows[1]) == sorted(rows[2])


def test_no_word_would_be_better_in_another_class():
    random = np.random.default_rng(0)
    kinds = [(3, 4, 5), (6, 7, 8), (9, 10, 11), (END,)]
    tokens = np.array([random.choice(kinds[k]) for _ in range(200) for k in (0, 1, 1, 2, 3)])
    classes = word_classes(word_events(tokens.astype(np.int32), 1), 13, 4)

    def class_likelihood(classes):
        own = classes[tokens].tolist()
        pairs, singles = Counter(zip(np.roll(own, 1).tolist(), own, strict=True)), Counter(own)
        return sum(n * math.log(n / singles[c] / singles[d]) for (c, d), n in pairs.items())

    for word in range(2, 12):
        for other in range(4):
            moved = np.where(np.arange(13) == word, other, classes)
            assert class_likelihood(moved) <= class_likelihood(classes) + 1e-9
    assert [len(set(classes[list(kind)])) for kind in kinds] == [1, 1, 1, 1]
    assert classes[12] == 4
