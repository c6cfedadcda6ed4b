"""The benchmarks run, and the two sides agree. No time is judged here."""

import pytest


@pytest.fixture
def data_with_grammar(shell, peer, miniature, tmp_path):
    peer("arpa2fst", "lmplz")
    shell(
        f"""
        cp -r '{miniature}' data
        cd data/librispeech/lang
        gzip -dc G.arpa.gz | arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt - G.fst
        """,
        cwd=tmp_path,
    )


def test_benchmarks(recipe, data_with_grammar):
    results = recipe("benchmarks", "--data data --runs 1 --copies 2 --added-trees 1")

    for peer, jobs in {
        "kenlm": ["train-4gram", "queries"],
        "kaldi": ["exact", "pruned", "pruned-long", "tune", "one-lattice"],
    }.items():
        for job in jobs:
            ratio = results[peer, job, "cpu_seconds"] / results["ours", job, "cpu_seconds"]
            assert results[f"{peer}/ours", job, "cpu_ratio"] == pytest.approx(ratio, abs=0.001)

    def ours_over(peer, job, metric):
        return results["ours", job, metric] / results[peer, job, metric]

    assert ours_over("kenlm", "queries", "perplexity") == pytest.approx(1, abs=1e-4)
    assert ours_over("kaldi", "exact", "wer") == 1
    assert ours_over("kaldi", "tune", "wer") <= 1
    assert results["ours", "exact", "largest_cost_gap"] < 0.01
    assert results["ours", "old-lm-removed", "largest_graph_cost"] < 0.01
    assert results["ours", "pruned", "oracle_wer"] < results["ours", "pruned", "wer"]
    growth = results["kaldi", "pruned-long", "size_mb"] / results["kaldi", "pruned", "size_mb"]
    assert growth == pytest.approx(2, rel=0.2)
    assert {("forest", "rescoring", "wer"), ("forest-wide", "rescoring", "wer")} <= results.keys()
