"""`rescore apply`: its guards, and its agreement with Kaldi."""

import inspect
import math
import re
from pathlib import Path

import numpy as np
import pytest

import rescore
import rflm
from rescore import InputError, best_paths
from rescore.cli import lattices as commands
from rescore.lattice.batch import ACOUSTIC, GRAPH
from tests.rescore.lattices import (
    TABLE_TEXT,
    WORDS,
    RandomArpa,
    all_paths,
    as_text,
    assert_same_paths,
    paths_of_rows,
    random_lattices,
    read_all,
    sausage,
)

OLD, NEW = RandomArpa(1), RandomArpa(2)
LATTICES = random_lattices(0, count=20)
WEIGHTS = {GRAPH: 1.0, ACOUSTIC: 0.1}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text(TABLE_TEXT)
    Path("in").write_text(as_text(LATTICES))
    OLD.write(Path("old"))
    NEW.write(Path("new"))


def apply(source="in", out="out", **options):
    rescore.apply(source, out, **{"lm": "new", "old_lm": "old", "exact": True, **options})
    return all_paths(read_all(out))


@pytest.mark.parametrize("name", ["apply", "convert"])
def test_a_command_has_the_arguments_of_its_function(name):
    command, function = (
        inspect.signature(getattr(m, name)).parameters for m in (commands, rescore)
    )
    assert [(p.name, p.default) for p in command.values()] == [
        (p.name, p.default) for p in function.values()
    ]


def test_the_command(shell):
    shell("rescore apply in out --lm new --old-lm old --exact --interpolate 0.5")
    assert Path("out").read_text().startswith("utt0 \n")
    for key, paths in all_paths(read_all("out")).items():
        expected = [
            (w, f, graph + (NEW.cost(w) - OLD.cost(w, "cheapest")) / 2, a)
            for w, f, graph, a in paths_of_rows(LATTICES[key])
        ]
        assert_same_paths(paths, expected)


@pytest.mark.parametrize("exact", [True, False])
def test_odd_lattices_are_passed_through_and_named(exact, caplog):
    odd = {
        "empty": [],
        "unfinished": sausage(2)[:-1],
        "cyclic": [(0, 1, 1, 1, 2, (7,)), (1, 0, 2, 3, 4, ()), (1, None, 0, 0, 0, ())],
        "strange": [(0, 1, 8, 1, 2, (7,)), (0, 1, 1, 50, 2, ()), (1, None, 0, 0, 0, ())],
    }
    Path("words.txt").write_text(TABLE_TEXT + "STRANGE 8\n")
    clean = apply(exact=exact)
    Path("odd").write_text(as_text(odd | LATTICES))
    paths = apply("odd", exact=exact)
    assert list(paths) == [*odd, *LATTICES]
    assert {key: paths[key] for key in LATTICES} == clean
    assert paths["strange"] == paths_of_rows(odd["strange"])
    assert as_text({"cyclic": odd["cyclic"]}) in Path("out").read_text()
    assert all(f"odd: utterance {key}: " in caplog.text for key in odd)
    assert "old has no route for STRANGE" in caplog.text


def test_only_empty_lattices():
    Path("in").write_text("a \n\nb \n\n")
    assert apply(exact=False) == apply() == {"a": [], "b": []}


@pytest.mark.parametrize(("unk_cost", "added"), [(None, math.log(3)), (7.0, 7.0)])
def test_a_word_that_the_model_lacks_is_named_and_scored_as_unknown(unk_cost, added, caplog):
    Path("words.txt").write_text(TABLE_TEXT + "X 8\nY 9\n")
    NEW.write(Path("whole"))
    Path("new").write_text(re.sub(r"\bD\b", "<unk>", Path("whole").read_text()))
    whole, lacking = apply(lm="whole", unk_cost=0.0), apply(unk_cost=unk_cost)
    for key, paths in whole.items():
        assert_same_paths(lacking[key], [(w, f, g + added * w.count(4), a) for w, f, g, a in paths])
    assert "scored as <unk>: D" in caplog.text


def test_a_model_with_no_share_changes_nothing():
    Path("words.txt").write_text(TABLE_TEXT + "X 8\n")
    RandomArpa(2, words=[*WORDS[:3], "<unk>"]).write(Path("new"))
    for key, paths in apply(interpolate=0.0).items():
        assert_same_paths(paths, paths_of_rows(LATTICES[key]))


def test_a_model_without_unk_keeps_the_utterance(caplog):
    RandomArpa(2, words=WORDS[:3]).write(Path("new"))
    Path("in").write_text(as_text({"u": sausage(2, [4])}))
    assert [path[0] for path in apply(exact=False)["u"]] == [(4, 4)]
    assert "has no <unk>" in caplog.text


def test_a_lower_case_model_on_upper_case_lattices():
    Path("lower").write_text(Path("new").read_text().lower())
    with pytest.raises(InputError, match=r"100% of the words .* pass --case lower"):
        apply(lm="lower")
    assert not Path("out").exists()
    assert apply(lm="lower", case="lower") == apply()


def test_models_of_other_words():
    RandomArpa(2, words=["▁a", "▁b"]).write(Path("pieces"))
    with pytest.raises(InputError, match=r"unknown to the new LM: check .* units"):
        apply(lm="pieces")
    with pytest.raises(InputError, match="unknown to pieces"):
        apply(old_lm="pieces")


