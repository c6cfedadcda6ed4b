import numpy as np
import pytest

import rflm


class Coin(rflm.WordModel):
    """A user's own model: `a` has 1/2, `</s>` 3/8 and `<unk>` 1/8, whatever came before."""

    vocabulary = rflm.Vocabulary.from_words(["a"])

    def start(self, contexts):
        return np.zeros((len(contexts), 1), np.int32)

    def advance(self, states, words):
        return np.log(np.array([1 / 8, 0, 3 / 8, 1 / 2])[words]), states


def test_perplexity_with_and_without_unknown_words():
    result = rflm.perplexity(Coin(), ["a zebra <unk>", "a"])
    assert (result.sentences, result.tokens, result.oovs) == (2, 6, 1)
    known = (1 / 2) ** 2 * (3 / 8) ** 2 / 8
    assert result.perplexity == pytest.approx((known / 8) ** (-1 / 6))
    assert result.perplexity_without_oovs == pytest.approx(known ** (-1 / 5))


def test_scores_by_token_and_by_sentence():
    scores = rflm.score(Coin(), ["a zebra", ""])
    assert [np.exp(sentence).round(6).tolist() for sentence in scores] == [
        [1 / 2, 1 / 8, 3 / 8],
        [3 / 8],
    ]
    assert b"".join(scores.as_text()) == b"-3.753418\n-0.980829\n"
    assert b"".join(scores.as_text(True)) == b"-0.693147\t-2.079442\t-0.980829\n-0.980829\n"


def test_no_sentences_have_no_scores_and_no_perplexity():
    assert list(rflm.score(Coin(), []).as_text()) == []
    with pytest.raises(rflm.InputError, match="no sentences"):
        rflm.perplexity(Coin(), [])


def test_the_wrong_letter_case_is_pointed_out(caplog):
    assert rflm.perplexity(Coin(), ["A A A"]).oovs == 3
    assert "letter case" in caplog.text
