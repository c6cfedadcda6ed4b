"""Reading and writing Kaldi's archives."""

import gzip
import random
import re
import struct
from pathlib import Path

import numpy as np
import pytest

import rescore
from rescore import InputError, read_lattices, write_lattices
from rescore.formats.kaldi_arcs import ArcList
from rescore.formats.kaldi_entries import EntryReader
from rescore.lattice.batch import GRAPH
from tests.rescore.lattices import (
    all_paths,
    as_text,
    batch_of,
    paths_of_rows,
    random_lattices,
    read_all,
    sausage,
)

LATTICES = random_lattices(0) | {"empty": [], "ünïcode": random_lattices(1)["utt0"]}
PATHS = {key: paths_of_rows(rows) for key, rows in LATTICES.items()}


@pytest.fixture
def batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return batch_of(LATTICES, tmp_path)


def as_binary(lattices, arc_type):
    """An independent writer. A plain Lattice keeps an arc's first frame only."""
    costs = "<dd" if "8" in arc_type else "<ff"
    compact = arc_type.startswith("compact")

    def weight(graph, acoustic, frames):
        run = struct.pack(f"<i{len(frames)}i", len(frames), *frames)
        return struct.pack(costs, graph, acoustic) + run * compact

    data = b""
    for key, rows in lattices.items():
        states = 1 + max((max(row[0], row[1] or 0) for row in rows), default=-1)
        data += key.encode() + struct.pack("<cii6s", b" ", 2125659606, 6, b"vector")
        data += struct.pack("<i", len(arc_type)) + arc_type.encode()
        data += struct.pack("<iiQqqq", 2, 0, 3, rows[0][0] if rows else -1, states, 0)
        for state in range(states):
            finals = [row[3:] for row in rows if row[:2] == (state, None)]
            arcs = [row for row in rows if row[0] == state and row[1] is not None]
            data += weight(*(finals or [(np.inf, np.inf, ())])[0]) + struct.pack("<q", len(arcs))
            for _, target, word, *rest in arcs:
                data += struct.pack("<ii", word if compact else (*rest[2], 0)[0], word)
                data += weight(*rest) + struct.pack("<i", target)
    return data


@pytest.mark.parametrize("kind", ["compactlattice44", "compactlattice84", "lattice4", "lattice8"])
def test_every_binary_type(kind, tmp_path):
    lattices = {
        key: [(*r[:5], r[5] if "compact" in kind else r[5][: r[1] is not None]) for r in rows]
        for key, rows in LATTICES.items()
    }
    (tmp_path / "in").write_bytes(as_binary(lattices, kind))
    assert all_paths(read_all(tmp_path / "in")) == {
        k: paths_of_rows(v) for k, v in lattices.items()
    }


