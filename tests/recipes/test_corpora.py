"""The recipes for real corpora, on the miniature data."""

import gzip

import rflm


def test_ptb(recipe, miniature):
    results = recipe("ptb", f"--data '{miniature}' --classic-trees 4")
    perplexity = {key[0]: value for key, value in results.items() if key[2] == "perplexity"}
    assert perplexity.keys() >= {"kn3", "kn4", "kn5", "tree3", "forest"}
    for order in (3, 4):
        baseline = perplexity[f"kn{order}-folded"]
        assert baseline != perplexity[f"kn{order}"]
        assert 0.8 < perplexity[f"classic{order}-folded"] / baseline < 1.2


def test_librispeech(recipe, miniature, tmp_path):
    results = recipe("librispeech", f"--data '{miniature}' --classic-trees 2")
    exp = tmp_path / "my exp"
    books = (
        gzip.decompress((miniature / "books/heldout.txt.gz").read_bytes()).decode().split("\n\n")
    )
    assert (exp / "fit.txt").read_text().split() == " ".join(books[:6]).split()
    assert (exp / "eval.txt").read_text().split() == " ".join(books[6:]).split()
    for system in ("kn4", "classic", "forest"):
        direct = rflm.perplexity(exp / "models" / system, exp / "eval.txt").perplexity
        assert abs(results[system, "heldout", "perplexity"] - direct) < 0.01
        assert 5 < results[system, "test", "wer"] < 30
    for system in ("classic", "forest"):
        assert 0 <= results[system, "test", "p_vs_kn4"] <= 1
