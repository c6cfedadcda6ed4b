"""The scoring scripts write what Kaldi's write."""

import re
import shutil

import pytest

import rescore

ONE_SETTING = {"min_lmwt": 10, "max_lmwt": 10, "word_ins_penalty": "0"}


@pytest.mark.parametrize(
    ("corpus", "lowest", "speaker"), [("indonesian", 10, r"\w+-\d+"), ("mandarin", 7, r"S\d{3}")]
)
def test_real_decodes_are_reproduced(data, tmp_path, corpus, lowest, speaker):
    source = data / "kaldi-decodes" / corpus
    shutil.copyfile(source / "decode" / "lat.1.gz", tmp_path / "lat.1.gz")
    shutil.copyfile(source / "text", tmp_path / "text")
    ids = [line.split()[0] for line in (source / "text").read_text().splitlines()]
    (tmp_path / "utt2spk").write_text("".join(f"{k} {re.search(speaker, k)[0]}\n" for k in ids))
    rescore.score_grid(tmp_path, source, tmp_path, min_lmwt=lowest, max_lmwt=lowest + 10)

    def both(name):
        return [(folder / name).read_text() for folder in (tmp_path, source / "decode")]

    names = [file.name for file in (source / "decode").glob("wer_*")]
    assert len(names) == 33
    for name in names:
        ours, theirs = both(name)
        assert ours.splitlines()[1:] == theirs.splitlines()[1:], name
    ours, theirs = (re.sub(r"\S*/", "", text) for text in both("scoring_kaldi/best_wer"))
    assert ours == theirs
    for name in ("lmwt", "wip", "per_utt", "per_spk", "ops"):
        ours, theirs = both(f"scoring_kaldi/wer_details/{name}")
        for own, other in zip(ours.split("\n"), theirs.split("\n"), strict=True):
            assert own == other, name
    ours, theirs = (
        [float(number) for number in re.findall(r"\d+\.\d+", text)]
        for text in both("scoring_kaldi/wer_details/wer_bootci")
    )
    assert ours == pytest.approx(theirs, abs=0.05)


def test_options_config_filters_and_launcher(recipe, shell):
    (recipe / "score.conf").write_text("min_lmwt=9 # a comment\nmax_lmwt=30\ncmd=queue.pl\n")
    for name, script in (("output", "sed 's/$/ extra/'"), ("ref", "sed 's/$/ EXTRA/'")):
        (recipe / "local" / f"wer_{name}_filter").write_text(script + "\n")
    out = "my $decode"
    result = shell(
        f"chmod +x local/wer_*; mv decode '{out}'; local/score.sh --max_lmwt 10 "
        f"--config score.conf --word-ins-penalty -0.50,1 --iter final data lang '{out}'",
        recipe,
    )
    names = {file.name for file in (recipe / out).glob("wer_*")}
    assert names == {"wer_9_-0.50", "wer_9_1", "wer_10_-0.50", "wer_10_1"}
    scoring = recipe / out / "scoring_kaldi"
    assert result.stdout == (scoring / "best_wer").read_text()
    assert (scoring / "test_filt.txt").read_text().endswith(" EXTRA\n")
    best = rescore.decode(
        recipe / out, words=recipe / "lang/words.txt", lm_weight=9, word_penalty=-0.5
    )
    lines = (scoring / "penalty_-0.50" / "9.txt").read_text().splitlines()
    assert lines == [f"{key} {text}  extra" for key, text in best.items()]
    assert "score_wer.log" in (recipe / "launched").read_text()


def test_characters_agree_with_compute_wer(recipe, shell, peer):
    peer("compute-wer")
    rescore.score_grid(recipe / "data", recipe / "lang", recipe / "decode", **ONE_SETTING)
    shell(
        "rm decode/lat.1.gz; local/score_kaldi_cer.sh --stage 2 --min-lmwt 10 --max-lmwt 10 "
        "--word-ins-penalty 0 data lang decode",
        recipe,
    )
    scoring = recipe / "decode" / "scoring_kaldi"
    theirs = shell("compute-wer ark:test_filt.chars.txt ark:penalty_0/10.chars.txt", scoring).stdout
    assert (recipe / "decode" / "cer_10_0").read_text().endswith(theirs)
    whole = rescore.score(recipe / "data/text", scoring / "penalty_0/10.txt", unit="char")
    assert f"[ {whole.errors} / {whole.ref_length}," in (scoring / "best_cer").read_text()
    assert (scoring / "cer_details" / "cer_bootci").is_file()


def test_missing_lattice_counts_as_deleted_and_old_details_go(recipe, shell):
    with (recipe / "data" / "text").open("a") as text:
        text.write("lost a bb\n")
    (recipe / "data" / "utt2spk").unlink()
    folders = [recipe / name for name in ("data", "lang", "decode")]
    result = shell("local/score.sh --word-ins-penalty 0 data lang decode", recipe)
    assert "counted as deleted: lost" in result.stderr
    per_utt = recipe / "decode/scoring_kaldi/wer_details/per_utt"
    assert per_utt.read_text().endswith("lost op    D    D \nlost #csid 0 0 0 2\n")
    assert "1 not present" in (recipe / "decode" / "wer_10_0").read_text()
    rescore.score_grid(*folders, **ONE_SETTING, stats=False)
    assert not per_utt.exists()


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("local/score.sh --decode-mbr true", "--decode-mbr true is not supported"),
        ("local/score.sh --min-lmwt 20", "rising range"),
        ("local/score.sh --word-ins-penalty 0,x", "give numbers"),
        ("local/score.sh --stage 1", "--stage 0 first"),
        ("local/score.sh --cmd absent.pl", "not on the path"),
        ("f=local/wer_ref_filter; echo false > $f; chmod +x $f; local/score.sh", "status 1"),
    ],
)
def test_refusals(recipe, shell, start, cause):
    assert cause in shell(f"{start} data lang decode", recipe, ok=False).stderr
    assert not list((recipe / "decode").glob("wer_*"))
