"""However a text repeats itself or is cut into lines, no sentence is lost and none misleads."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rflm
from rflm.text import splitting
from rflm.text.vocabulary import END

VOCABULARY = rflm.Vocabulary.from_words(f"w{number}" for number in range(500))


def novel(count, seed, length=10):
    words = np.random.default_rng(seed).integers(500, size=(count, length))
    return [" ".join(f"w{number}" for number in row) for row in words]


def encoded(lines):
    return rflm.encode_sentences(lines, VOCABULARY)


def sentences(corpus):
    return Counter(map(tuple, np.split(corpus.tokens, corpus.sentence_starts[1:])[:-1]))


def repeated_share(texts):
    judged, grown = sentences(texts.heldout), sentences(texts.grown)
    return sum(count for own, count in judged.items() if own in grown) / judged.total()


lines = st.lists(st.sampled_from(["w1", "w2 w3", *novel(30, 0), *novel(2, 1, 300)]), min_size=1)


@given(lines, lines)
def test_every_sentence_is_counted_once_in_the_end(first, second):
    first, second = ["w4", *first, "w5"], [*second, *novel(400, 2)]
    aside = splitting.set_aside(encoded(first), "text")
    assert sentences(aside.counted) == sentences(encoded(first))
    assert len(aside.grown.tokens) and len(aside.heldout.tokens)
    for fold in (True, False):
        texts = splitting.with_heldout(encoded(first), encoded(second), fold, "text")
        assert sentences(texts.counted) == sentences(encoded(first + second * fold))


@pytest.mark.parametrize("copies", [2, 3, 5, 7, 40])
def test_copies_of_a_text_do_not_judge_each_other(copies, caplog):
    texts = splitting.set_aside(encoded(novel(600, 0) * copies), "text")
    assert repeated_share(texts) <= splitting.MOST_REPEATED
    assert max(sentences(texts.heldout).values()) == 1
    assert repeated_share(texts) == 0 or "repeats other sentences" in caplog.text


def test_ordinary_repetition_is_left_alone(caplog):
    text = [line for own in novel(600, 0) for line in (own, "w1")]
    texts = splitting.set_aside(encoded(text), "text")
    assert len(texts.withheld.tokens) == 0 and not caplog.text
    assert len(texts.heldout.tokens) == pytest.approx(0.08 * len(texts.counted.tokens), rel=0.1)


def test_heldout_text_that_is_mostly_training_text_is_thinned(caplog):
    train = novel(1000, 0)
    texts = splitting.with_heldout(encoded(train), encoded(train[:85] + novel(15, 1)), False, "h")
    assert repeated_share(texts) == pytest.approx(splitting.MOST_REPEATED, abs=0.03)
    assert "h: 85% of it is also in the training text" in caplog.text


def test_most_of_the_text_is_always_grown_on():
    title_then_all = splitting.set_aside(encoded(["w1 w2", *novel(1, 0, 9000)]), "text")
    mostly_heldout = splitting.with_heldout(
        encoded(novel(20, 0)), encoded(novel(980, 1)), True, "h"
    )
    for texts in (title_then_all, mostly_heldout):
        assert len(texts.grown.tokens) > 0.7 * len(texts.counted.tokens)
    with pytest.raises(rflm.InputError, match="one sentence a line"):
        splitting.set_aside(encoded(novel(3, 0, 3000)), "text")


@pytest.mark.parametrize(("count", "length"), [(1, 9000), (3, 3000), (900, 10)])
def test_a_part_has_about_the_size_asked_for(count, length):
    part = splitting.at_most(encoded(novel(count, 0, length)), 1000)
    assert 500 <= len(part.tokens) <= 2000 and part.tokens[-1] == END