@pytest.mark.parametrize("table", [TABLE_TEXT.replace("C 3\n", ""), "<eps> 0\nA 1\nB 2\n"])
def test_a_word_id_missing_from_the_table(table):
    Path("words.txt").write_text(table)
    with pytest.raises(InputError, match=r"in: utterance utt\d: word id \d is not in .*words.txt"):
        apply()


def test_lattices_are_never_silently_scored_twice():
    with pytest.raises(InputError, match="--old-lm"):
        apply(old_lm=None)
    Path("in").write_text(as_text({f"u{n}": sausage(4, seed=n) for n in range(3)}))
    apply(out="first-pass", lm="old", old_lm=None)
    once = apply("first-pass", "once", old_lm_route="backoff")
    with pytest.raises(InputError, match="seem to have been rescored"):
        apply("once", "twice", old_lm_route="backoff")
    assert not Path("twice").exists()
    assert apply("once", "twice", check_old_lm=False) != once
    again = apply("once", "twice", old_lm="new", old_lm_route="backoff")
    assert_same_paths(again["u0"], once["u0"])


@pytest.mark.parametrize(
    "options", [{"beam": -1}, {"lm_weight": 0}, {"interpolate": 2}, {"unk_cost": math.nan}]
)
def test_senseless_options(options):
    with pytest.raises(InputError, match=f"--{next(iter(options)).replace('_', '-')} is"):
        apply(**options)


@pytest.mark.parametrize("out", ["new", "old", "words.txt"])
def test_models_are_inputs_too(out):
    with pytest.raises(InputError, match="would overwrite"):
        apply(out=out)


@pytest.mark.parametrize("grammar", ["G.fst", "G.arpa.gz"])
def test_taking_out_the_first_pass_leaves_no_graph_cost(grammar, data):
    lang = data / "librispeech/lang"
    source = data / "librispeech/dev/lat.1.gz"
    rescore.apply(source, "out", old_lm=lang / grammar, words=lang / "words.txt")
    for sign in (1, -1):
        assert np.abs(best_paths(read_all("out"), {GRAPH: sign}).costs).max() < 0.005


def test_pruned_against_exact_and_for_any_number_of_jobs(data):
    lang = data / "librispeech/lang"
    table = rescore.read_word_table(lang / "words.txt")
    model = rflm.train(next(data.glob("books/heldout*")), "model", kind="kn", vocab=table.file)
    options = {"lm": model, "old_lm": lang / "G.fst", "words": table}
    source = data / "librispeech/dev"
    rescore.apply(source, "exact.ark", exact=True, **options)
    for jobs in (1, 3):
        rescore.apply(source, f"pruned{jobs}.gz", jobs=jobs, **options)
    assert Path("pruned1.gz").read_bytes() == Path("pruned3.gz").read_bytes()
    exact, pruned = read_all("exact.ark"), read_all("pruned1.gz")
    assert len(pruned.words) < len(exact.words) / 2
    gaps = best_paths(pruned, WEIGHTS).costs - best_paths(exact, WEIGHTS).costs
    assert (np.abs(gaps) < 0.01).mean() > 0.98


def test_kaldi_agrees_on_a_real_decode(data, peer, shell):
    peer("lattice-lmrescore-const-arpa")
    folder = data / "kaldi-decodes/indonesian"
    table = rescore.read_word_table(folder / "words.txt")
    lines = (folder / "train_text").read_text().splitlines()
    Path("text").write_text("".join(" ".join(line.split()[1:]) + "\n" for line in lines))
    rflm.train("text", "model", kind="kn", vocab=table.file)
    rflm.export_arpa("model", "new")
    ids = {word: str(number) for number, word in enumerate(table.words)}
    unknown = ids.setdefault(rflm.load_model("model").vocabulary.words[0], str(len(ids)))
    with Path("new.int").open("w") as stream:
        for line in Path("new").read_text().splitlines():
            fields = line.split("\t")
            fields[1:2] = [" ".join(ids[word] for word in field.split()) for field in fields[1:2]]
            print(*fields, sep="\t", file=stream)
    shell(
        f"""arpa2fst --disambig-symbol='#0' --read-symbol-table={table.file} {folder}/lm.arpa G.fst
        arpa-to-const-arpa --bos-symbol={ids["<s>"]} --eos-symbol={ids["</s>"]} \
          --unk-symbol={unknown} new.int G.carpa
        gunzip -c {folder}/decode/lat.1.gz |
          lattice-lmrescore --lm-scale=-1 ark:- 'fstproject --project_type=output G.fst |' ark:- |
          lattice-lmrescore-const-arpa ark:- G.carpa ark:theirs"""
    )
    theirs = read_all("theirs")
    for old_lm in (folder / "lm.arpa", "G.fst"):
        rescore.apply(folder / "decode", "ours", lm="new", old_lm=old_lm, exact=True)
        shell("gunzip -c ours/lat.1.gz | lattice-copy ark:- ark:copy")
        ours = read_all("copy")
        assert ours.ids == theirs.ids
        expected = best_paths(theirs, WEIGHTS).costs
        assert best_paths(ours, WEIGHTS).costs == pytest.approx(expected, abs=0.01)