def test_every_form_of_text_line(tmp_path):
    (tmp_path / "in").write_text(
        "plain \n7 2000000000 5 1 1.5,2e1\n2000000000 3 0 2\n3 .5,-1E-0\n7 Infinity,Infinity\n\n"
        "compact\n0 1 3\n1 2 0 +1,2,\n2 9,9,\n2 0,0,4_5\n1\n"
    )
    assert all_paths(read_all(tmp_path / "in")) == {
        "plain": [((1, 2), (5,), 2.0, 19.0)],
        "compact": [((3,), (), 0, 0), ((3,), (4, 5), 1, 2)],
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace(" \n", "\n").replace("\t", "  ").encode(),
        lambda text: ("\n" + text.replace("\n\n", "\n \n\n")).encode(),
        lambda text: text[:-1].replace("empty \n\n", "").encode() + b"\nempty\n\n",
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_text_as_people_save_it(save, tmp_path):
    (tmp_path / "in").write_bytes(save(as_text(LATTICES)))
    assert all_paths(read_all(tmp_path / "in")) == PATHS


def test_text_and_binary_mixed_across_windows_and_batches(tmp_path):
    lattices = random_lattices(2, count=60)
    with (tmp_path / "in").open("wb") as stream:
        for number, entry in enumerate(lattices.items()):
            one = dict([entry])
            stream.write(
                as_text(one).encode() if number % 2 else as_binary(one, "compactlattice44")
            )
    expected = {key: paths_of_rows(rows) for key, rows in lattices.items()}
    batches = list(read_lattices(tmp_path / "in", batch_arcs=100))
    assert len(batches) > 5
    assert {key: paths for b in batches for key, paths in all_paths(b).items()} == expected
    with (tmp_path / "in").open("rb") as stream:
        reader, arcs = EntryReader(stream, "in", chunk=7), ArcList(keep_frames=True)
        while key := reader.next_key():
            reader.read_lattice(key, arcs)
    assert all_paths(arcs.take_batch()) == expected


@pytest.mark.parametrize(
    ("target", "source"),
    [
        ("ark:out", "ark,s,cs:out"),
        ("ark,t:out", "out"),
        ("out.gz", "ark:out.gz"),
        ("ark,t:out.gz", "ark:gunzip -c out.gz |"),
        ("ark:| gzip -c >out", "ark:cat out|"),
        ("ark,scp:out,out.scp", "scp:out.scp"),
        ("ark,t,scp:out,out.scp", "scp:sort -r out.scp |"),
        ("out/", "out"),
    ],
)
def test_there_and_back(target, source, batch):
    assert write_lattices([batch.part(0, 4), batch.part(4, 99)], target) == len(LATTICES)
    assert all_paths(read_all(source)) == PATHS


def test_text_keeps_every_bit_of_a_cost(tmp_path):
    batch = batch_of({"long": sausage(1000)}, tmp_path)
    rng = np.random.default_rng(0)
    costs = rng.standard_normal(4001) * 10.0 ** rng.integers(-40, 38, 4001)
    costs[:6] = 0, 1, 10, 1e6, 0.1, 123456792
    batch = batch.with_costs({GRAPH: costs})
    write_lattices([batch], f"ark,t:{tmp_path}/out")
    assert np.array_equal(read_all(tmp_path / "out").costs[GRAPH], batch.costs[GRAPH])


def test_kaldi_and_we_read_each_other(batch, peer, shell):
    peer("lattice-copy")
    for form in ("ark", "ark,t"):
        write_lattices([batch], f"{form},scp:ours,ours.scp")
        for options in ("", "--write-compact=false"):
            shell(f"lattice-copy {options} scp:ours.scp {form},scp:theirs,theirs.scp")
            assert all_paths(read_all("scp:theirs.scp")) == PATHS


def test_standard_streams(batch, shell):
    shell("rescore convert ark:- ark:- --to kaldi <lattices.txt | gzip >binary.gz")
    assert gzip.decompress(Path("binary.gz").read_bytes()).startswith(b"utt0 \xd6")
    shell("cat binary.gz | rescore convert - - --to kaldi-text >out")
    assert all_paths(read_all("out")) == PATHS


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_a_truncated_archive_is_an_error(form, batch, tmp_path):
    write_lattices([batch.part(0, 1)], f"{form}:whole")
    whole = (tmp_path / "whole").read_bytes()
    for size in range(len(whole) - 1):  # The end of the file may stand for a text's blank line.
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"^cut: .*(truncated|no lattices)"):
            read_all("cut")
    (tmp_path / "cut").write_bytes(gzip.compress(whole)[:-5])
    with pytest.raises(InputError, match="truncated"):
        read_all("cut")


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_damage_gives_an_error_or_sound_lattices(form, batch, tmp_path):
    write_lattices([batch.part(0, 2)], f"{form}:whole")
    rng, errors = random.Random(0), 0
    for _ in range(300):
        data = bytearray((tmp_path / "whole").read_bytes())
        data[rng.randrange(len(data))] = rng.choice(b"\0\xff\x7f\n 0,_e-")
        (tmp_path / "damaged").write_bytes(data)
        try:
            all_paths(read_all("damaged"))
        except InputError as error:
            assert "\n" not in str(error)
            errors += 1
    assert errors > 30


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"u\n0 1 HELLO 1,2,\n1\n\n", "utterance u: its line 1, .*sym2int.pl"),
        (b"u\n0 1 1 1,2,\n1 BadNumber,0,\n\n", "utterance u: its line 2"),
        (b"u\n0 1 1 -Infinity,2,\n1\n\n", "utterance u: its line 1"),
        (b"u\n0 1 1\n1\n\nu\n0\n\n", "utterance u is repeated"),
        (b"u \0BFM ", "not a lattice"),
        (b"u THE REFERENCE\n", "not a lattice"),
        (as_binary({"u": [(0, None, 0, np.nan, 0, ())]}, "lattice4"), "utterance u: a cost is NaN"),
        (as_binary({"u": []}, "standard"), "'standard' arcs is not a lattice"),
    ],
)
def test_bad_archives(content, message, tmp_path):
    (tmp_path / "in").write_bytes(content)
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path))}/in: .*{message}"):
        read_all(tmp_path / "in")


def test_a_cyclic_lattice_is_named_and_written_whole(tmp_path, caplog):
    loop = "loop \n0\t1\t1\t1,2,7\n1\t0\t2\t3,4,\n1\t1\t3\t0.5,0,\n1\t0,0,\n\n"
    (tmp_path / "in").write_text(loop + "dead-loop\n0 1 1\n0 2 2\n2 2 2\n1\n\n")
    rescore.convert(tmp_path / "in", tmp_path / "out", to="kaldi-text")
    assert (tmp_path / "out").read_text().startswith(loop)
    assert "utterance loop: the lattice has a cycle" in caplog.text
    assert "dead-loop" not in caplog.text
    assert all_paths(read_all(tmp_path / "in"))["loop"] == [((1,), (7,), 1, 2)]


def test_pipes_that_fail(batch):
    for source in ("ark:cat lattices.txt; false |", "ark:cat missing | cat |"):
        with pytest.raises(InputError, match="failed with status 1"):
            read_all(source)
    with pytest.raises(InputError, match="failed with status 3"):
        write_lattices([batch], "ark:| cat >/dev/null; exit 3")


def test_a_command_in_an_index_runs_only_on_request(batch, tmp_path):
    (tmp_path / "index").write_text("u touch ran; printf '\\n0 1 1\\n1\\n\\n' |\n")
    with pytest.raises(InputError, match="line 1 is a command: pass --allow-scp-pipes"):
        read_all("scp:index")
    assert not (tmp_path / "ran").exists()
    assert all_paths(read_all("scp:index", allow_scp_pipes=True)) == {"u": [((1,), (), 0, 0)]}


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_an_archive_given_as_an_index(form, batch):
    write_lattices([batch], f"{form}:archive")
    with pytest.raises(InputError, match="line 1 is not an id and a place: use ark:"):
        read_all("scp:archive")


def test_real_text_lattices(data, tmp_path):
    original = read_all(data / "formats/ami/1.lat.sym")
    rescore.convert(data / "formats/ami/1.lat.sym", tmp_path / "binary", to="kaldi")
    copy = read_all(tmp_path / "binary")
    assert len(copy) == 10
    assert np.array_equal(copy.costs[GRAPH], original.costs[GRAPH])
    assert np.array_equal(copy.targets, original.targets)
