"""Against files that Kaldi builds from random ARPA models."""

import gzip
import struct
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import rescore
import rflm
from rescore import InputError
from rescore.formats.const_arpa import read_const_arpa
from rescore.formats.symbols import WordTable
from tests.rescore.lattices import (
    WORDS,
    RandomArpa,
    all_paths,
    as_text,
    assert_same_paths,
    read_all,
    sausage,
)

TABLE = WordTable([*dict.fromkeys([*WORDS, "<unk>", "<s>", "</s>"])], "words.txt")


@pytest.fixture
def build(tmp_path, monkeypatch, peer, shell):
    """Write `lm.arpa` of an order, and from it `G.carpa`."""
    peer("arpa-to-const-arpa")
    monkeypatch.chdir(tmp_path)
    ids = {word: str(number) for number, word in enumerate(TABLE.words)}
    Path("words.txt").write_text("".join(f"{word} {number}\n" for word, number in ids.items()))

    def make(order):
        random = np.random.default_rng(order)
        lines = (" ".join(random.choice([*WORDS[1:-1], "<unk>"], 4)) for _ in range(40))
        Path("text").write_text("\n".join(lines))
        rflm.train("text", "lm.arpa", kind="kn", order=order)
        rows = (line.split() for line in Path("lm.arpa").read_text().splitlines())
        Path("int").write_text("".join(" ".join(ids.get(f, f) for f in row) + "\n" for row in rows))
        symbols = (
            f"--bos-symbol={ids['<s>']} --eos-symbol={ids['</s>']} --unk-symbol={ids['<unk>']}"
        )
        shell(f"arpa-to-const-arpa {symbols} int G.carpa")
        return Path("G.carpa").read_bytes()

    return make


def scores(model):
    return rflm.score(model, [list(own) for own in product(WORDS[1:], repeat=4)]).per_token


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_it_scores_as_its_arpa_file(build, order):
    Path("G.carpa.gz").write_bytes(gzip.compress(build(order)))
    for name in ("G.carpa", "G.carpa.gz"):
        assert scores(read_const_arpa(name, TABLE)) == pytest.approx(scores("lm.arpa"), abs=1e-5)


def test_far_addresses(build):
    """Kaldi needs them only past 4 GB, so the first state's links are rewritten to use them."""
    data = bytearray(build(3))
    first = data.index(b"<LmStates> ") + 20
    far = []
    for child in range(struct.unpack_from("<i", data, first + 8)[0]):
        (link,) = struct.unpack_from("<i", data, place := first + 16 + 8 * child)
        if link & 1:
            struct.pack_into("<i", data, place, -2 * len(far) - 1)
            far.append(link // 2 + 1)
    assert len(far) > 1
    table = b"<LmOverflow> \4" + struct.pack(f"<i{len(far)}q", len(far), *far)
    Path("far").write_bytes(data.replace(b"<LmOverflow> \4\0\0\0\0", table))
    assert scores(read_const_arpa("far", TABLE)) == pytest.approx(scores("lm.arpa"), abs=1e-5)


def test_as_the_new_lm_and_then_as_the_old(build, shell):
    build(3)
    RandomArpa(1).write(Path("other"))
    Path("in").write_text(as_text({f"u{n}": sausage(4, seed=n) for n in range(3)}))

    def apply(source, out, options):
        shell(f"rescore apply {source} {out} --exact --unk-cost 0 {options}")
        return all_paths(read_all(out))

    for found, expected in (
        (apply("in", "a", "--lm G.carpa"), apply("in", "b", "--lm lm.arpa")),
        (apply("a", "c", "--lm other --old-lm G.carpa"), apply("in", "d", "--lm other")),
    ):
        for key, paths in expected.items():
            assert_same_paths(found[key], paths)
    references = {f"u{n}": WORDS[1] for n in range(3)}
    sets = {"dev": "in", "dev_ref": references, "test": "in", "test_ref": references}
    assert rescore.run(**sets, lm={"big": "G.carpa"}, out="out").baseline == "big"


def test_damage_is_an_error_or_harmless(build):
    whole, random = build(3), np.random.default_rng(0)
    for size in range(16, len(whole) - 16, 37):
        Path("bad").write_bytes(whole[:size])
        with pytest.raises(InputError, match="truncated"):
            read_const_arpa("bad", TABLE)
    refused = 0
    for _ in range(400):
        data = bytearray(whole)
        data[random.integers(16, len(data))] = random.integers(256)
        Path("bad").write_bytes(data)
        try:
            rflm.score(read_const_arpa("bad", TABLE), [WORDS[1:]])
        except InputError:
            refused += 1
    assert refused > 50


def test_another_word_table_is_named(build):
    build(2)
    with pytest.raises(InputError, match="which short lacks"):
        read_const_arpa("G.carpa", WordTable(TABLE.words[:2], "short"))


def test_kaldis_word_for_unknowns_does_not_replace_unk(build, shell):
    build(3)
    start, end = (TABLE.words.index(word) for word in ("<s>", "</s>"))
    shell(f"arpa-to-const-arpa --bos-symbol={start} --eos-symbol={end} --unk-symbol=1 int G.carpa")
    assert scores(read_const_arpa("G.carpa", TABLE)) == pytest.approx(scores("lm.arpa"), abs=1e-5)
