"""Ordinary mistakes with decode directories lose nothing and give no wrong result."""

import gzip
from pathlib import Path

import pytest

import rescore
import rflm
from rescore import InputError
from tests.rescore.lattices import (
    TABLE_TEXT,
    WORDS,
    RandomArpa,
    all_paths,
    as_text,
    assert_same_paths,
    read_all,
    sausage,
)


@pytest.fixture(autouse=True)
def first_pass(tmp_path, monkeypatch):
    """The decode directory `in`, of two jobs, whose graph costs are those of `old` alone."""
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text(TABLE_TEXT)
    for seed, name in enumerate(("old", "new", "third"), 1):
        RandomArpa(seed).write(Path(name))
    Path("in").mkdir()
    for job in (1, 2):
        Path("bare").write_text(as_text({f"u{job}{n}": sausage(4, seed=n) for n in range(10)}))
        rescore.apply("bare", f"in/lat.{job}.gz", lm="old", exact=True)
    Path("in/num_jobs").write_text("2\n")


def apply(source, out, **options):
    given = {"lm": "new", "old_lm": "old", "words": "words.txt", "exact": True}
    rescore.apply(source, out, **given | {"old_lm_route": "backoff"} | options)
    return all_paths(read_all(out))


def test_an_archive_that_would_be_left_out_is_an_error():
    Path("in/num_jobs").write_text("1\n")
    with pytest.raises(InputError, match=r"has lat\.2\.gz, but num_jobs is 1"):
        read_all("in")
    Path("in/num_jobs").write_text("2\n")
    Path("in/lat.2.gz").write_bytes(b"")
    with pytest.raises(InputError, match=r"lat\.2\.gz has no bytes"):
        read_all("in")


@pytest.mark.parametrize("earlier", [{}, {"lm": None}])
def test_the_old_lm_is_not_taken_out_twice(earlier):
    apply("in", "once", **earlier)
    apply("in", "once.ark", **earlier)
    rescore.convert("once", "copy", to="kaldi")
    for source in ("once", "copy"):
        with pytest.raises(InputError, match="already"):
            apply(source, "twice", lm="third", old_lm_route="cheapest")
    with pytest.raises(InputError, match="seem to have been rescored"):
        apply("once.ark", "twice", lm="third")


def test_a_note_about_other_lattices_is_ignored_and_a_damaged_one_is_named():
    apply("in", "out", lm=None)
    Path("in/rescored.json").write_bytes(Path("out/rescored.json").read_bytes())
    assert len(apply("in", "out")) == 20
    Path("out/rescored.json").write_text("[]")
    with pytest.raises(InputError, match=r"rescored\.json: is damaged"):
        apply("out", "again")


def test_rescoring_again_takes_out_the_cost_of_unknown_words_too():
    Path("text").write_text(f"{WORDS[1]} {WORDS[2]}\n{WORDS[2]} {WORDS[3]}\n")
    rflm.train("text", "few", kind="kn", order=2)
    once = apply("in", "once", lm="few", unk_cost=7)
    assert once != apply("in", "free", lm="few", unk_cost=0)
    for key, paths in apply("once", "twice", lm="few", old_lm="few", unk_cost=7).items():
        assert_same_paths(paths, once[key])


@pytest.mark.parametrize(
    "command",
    [
        "rescore apply 'ark:gunzip -c in/lat.{1,2}.gz |' in",
        "D=in rescore apply 'ark:gunzip -c ${D}/lat.1.gz |' in",
        "rescore apply - in/lat.1.gz < in/lat.1.gz",
    ],
)
def test_input_is_found_however_the_shell_names_it(command, shell):
    result = shell(f"{command} --lm new --old-lm old --words words.txt", ok=False)
    assert "would overwrite the input" in result.stderr


def test_a_refused_job_does_not_start_the_command_that_it_writes_to():
    Path("earlier").write_text("kept")
    with pytest.raises(InputError, match="--old-lm"):
        apply("in", "ark:| cat > earlier", old_lm=None)
    assert Path("earlier").read_text() == "kept"


def test_taking_out_an_lm_prunes_nothing():
    with pytest.raises(InputError, match="more than 10 arcs"):
        apply("in", "out", lm=None, exact=False, max_arcs=10)


@pytest.mark.parametrize("weight", ["1,-", "1,i", "1,2e", ",1", "1,in"])
def test_a_cut_weight_is_an_error(weight):
    Path("bad").write_text(f"a \n0 1 1 {weight}\n1\n\n")
    with pytest.raises(InputError, match="bad"):
        read_all("bad")


def test_a_compressed_index():
    rescore.convert("in", "ark,scp:a.ark,a.scp", to="kaldi")
    Path("a.scp.gz").write_bytes(gzip.compress(Path("a.scp").read_bytes()))
    assert all_paths(read_all("a.scp.gz")) == all_paths(read_all("in"))


def test_small_lattices_keep_the_paths_that_other_weights_choose(data):
    folder = data / "kaldi-decodes" / "mandarin"
    words, lm = folder / "words.txt", folder / "lm.arpa"
    rescore.apply(folder / "decode", "out", lm=lm, old_lm=lm, words=words)
    before, after = (
        rescore.tune(source, folder / "text", words=words).score.errors
        for source in (folder / "decode", "out")
    )
    assert after < 1.01 * before
