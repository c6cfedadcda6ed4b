import gc

import numpy as np
import pytest

import rflm
from rflm.adaptive import cache
from rflm.forest import window
from rflm.forest.events import histories_before
from tests.rflm.language import documents, state_after, write_text


def test_components_are_relative_frequencies_in_the_documents_earlier_sentences(
    toy_forest, tmp_path, monkeypatch
):
    monkeypatch.setattr(window, "BATCH", 97)
    model = toy_forest.with_cache()
    corpus, _ = rflm.read_corpus(write_text(tmp_path / "text", 2, 4, 70), model.vocabulary)
    tokens = corpus.tokens
    histories = histories_before(tokens, np.arange(len(tokens)), 2)
    found = np.vstack(
        [own.probabilities for own in model.map_queries(model.cache.evidence, corpus)]
    )
    fallback = np.exp(model.ngram.score(corpus))
    for place, word in enumerate(tokens):
        begin = max(start for start in corpus.document_starts if start <= place)
        end = max(start for start in corpus.sentence_starts if start <= place)
        expected = []
        for length, spans in enumerate(cache.SPANS):
            for span in spans:
                seen = slice(max(begin, end - span), end)
                alike = (histories[:length, seen] == histories[:length, place, None]).all(axis=0)
                following = tokens[seen][alike]
                expected.append(np.mean(following == word) if alike.any() else fallback[place])
        assert found[place] == pytest.approx(expected, rel=1e-5)


def test_a_context_acts_as_the_earlier_sentences_do(toy_forest):
    model = toy_forest.with_cache()
    texts = documents(3, 5)
    contexts = [rflm.encode_sentences(own[:-1], model.vocabulary) for own in texts]
    # States of separate calls, and states with no context, may share a batch.
    states = np.vstack((model.start(contexts[:2]), model.start([None, contexts[2]])))
    words = model.vocabulary.ids(["detsg1"] * 4)
    states = model.advance(states, words)[1]
    nouns = [own[0].split()[-3:] for own in (*texts[:2], texts[0], texts[2])]
    nouns = [next(word for word in own if word.startswith("noun")) for own in nouns]
    found = model.advance(states, model.vocabulary.ids(nouns))[0]
    earlier = [texts[0][:-1], texts[1][:-1], [], texts[2][:-1]]
    for logprob, before, noun in zip(found, earlier, nouns, strict=True):
        expected = rflm.score(model, [*before, f"detsg1 {noun}"])[len(before)][1]
        assert logprob == pytest.approx(expected, abs=1e-4)
    assert found[0] > found[2]


def test_an_index_is_made_once_and_lasts_as_long_as_its_contexts(toy_forest):
    model = toy_forest.with_cache()
    context = rflm.encode_sentences(documents(1, 5)[0], model.vocabulary)
    state = state_after(model, ["detsg1"], context)
    assert (model.start([context, context]) == model.start([context])).all()
    gc.collect()
    assert np.isfinite(model.finish(state[None])).all()
    del context
    gc.collect()
    with pytest.raises(ValueError, match="context is gone"):
        model.finish(state[None])
