import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rescore
from rescore.scoring import bootstrap
from rescore.scoring.significance import binomial_p


@given(st.integers(0, 700), st.integers(0, 700))
def test_the_binomial_is_exact(heads, tails):
    ways = sum(math.comb(heads + tails, k) for k in range(min(heads, tails) + 1))
    exact = min(1, 2 * ways / 2 ** (heads + tails))
    assert binomial_p(heads, tails) == pytest.approx(exact, rel=1e-9, abs=0)


def system(wrong):
    """Utterances of `w`, with an `x` wherever `wrong` is set."""
    return {f"u{n}": " ".join(np.where(row, "x", "w")) for n, row in enumerate(wrong)}


def test_equally_good_systems_are_seldom_told_apart(monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 500)
    random = np.random.default_rng(1)
    ref = system(np.zeros((60, 8)))
    utt2spk = {key: str(n % 6) for n, key in enumerate(ref)}
    rejections = []
    for _ in range(400):
        a, b = (system(random.random((60, 8)) < 0.15) for _ in range(2))
        result = rescore.compare(ref, a, b, utt2spk=utt2spk)
        low, high = result.bootstrap.difference
        ps = (result.mapsswe.p, result.sign.p, result.mcnemar.p)
        rejections.append([p < 0.05 for p in ps] + [not low <= 0 <= high])
    rates = np.mean(rejections, axis=0)
    assert rates.max() < 0.075
    assert min(rates[0], rates[3]) > 0.02


@pytest.mark.parametrize("blocks", [1000, 40_000])
def test_the_interval_is_as_wide_as_theory_says(blocks):
    errors = np.random.default_rng(0).poisson(2, blocks)
    [(low, high)] = bootstrap.rate_intervals(errors[None], np.full(blocks, 100))
    assert (high - low) / 2 == pytest.approx(1.96 * errors.std() / blocks**0.5, rel=0.05)
    assert (high + low) / 2 == pytest.approx(errors.mean(), abs=(high - low) / 20)


def test_a_gain_on_one_speaker_is_not_said_to_hold_for_others():
    ref = system(np.zeros((400, 3)))
    a = system([[n < 100, 0, n % 7 == 0] for n in range(400)])
    b = system([[0, 0, n % 7 == 0] for n in range(400)])
    plain = rescore.compare(ref, a, b)
    assert (plain.bootstrap.resampled, plain.bootstrap.blocks) == ("utterances", 400)
    assert plain.bootstrap.difference[0] > 0
    assert plain.verdict.startswith("B has a lower WER than A")
    result = rescore.compare(ref, a, b, utt2spk={f"u{n}": str(n // 100) for n in range(400)})
    assert (result.bootstrap.resampled, result.bootstrap.blocks) == ("speakers", 4)
    assert result.verdict.endswith("may not hold for other speakers.")


@pytest.mark.parametrize(("utterances", "words"), [(3, "could be chance"), (100, "unlikely")])
def test_one_error_more_in_every_segment(utterances, words):
    ref = system(np.zeros((utterances, 3)))
    assert words in rescore.compare(ref, system([[0, 1, 0]] * utterances), ref).verdict


def test_identical_systems_on_one_utterance():
    result = rescore.compare({"u": "a b"}, {"u": "a"}, {"u": "a"}, utt2spk={"u": "s"})
    assert result.mapsswe.p == result.sign.p == result.mcnemar.p == 1
    assert result.verdict == "A and B have the same WER, 50.00%."
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["bootstrap"]["a"] is None


def test_the_order_of_lines_changes_nothing():
    ref, a, b = (system(np.random.default_rng(n).random((50, 9)) < n / 9) for n in range(3))
    backwards = dict(reversed(ref.items()))
    assert rescore.compare(backwards, a, b).to_dict() == rescore.compare(ref, a, b).to_dict()


def test_bad_input():
    ref = {"u": "a", "v": "b"}
    with pytest.raises(rescore.InputError, match="no single speaker for v"):
        rescore.compare(ref, ref, ref, utt2spk={"u": "s"})
    with pytest.raises(rescore.InputError, match="every reference is empty"):
        rescore.compare({"u": ""}, ref, ref)
