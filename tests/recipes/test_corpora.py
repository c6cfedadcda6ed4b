"""The recipes for real corpora, on the miniature data."""

import gzip

import rflm


def test_ptb(recipe, miniature, tmp_path):
    results = recipe("ptb", f"--data '{miniature}' --classic-trees 4")
    perplexity = {
        key[0]: value for key, value in results.items() if key[1:] == ("test", "perplexity")
    }
    assert perplexity.keys() >= {"kn3", "kn4", "kn5", "tree3", "forest", "forest-effort0.25"}
    for order in (3, 4):
        baseline = perplexity[f"kn{order}-folded"]
        assert baseline != perplexity[f"kn{order}"]
        assert 0.8 < perplexity[f"classic{order}-folded"] / baseline < 1.2
    assert perplexity["forest"] < perplexity["forest-arpa"] < perplexity["kn4"]
    # The analyses reach some of the programs' figures by another route.
    for analysis, system in {
        "classic3-folded/trees=4": "classic3-folded",
        "classic3-folded/trees=4/weights=equal": "classic3-folded",
        "classic/trees=4/order=4": "classic4-folded",
        "ablation/the_default_forest": "forest",
        "ablation/with_--cache": "forest-cache",
        "ablation/Kneser-Ney": "kn4",
    }.items():
        assert abs(perplexity[analysis] - perplexity[system]) < 0.01
    assert perplexity["classic3-folded/trees=4/weights=bound"] <= perplexity["classic3-folded"]
    assert perplexity["forest"] < perplexity["ablation/Kneser-Ney_orders_and_gate"]
    by_size = [value for system, value in perplexity.items() if system.startswith("kn/tokens=")]
    assert len(by_size) == 4 and by_size == sorted(by_size, reverse=True)
    shares = [value for key, value in results.items() if key[2] == "percent_of_tokens"]
    assert abs(sum(shares) - 100) < 0.01
    never, always = (results["classic3-folded", f"test/seen={n}", "perplexity"] for n in (0, 4))
    assert never > 10 * always
    plots = {path.stem for path in (tmp_path / "my exp" / "plots").glob("*.png")}
    assert plots == {"trees", "seeds", "weights", "seen", "order", "size", "ablation"}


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
    assert 0 <= results["forest+cache", "test", "p_vs_kneser-ney+cache"] <= 1
