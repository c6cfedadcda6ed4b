"""Decode directories, word tables, and not losing anyone's files."""

import gzip
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rescore import InputError, convert, read_word_table
from rescore.formats.symbols import find_word_table
from tests.rescore.lattices import TABLE, TABLE_TEXT, all_paths, as_text, random_lattices, read_all


def make_decode(folder, sizes):
    folder.mkdir(parents=True)
    (folder / "num_jobs").write_text(f"{len(sizes)}\n")
    for job, size in enumerate(sizes, 1):
        lattices = {f"{job}-{key}": rows for key, rows in random_lattices(job, size).items()}
        text = as_text(lattices) if size else ""
        (folder / f"lat.{job}.gz").write_bytes(gzip.compress(text.encode()))
    return folder


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_directory_keeps_its_jobs_and_replaces_only_lattices():
    make_decode(Path("in"), [2, 0, 3])
    make_decode(Path("out"), [1] * 11)
    Path("out/notes").write_text("mine")
    convert("in", "out", to="kaldi")
    assert sorted(contents(Path("out"))) == [
        "lat.1.gz",
        "lat.2.gz",
        "lat.3.gz",
        "notes",
        "num_jobs",
    ]
    assert all_paths(read_all("out")) == all_paths(read_all("in"))
    assert read_all("out/lat.3.gz").ids == ["3-utt0", "3-utt1", "3-utt2"]
    convert("in", "all.txt", to="kaldi-text")
    assert Path("all.txt").read_text().startswith("1-utt0 \n")


def test_jobs_are_counted_and_read_in_numerical_order():
    make_decode(Path("in"), [1] * 11)
    Path("in/num_jobs").unlink()
    assert read_all("in").ids == [f"{job}-utt0" for job in range(1, 12)]
    Path("in/num_jobs").write_text("12\r\n")
    with pytest.raises(InputError, match=r"lat\.12\.gz of 12 is missing"):
        read_all("in")


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("in", "in"),
        ("in", "link"),
        ("in", "ark:in/lat.2.gz"),
        ("ark:gunzip -c in/lat.1.gz|", "ark:in/lat.1.gz"),
        ("ark:gunzip -c in/lat.*.gz|", "in"),
        ("ark:in/lat.1.gz", "ark:|gzip -c >in/lat.1.gz"),
        ("scp:a.scp", "ark:a.ark"),
        ("ark:a.ark", "ark,scp:b.ark,a.ark"),
    ],
)
def test_input_is_never_overwritten(source, target):
    make_decode(Path("in"), [1, 1])
    Path("link").symlink_to("in")
    convert("in", "ark,scp:a.ark,a.scp", to="kaldi")
    before = contents(Path())
    with pytest.raises(InputError, match="would overwrite the input"):
        convert(source, target, to="kaldi")
    assert contents(Path()) == before


@pytest.mark.parametrize("target", ["out", "new", "ark,scp:a.ark,a.scp"])
def test_a_failure_leaves_what_was_there(target):
    make_decode(Path("in"), [2, 2])
    convert("in", "out", to="kaldi")
    convert("in", "ark,scp:a.ark,a.scp", to="kaldi")
    Path("in/lat.2.gz").write_bytes(Path("in/lat.2.gz").read_bytes()[:-20])
    before = contents(Path()), sorted(Path().rglob("*"))
    with pytest.raises(InputError, match=r"lat\.2\.gz: .*truncated"):
        convert("in", target, to="kaldi")
    assert (contents(Path()), sorted(Path().rglob("*"))) == before


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_during_writing_leaves_the_old_result(how):
    before = contents(make_decode(Path("out"), [1, 1]))
    command = [Path(sys.executable).with_name("rescore"), "convert", "-", "out", "--to", "kaldi"]
    with subprocess.Popen([*command, "--jobs", "1"], stdin=subprocess.PIPE) as process:
        # More than a batch, after which the input stalls.
        process.stdin.write(b"".join(b"u%d \n0 1 1\n1\n\n" % n + b" " * 200 for n in range(16000)))
        process.stdin.flush()
        while process.poll() is None and not list(Path("out").glob(".part-*/lat.1.gz")):
            time.sleep(0.01)
        process.send_signal(how)
        process.stdin.close()  # Python sees a signal that came between two reads only after them.
        assert process.wait(60) in (-how, 128 + how)
    after = contents(Path("out"))
    assert {name: data for name, data in after.items() if not name.startswith(".")} == before
    assert how == signal.SIGKILL or after == before


def test_a_directory_that_was_half_replaced_is_not_read(monkeypatch):
    make_decode(Path("in"), [1, 1])
    make_decode(Path("out"), [2, 2])
    rename = Path.replace

    def fail_at_second_job(self, target):
        if Path(target).name == "lat.2.gz":
            raise KeyboardInterrupt
        return rename(self, target)

    monkeypatch.setattr(Path, "replace", fail_at_second_job)
    with pytest.raises(KeyboardInterrupt):
        convert("in", "out", to="kaldi")
    with pytest.raises(InputError, match="was being replaced"):
        read_all("out")


@pytest.mark.parametrize("place", ["exp/decode", "exp/graph_tg", "exp"])
def test_the_word_table_is_found_by_the_lattices(place):
    make_decode(Path("exp/decode"), [1])
    with pytest.raises(InputError, match="--words"):
        find_word_table("exp/decode")
    Path(place).mkdir(exist_ok=True)
    Path(place, "words.txt").write_text(TABLE_TEXT)
    for source in ("exp/decode", "ark:exp/decode/lat.1.gz"):
        assert find_word_table(source).words == TABLE.words


def test_graphs_with_different_tables_are_not_chosen_between():
    make_decode(Path("decode"), [1])
    for graph, extra in (("graph_a", ""), ("graph_b", "Z 8\n")):
        Path(graph).mkdir()
        Path(graph, "words.txt").write_text(TABLE_TEXT + extra)
    with pytest.raises(InputError, match="differ: choose one with --words"):
        find_word_table("decode")


def test_a_word_table_as_people_save_it():
    text = "\ufeff<eps>\t0\r\n\r\n  a\u00a0b  3 \r\nc\vd 1"
    Path("words.gz").write_bytes(gzip.compress(text.encode()))
    assert read_word_table("words.gz").words == ["<eps>", "c\vd", "", "a\u00a0b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<eps> 0\n\nA\n", "line 3 is not a word and its id"),
        ("A 1\nB 1\n", "id 1 is both A and B"),
        ("A 99999999999\n", "past the limit"),
    ],
)
def test_bad_word_tables(text, message):
    Path("words").write_text(text)
    with pytest.raises(InputError, match=message):
        read_word_table("words")
