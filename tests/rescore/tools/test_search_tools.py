"""Oracle, N-best, pruning and statistics, against brute force and Kaldi."""

import json
import random

import pytest

import rescore
from tests.rescore.lattices import TABLE, WORDS, all_paths, paths_of_rows, random_lattices, read_all

WEIGHTS = {"lm_weight": 8, "word_penalty": 0.5}


def cost_of(path):
    words, _, graph, acoustic = path
    return graph + acoustic / 8 + 0.5 * len(words)


def spelled(path):
    return [TABLE.words[word] for word in path[0]]


def distance(ref, hyp):
    row = list(range(len(hyp) + 1))
    for done, word in enumerate(ref, 1):
        above, row = row, [done]
        for place, other in enumerate(hyp):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (word != other)))
    return row[-1]


def test_oracle_is_the_closest_path(stored):
    lattices, rng = random_lattices(1, 200), random.Random(1)
    refs = {key: rng.choices([*WORDS, "UNSEEN"], k=rng.randint(0, 7)) for key in lattices}
    result = rescore.oracle(stored(lattices), {key: " ".join(ref) for key, ref in refs.items()})
    for key, rows in lattices.items():
        paths = list(map(spelled, paths_of_rows(rows)))
        assert result.hypotheses[key].split() in paths
        assert result.score.by_utterance[key].errors == min(distance(refs[key], p) for p in paths)


def test_oracle_drops_no_utterance(odd):
    score = rescore.oracle(
        odd, {"empty": "A", "loop": "a b", "lost": "C D"}, ignore_case=True
    ).score
    assert (score.errors, score.missing, score.extra) == (3, ("lost",), ("last",))


def test_oracle_of_real_lattices(real, shell):
    folder = real[0].parent
    output = shell(f"rescore oracle {folder} --ref {folder}/text --words {real[1]} --json").stdout
    assert json.loads(output)["errors"] == 3022


@pytest.mark.parametrize("n", [1, 3, 10**30])
def test_nbest_is_exact(stored, n):
    lattices = random_lattices(2, 60, states=9)
    found = list(rescore.nbest(stored(lattices), n, **WEIGHTS))
    for key, rows in lattices.items():
        best = {}
        for path in sorted(paths_of_rows(rows), key=cost_of):
            best.setdefault(" ".join(spelled(path)), cost_of(path))
        own = [entry for entry in found if entry.id == key]
        costs = [cost_of((e.text.split(), (), e.costs["graph"], e.costs["acoustic"])) for e in own]
        assert costs == list(best.values())[:n] == [best[entry.text] for entry in own]
        assert [entry.rank for entry in own] == list(range(1, len({e.text for e in own}) + 1))


def test_nbest_of_countless_alignments_and_ties(stored):
    same = [(n, n + 1, word, 0, 0, ()) for n in range(200) for word in (1, 1, 0)]
    tied = [(n, n + 1, word, 0, 0, ()) for n in range(200) for word in (1, 2, 3)]
    end = (200, None, 0, 0, 0, ())
    found = list(rescore.nbest(stored({"same": [*same, end], "tied": [*tied, end]}), 500))
    assert sorted(len(e.text.split()) for e in found if e.id == "same") == list(range(201))
    assert len({entry.text for entry in found if entry.id == "tied"}) == 500


def test_nbest_command_drops_no_utterance(odd, shell):
    lines = map(json.loads, shell(f"rescore nbest {odd}").stdout.splitlines())
    assert [(line["id"], line["text"], line["costs"]["graph"]) for line in lines] == [
        ("empty", "", 0),
        ("loop", "A B", 2),
        ("last", "", 0),
    ]


def test_nbest_agrees_with_kaldi(real, peer, shell):
    peer("lattice-to-nbest", "nbest-to-linear")
    output = shell(
        f"gunzip -c {real[0]} | lattice-to-nbest --acoustic-scale=0.1 --n=5 ark:- ark:- | "
        "lattice-scale --acoustic2lm-scale=0.1 ark:- ark:- | "
        "nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:-"
    ).stdout
    expected = {key: float(cost) for key, cost in map(str.split, output.splitlines())}
    found = {
        f"{entry.id}-{entry.rank}": entry.costs["graph"] + entry.costs["acoustic"] / 10
        for entry in rescore.nbest(real[0], 5, words=real[1])
    }
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("beam", [0, 3])
def test_pruning_keeps_just_the_arcs_of_good_paths(stored, tmp_path, beam):
    lattices = {  # Each arc is known by its one frame.
        key: [(*row[:5], (number,)) for number, row in enumerate(rows, 1)]
        for key, rows in random_lattices(3, 40).items()
    }
    assert rescore.prune(stored(lattices), tmp_path / "out", beam=beam, **WEIGHTS) == 40
    for key, kept in all_paths(read_all(tmp_path / "out")).items():
        paths = paths_of_rows(lattices[key])
        limit = min(map(cost_of, paths)) + beam
        arcs = {arc for path in paths if cost_of(path) <= limit for arc in path[1]}
        assert kept == [path for path in paths if arcs.issuperset(path[1])]


def test_pruning_and_statistics_drop_no_utterance(odd, shell, tmp_path):
    output = shell(f"rescore prune {odd} out --beam 0; rescore stats out --json", tmp_path).stdout
    counts = {"lattices": 3, "empty": 2, "cyclic": 1, "states": 3, "arcs": 2, "epsilon_arcs": 0}
    assert json.loads(output) == counts | {"frames": 2, "arc_frames": 2, "depth": 1}


def test_pruning_and_depth_agree_with_kaldi(real, peer, shell, tmp_path):
    peer("lattice-prune", "lattice-depth")
    output = shell(
        f"gunzip -c {real[0]} | lattice-prune --acoustic-scale=0.1 --beam=3 ark:- ark:- | "
        "lattice-depth ark:- ark,t:-"
    ).stdout
    expected = {key: float(depth) for key, depth in map(str.split, output.splitlines())}
    rescore.prune(real[0], tmp_path / "out", beam=3)
    sizes = rescore.stats(tmp_path / "out").by_utterance
    assert {key: size.depth for key, size in sizes.items()} == pytest.approx(expected, rel=0.02)


def test_refusals(stored, tmp_path, monkeypatch):
    rows = [(n, n + 1, word, 0, 0, ()) for n in range(20) for word in (1, 2)]
    source = stored({"wide": [*rows, (20, None, 0, 0, 0, ())]})
    monkeypatch.setattr("rescore.lattice.nbest.MOST_STEPS", 1 << 12)
    monkeypatch.setattr("rescore.lattice.oracle.MOST_CELLS", 10)
    for call, message in (
        (lambda: rescore.nbest(source, 0), "--n is 0"),
        (lambda: list(rescore.nbest(source, 10_000)), "wide: .* lower --n"),
        (lambda: rescore.oracle(source, {"wide": "A"}), "wide: .* over the limit"),
        (lambda: rescore.prune(source, tmp_path / "out", beam=float("nan")), "--beam is nan"),
        (lambda: rescore.prune(source, source, beam=1), "lats.txt"),
    ):
        with pytest.raises(rescore.InputError, match=message):
            call()
