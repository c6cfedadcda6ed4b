"""Posteriors, minimum Bayes risk, CTM and drawings, against brute force and Kaldi."""

import json
import math
import re

import pytest

import rescore
from rescore.lattice.posteriors import arc_posteriors
from tests.rescore.lattices import batch_of, paths_of_rows, random_lattices
from tests.rescore.tools.test_search_tools import WEIGHTS, cost_of, distance, spelled


def weighted_paths(rows):
    paths = paths_of_rows(rows)
    total = sum(math.exp(-cost_of(path)) for path in paths)
    return [(path, math.exp(-cost_of(path)) / total) for path in paths]


def sentences(*choices):
    """A lattice with a separate path for each (probability, words). A word lasts two frames."""
    rows = []
    for number, (probability, words) in enumerate(choices, 1):
        states = [0, *range(10 * number, 10 * number + len(words))]
        rows += [(states[n], states[n + 1], word, 0, 0, (1, 1)) for n, word in enumerate(words)]
        rows.append((states[-1], None, 0, -math.log(probability), 0, ()))
    return rows


SPLIT_VOTE = sentences((0.4, (1, 2)), (0.35, (3, 4)), (0.25, (3, 2)))


def test_arc_posteriors_sum_the_paths(tmp_path):
    lattices = {  # Each arc is known by its one frame.
        key: [(*row[:5], (number,)) for number, row in enumerate(rows, 1)]
        for key, rows in random_lattices(4, 20).items()
    }
    batch = batch_of(lattices, tmp_path)
    found = arc_posteriors(batch, rescore.Weights(**WEIGHTS).of_arcs(batch))
    marks = batch.alignments.frames[batch.alignments.starts[batch.runs]]
    for lattice, rows in enumerate(lattices.values()):
        paths = weighted_paths(rows)
        for arc in range(*batch.arc_bounds[lattice : lattice + 2]):
            assert found[arc] == pytest.approx(sum(p for path, p in paths if marks[arc] in path[1]))


def test_risk_bounds_the_expected_errors(stored):
    lattices = random_lattices(5, 100)
    networks = list(rescore.posteriors(stored(lattices), **WEIGHTS))
    assert [network.id for network in networks] == list(lattices)
    for key, text, risk, slots in networks:
        paths = weighted_paths(lattices[key])
        assert sum(p * distance(text.split(), spelled(path)) for path, p in paths) <= risk + 1e-5
        assert [slot[0][0] for slot in slots if slot[0][0]] == text.split()
        assert all(sum(p for _, p in slot) == pytest.approx(1, abs=1e-5) for slot in slots)


def test_mbr_takes_the_majority_of_each_word(stored, shell):
    source = stored({"u": SPLIT_VOTE})
    assert (
        shell(f"rescore decode {source}; rescore decode {source} --mbr").stdout == "u A B\nu C B\n"
    )
    assert json.loads(shell(f"rescore posteriors {source}").stdout) == {
        "id": "u",
        "text": "C B",
        "risk": 0.75,
        "slots": [[["C", 0.6], ["A", 0.4]], [["B", 0.65], ["D", 0.35]]],
    }
    assert shell(f"rescore ctm {source} --frame-shift 0.03").stdout == (
        "u 1 0.000 0.060 A 0.4000\nu 1 0.060 0.060 B 0.6500\n"
    )


def test_no_utterance_is_dropped(odd):
    expected = {"empty": "", "loop": "A B", "last": ""}
    assert rescore.decode(odd, mbr=True) == expected
    assert {network.id: network.text for network in rescore.posteriors(odd)} == expected
    assert list(rescore.ctm(odd, frame_shift=1)) == [("loop", 0, 1, "A", 1), ("loop", 1, 1, "B", 1)]
    assert [rescore.draw(odd, key).count("->") for key in expected] == [0, 3, 0]


def test_mbr_agrees_with_kaldi(real, peer, shell, tmp_path):
    peer("lattice-mbr-decode")
    output = shell(
        f"gunzip -c {real[0]} | lattice-mbr-decode --acoustic-scale=0.1 ark:- ark,t:- ark,t:risks",
        tmp_path,
    ).stdout
    table = rescore.read_word_table(real[1])
    rows = map(str.split, output.splitlines())
    expected = {key: " ".join(table.words[int(word)] for word in ids) for key, *ids in rows}
    found = rescore.decode(real[0], words=table, mbr=True)
    assert list(found) == list(expected)
    # Rounding breaks Kaldi's ties: a scale of 0.100001 changes 5% of its own hypotheses.
    assert sum(found[key] == expected[key] for key in found) > 0.94 * len(found)
    nudged = rescore.decode(real[0], words=table, mbr=True, lm_weight=9.9999)
    assert sum(found[key] != nudged[key] for key in found) <= 1
    risks = [float(risk) for risk in (tmp_path / "risks").read_text().split()[1::2]]
    found = [network.risk for network in rescore.posteriors(real[0], words=table)]
    assert sum(found) == pytest.approx(sum(risks), rel=0.002)


def test_ctm_agrees_with_kaldi(real, peer, shell):
    peer("lattice-to-ctm-conf")
    output = shell(
        f"gunzip -c {real[0]} | lattice-to-ctm-conf --acoustic-scale=0.1 --decode-mbr=false ark:- -"
    ).stdout
    table = rescore.read_word_table(real[1])
    rows = [line.split() for line in output.splitlines()]
    found = list(rescore.ctm(real[0], words=table, frame_shift=0.01))
    assert [(w.id, w.word) for w in found] == [(row[0], table.words[int(row[4])]) for row in rows]
    gaps = [abs(w.confidence - float(row[5])) for w, row in zip(found, rows, strict=True)]
    assert sum(gap < 0.011 for gap in gaps) > 0.99 * len(gaps)
    # The two resolve overlapping words in different ways.
    close = [
        abs(w.start - float(r[2])) < 0.011 and abs(w.duration - float(r[3])) < 0.011
        for w, r in zip(found, rows, strict=True)
    ]
    assert sum(close) > 0.9 * len(close)
    assert min(w.duration for w in found) >= 0


def test_drawing_shows_posteriors_and_keeps_words_as_text(stored, shell, tmp_path):
    source = stored({"u": SPLIT_VOTE})
    (tmp_path / "words.txt").write_text('<eps> 0\n"];\\ 1\n&lt; 2\nC 3\nD 4\n')
    drawing = shell(f"rescore draw {source} u --max-arcs 6").stdout
    assert sorted(re.findall(r'-> \d+ \[label="((?:[^"\\]|\\.)*)", (\S+)\];', drawing)) == [
        ("&amp;lt; 0.40", "style=bold"),
        ("(end) 0.35", "color=gray"),
        ("(end) 0.40", "style=bold"),
        ("C 0.35", "color=gray"),
        ("D 0.35", "color=gray"),
        (r"\"];\\ 0.40", "style=bold"),
    ]


def test_refusals(stored, monkeypatch):
    source = stored({"u": [(*row[:5], ()) for row in SPLIT_VOTE]})
    with pytest.raises(rescore.InputError, match="u: has no alignments"):
        list(rescore.ctm(source, frame_shift=0.01))
    with pytest.raises(rescore.InputError, match="--frame-shift is 0"):
        rescore.ctm(source, frame_shift=0)
    with pytest.raises(rescore.InputError, match="no utterance v: give an id such as u"):
        rescore.draw(source, "v")
    monkeypatch.setattr("rescore.lattice.confusion.MOST_BYTES", 100)
    with pytest.raises(rescore.InputError, match="over the limit"):
        rescore.decode(source, mbr=True)
