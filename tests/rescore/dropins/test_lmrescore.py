"""The rescoring script gives what `rescore apply` gives, a job at a time."""

import gzip
import shutil

import pytest

import rescore
from rescore.formats.provenance import read_provenance
from tests.conftest import ROOT

SCRIPT = "local/lmrescore_rflm.sh"


@pytest.mark.parametrize("cmd", ["", "--cmd queue.pl"])
def test_jobs_equal_one_apply(recipe, shell, monkeypatch, cmd):
    monkeypatch.chdir(recipe)
    shutil.copy(ROOT / "recipes/demo/data/test/lat.1.gz", "decode/lat.2.gz")
    (recipe / "decode/lat.3.gz").write_bytes(gzip.compress(b""))
    (recipe / "decode/num_jobs").write_text("3\n")
    shell("cut -d ' ' -f 2- data/text > train.txt")
    shell("rflm train train.txt kn --kind kn --order 2")
    scoring = "--scoring-opts '--min-lmwt 17'"
    shell(f"{SCRIPT} {cmd} {scoring} --exact true lang kn data decode out")
    rescore.apply(
        "decode", "whole", lm="kn", old_lm="lang/G.fst", words="lang/words.txt", exact=True
    )
    for job in (1, 2, 3):
        shell(f"cmp <(gzip -dc out/lat.{job}.gz) <(gzip -dc whole/lat.{job}.gz)")
    assert read_provenance("out").lm == "kn"
    assert read_provenance("out") == read_provenance("whole")
    assert (recipe / "out/num_jobs").read_text() == "3\n"
    assert "wrote" in (recipe / "out/log/rescorelm.2.log").read_text()
    assert "out/wer_17_" in (recipe / "out/scoring_kaldi/best_wer").read_text()
    assert not list((recipe / "out").glob(".part*"))
    if cmd:
        rescoring, scoring = (recipe / "launched").read_text().splitlines()
        assert rescoring.startswith("JOB=1:2 out/log/rescorelm.JOB.log ")
        assert "score-grid" in scoring


def test_nothing_is_scored_twice(recipe, shell):
    start = f"{SCRIPT} --skip-scoring true lang lang/G.arpa.gz data"
    shell(f"{start} decode once", recipe)
    assert not (recipe / "once" / "scoring_kaldi").exists()
    result = shell(f"{start} once twice", recipe, ok=False)
    assert "error: once: they have been rescored with lang/G.arpa.gz" in result.stderr
    assert [file.name for file in (recipe / "twice").iterdir()] == ["log"]


def test_lang_directory_means_its_carpa_exactly(recipe, shell):
    shell("cp -r lang big; cp lang/G.arpa.gz big/G.carpa", recipe)
    shell(f"{SCRIPT} --skip-scoring true lang big data decode out", recipe)
    assert read_provenance(recipe / "out").lm == "big/G.carpa"
    assert "--exact" in (recipe / "out/log/rescorelm.1.log").read_text()


@pytest.mark.parametrize(
    ("before", "arguments", "cause"),
    [
        ("cp -r lang big; echo new 999999 >> big/words.txt", "big data decode out", "differ"),
        ("true", "lang data decode out", "has no G.carpa"),
        ("true", "lang/G.fst data decode ./decode", "would overwrite the input"),
        ("true", "lang/G.fst data decode JOBS", "JOB would be replaced"),
        ("rm local/score.sh", "lang/G.fst data decode out", "--skip-scoring true"),
    ],
)
def test_refusals(recipe, shell, before, arguments, cause):
    assert cause in shell(f"{before}; {SCRIPT} lang {arguments}", recipe, ok=False).stderr
    assert not (recipe / "out").exists()


def test_new_lattices_keep_no_old_scores_and_odd_ones_are_named(recipe, shell):
    arguments = "lang lang/G.arpa.gz data decode out"
    shell(f"{SCRIPT} --scoring-opts '--min-lmwt 17' {arguments}; touch out/notes", recipe)
    assert list((recipe / "out").glob("wer_17_*"))
    (recipe / "decode/lat.2.gz").write_bytes(gzip.compress(b"hollow\n\n"))
    (recipe / "decode/num_jobs").write_text("2\n")
    (recipe / "conf").write_bytes(b"\xef\xbb\xbfskip_scoring=true\r\n\r\n")
    result = shell(f"{SCRIPT} --config conf {arguments}", recipe)
    assert "decode/lat.2.gz: utterance hollow: the lattice is empty" in result.stderr
    left = {file.name for file in (recipe / "out").rglob("*") if file.is_file()}
    assert "notes" in left
    assert not left & {"wer_17_0.0", "best_wer", "17.txt", "per_utt"}
