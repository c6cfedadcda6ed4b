"""Our estimates and ARPA files against KenLM and Kaldi."""

import math

import numpy as np
import pytest

import rflm


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A training text, a test text with unknown words, and our 4-gram as ARPA."""
    folder, random = tmp_path_factory.mktemp("peers"), np.random.default_rng(1)
    for name, size in (("train", 4000), ("test", 200)):
        sentences = (random.zipf(1.4, random.integers(1, 15)) % 5000 for _ in range(size))
        (folder / name).write_text("".join(f"w{' w'.join(map(str, s))}\n" for s in sentences))
    rflm.export_arpa(rflm.train(folder / "train", folder / "kn", "kn", 4), folder / "ours.arpa")
    return folder


def test_the_estimate_equals_lmplz(folder, peer, shell):
    peer("lmplz")
    shell("lmplz -o 4 -S 50M -T . < train > kenlm.arpa", folder)
    ours, theirs = rflm.load_model(folder / "kn"), rflm.load_model(folder / "kenlm.arpa")
    assert ours.vocabulary.words == theirs.vocabulary.words
    assert np.array_equal(ours.ngrams(4), theirs.ngrams(4))
    np.testing.assert_allclose(ours.trie.logprobs, theirs.trie.logprobs, atol=1e-4)
    np.testing.assert_allclose(ours.trie.backoffs, theirs.trie.backoffs, atol=1e-4)


def test_kenlm_reads_our_arpa_and_scores_as_we_do(folder, peer, shell):
    peer("build_binary", "query")
    output = shell("build_binary ours.arpa ours.bin >&2; query ours.bin < test", folder).stdout
    lines = [line.split("\t") for line in output.splitlines()]
    theirs = [float(word.split()[2]) for line in lines[:200] for word in line[:-1]]
    ours = rflm.score(folder / "kn", folder / "test").per_token
    np.testing.assert_allclose(ours / math.log(10), theirs, atol=1e-4)
    totals = {line[0]: float(line[1]) for line in lines[200:]}
    result = rflm.perplexity(folder / "kn", folder / "test")
    assert (result.tokens, result.oovs) == (totals["Tokens:"], totals["OOVs:"])
    assert result.oovs > 0
    assert result.perplexity == pytest.approx(totals["Perplexity including OOVs:"], 1e-5)
    excluding = totals["Perplexity excluding OOVs:"]
    assert result.perplexity_without_oovs == pytest.approx(excluding, 1e-5)


def test_arpa2fst_takes_every_ngram(folder, peer, shell):
    peer("arpa2fst")
    log = shell("arpa2fst ours.arpa G.fst", folder).stderr
    assert "WARNING" not in log
    assert "Reading \\4-grams: section" in log
