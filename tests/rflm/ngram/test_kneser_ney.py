import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rflm
from rflm.ngram.kneser_ney import estimate_kneser_ney, modified_discounts
from rflm.ngram.trie import allocate_trie
from rflm.text.vocabulary import END, START
from tests.rflm.ngram.reference import (
    PREDICTED,
    VOCABULARY,
    KneserNey,
    estimate,
    histories,
    state_after,
    texts,
)

orders = st.integers(1, 7)


@given(texts, orders, histories)
def test_every_history_gets_the_definition_and_sums_to_one(sentences, order, history):
    model, reference = estimate(sentences, order), KneserNey(sentences, order)
    for words in (history, sentences[0], sentences[0][:1], []):
        found = np.exp(model.distribution(state_after(model, words)[0]))
        expected = [reference.probability(("<s>", *words), word) for word in PREDICTED]
        assert found[VOCABULARY.ids(PREDICTED)] == pytest.approx(expected, rel=1e-4)
        assert found[START] == 0
        assert found.sum() == pytest.approx(1, abs=1e-5)


@given(texts, orders, histories, st.sampled_from(PREDICTED))
def test_each_order_and_its_history_statistics(sentences, order, history, word):
    model, reference = estimate(sentences, order), KneserNey(sentences, order)
    state, words = state_after(model, history), VOCABULARY.ids([word])
    full = ("<s>", *history)
    suffixes = [full[max(len(full) - length, 0) :] for length in range(order)]
    logprobs, following = model.advance_by_order(state, words)
    expected = [math.log(reference.probability(suffix, word)) for suffix in suffixes]
    assert logprobs[0] == pytest.approx(expected, abs=1e-4)
    assert (logprobs[0, -1], following) == tuple(model.advance(state, words))
    weights, successors = model.history_statistics(state)
    for length, suffix in enumerate(suffixes[1:], 1):
        counts = [reference.counts[(*suffix, other)] for other in PREDICTED]
        counts = [count for count in counts if count and len(suffix) == length]
        spare = sum(reference.discounts(length + 1)[min(count, 3)] for count in counts)
        assert successors[0, length - 1] == len(counts)
        weight = spare / sum(counts) if counts else 1
        assert math.exp(weights[0, length - 1]) == pytest.approx(weight, rel=1e-4)


@given(texts, orders, histories)
def test_a_state_is_the_longest_suffix_that_has_a_successor(sentences, order, history):
    model = estimate(sentences, order)
    stored = [()] + [tuple(row) for k in range(1, order + 1) for row in model.ngrams(k).tolist()]
    assert set(stored[1 + len(VOCABULARY) :]) == {
        tuple(VOCABULARY.ids(ngram)) for ngram in KneserNey(sentences, order).counts if ngram[1:]
    }
    full = tuple(VOCABULARY.ids(["<s>", *history]))
    with_successor = {ngram[:-1] for ngram in stored}
    longest = next(full[cut:] for cut in range(len(full) + 1) if full[cut:] in with_successor)
    assert stored[state_after(model, history)[0, 0]] == longest


@pytest.fixture(scope="module")
def long_text():
    """Enough for several stretches of lanes and several runs of histories."""
    random = np.random.default_rng(0)
    sentences = [random.zipf(1.3, random.integers(40)) % 3000 for _ in range(6000)]
    vocabulary = rflm.Vocabulary.from_words(map(str, range(3000)))
    return rflm.encode_sentences([list(map(str, s)) for s in sentences], vocabulary), vocabulary


@pytest.mark.parametrize("order", [1, 2, 4, 9])
def test_scoring_in_lanes_equals_stepping(long_text, order):
    corpus, vocabulary = long_text
    seen = corpus.select(np.arange(corpus.sentence_count) % 2 == 0)
    model = estimate_kneser_ney(seen, vocabulary, order)
    stepped = rflm.WordModel.score(model, corpus)
    assert np.array_equal(model.score(corpus, jobs=3), stepped)
    assert np.array_equal(model.advance(model.states_before(corpus), corpus.tokens)[0], stepped)


def test_the_model_is_the_same_for_any_number_of_jobs(long_text, tmp_path):
    for jobs in (1, 3):
        rflm.save_model(estimate_kneser_ney(*long_text, 4, jobs), tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_discounts_and_their_fallback():
    assert modified_discounts([100, 50, 20, 10]) == pytest.approx([0.5, 1.4, 2.0])
    for unusable in ([0, 5, 5, 5], [9, 0, 1, 1], [100, 1, 50, 1], [0, 0, 0, 0]):
        assert modified_discounts(unusable).tolist() == [0.5, 1, 1.5]


def test_a_tiny_text_falls_back_with_a_warning(caplog):
    model = estimate(["a b", "a c", "b", "c a b"], 5)
    assert "too few rare n-grams" in caplog.text
    assert model.discounts.shape == (5, 3)
    assert model.discounts[4].tolist() == [0.5, 1, 1.5]


def test_ids_and_sizes_out_of_range_are_refused():
    model = estimate(["a b"], 3)
    start = model.start([None])
    for state, word in ((start, -1), (start, len(VOCABULARY)), (start + 1000, END)):
        with pytest.raises(ValueError, match="not one of this model's"):
            model.advance(state, np.array([word], np.int32))
    with pytest.raises(rflm.InputError, match="give 1 to 100"):
        estimate(["a b"], 101)
    with pytest.raises(rflm.InputError, match="the limit is"):
        allocate_trie([2**30, 2**30])


@pytest.mark.parametrize(("order", "expected"), [(3, 148.28), (4, 142.72), (5, 141.19)])
def test_penn_treebank_perplexity_equals_srilm(data, order, expected):
    model = estimate_kneser_ney(*rflm.read_corpus(data / "ptb/train.txt.gz"), order)
    result = rflm.perplexity(model, data / "ptb/test.txt.gz")
    assert result.perplexity == pytest.approx(expected, abs=0.01)
    assert (result.tokens, result.oovs) == (82430, 0)
