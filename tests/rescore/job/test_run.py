import csv
import json
import shutil

import pytest

import rescore
import rflm
from rescore import InputError
from rescore.job import rescoring
from rescore.report import directory
from tests.conftest import ROOT

WORDS = ["<eps>", "THE", "CAT", "CAP", "SAT", "ZYX"]
OLD_LM = "\\data\\\nngram 1=7\n\n\\1-grams:\n-99 <s>\n{}\n\\end\\\n".format(
    "".join(f"-1 {word}\n" for word in ["</s>", *WORDS[1:]])
)
OLD_COST = 2.302585


def lattice(key, lead):
    """THE CAT SAT against THE CAP SAT, which sounds better by `lead`, and THE ZYX SAT."""
    arcs = [(0, 1, 1, 0), (1, 2, 2, lead), (1, 2, 3, 0), (1, 2, 5, 9), (2, 3, 4, 0)]
    lines = "".join(f"{a} {b} {word} {OLD_COST},{heard},\n" for a, b, word, heard in arcs)
    return f"{key}\n{lines}3 {OLD_COST},0,\n\n"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "words.txt").write_text("".join(f"{w} {n}\n" for n, w in enumerate(WORDS)))
    (folder / "old.arpa").write_text(OLD_LM)
    (folder / "train").write_text("THE CAT SAT\n" * 50 + "THE CAP\nSAT THE CAT\n")
    for part in ("dev", "test"):
        keys = [f"{part}{n}" for n in range(60)]
        (folder / part).write_text("".join(lattice(k, 1 + n / 20) for n, k in enumerate(keys)))
        (folder / f"{part}.ref").write_text("".join(f"{key} THE CAT SAT\n" for key in keys))
    (folder / "utt2spk").write_text("".join(f"test{n} s{n % 6}\n" for n in range(60)))
    rflm.train(folder / "train", folder / "kn", kind="kn", order=3)
    return folder


@pytest.fixture
def job(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    sets = {"dev": "dev", "dev_ref": "dev.ref", "test": "test", "test_ref": "test.ref"}
    rest = {"lm": {"kn": "kn"}, "out": "out", "old_lm": "old.arpa", "words": "words.txt"}
    return lambda **changes: rescore.run(**(sets | rest | changes))


class Holder(rflm.WordModel):
    """A model that holds a baseline, as a forest does."""

    def __init__(self, held):
        self.held, self.vocabulary = held, held.vocabulary

    baseline = property(lambda self: self.held)

    def start(self, contexts):
        return self.held.start(contexts)

    def advance(self, states, words):
        return self.held.advance(states, words)


def test_the_command_writes_what_it_prints(job, shell, tmp_path):
    printed = shell(
        "rescore run --dev dev --dev-ref dev.ref --test 'ark:cat test |' --test-ref test.ref "
        "--lm kn=kn again=kn --old-lm old.arpa --words words.txt --utt2spk utt2spk --out out"
    ).stdout
    out = tmp_path / "out"
    assert (out / "report.txt").read_text() == printed
    assert "kn has a lower WER than first-pass, 0.00% against 33.33%" in printed
    report = json.loads((out / "report.json").read_text())
    pairs = [(pair["a"], pair["b"]) for pair in report["comparisons"]]
    assert pairs == [("first-pass", "kn"), ("first-pass", "again"), ("kn", "again")]
    assert report["comparisons"][0]["bootstrap"]["resampled"] == "speakers"
    for system in report["systems"].values():
        for part in ("dev", "test"):
            scored = rescore.score(f"{part}.ref", out / system["files"][part])
            assert scored.errors == system[part]["errors"]
        assert rescore.Weights.load(out / system["files"]["weights"]).to_dict() == system["weights"]
    assert report["systems"]["kn"]["weights"].keys() >= {"interpolate", "unk_cost"}
    with (out / "results.tsv").open() as table:
        header, *rows = csv.reader(table, delimiter="\t")
    figures = {tuple(key): float(value) for *key, value in rows}
    assert header == ["system", "set", "metric", "value"]
    assert (figures["first-pass", "test", "wer"], figures["kn", "dev", "wer"]) == (33.33, 0)
    assert figures["kn", "test", "p_vs_first-pass"] < 1e-9
    assert figures["again", "test", "p_vs_kn"] == 1


def test_a_held_baseline_is_added_only_if_none_is_given(job):
    holder = Holder(rflm.load_model("kn"))
    results = job(lm={"kneser-ney": holder})
    assert list(results.systems) == ["first-pass", "kneser-ney-2", "kneser-ney"]
    assert results.baseline == "kneser-ney-2"
    results = job(lm={"forest": holder, "mine": "kn"})
    assert (list(results.systems), results.baseline) == (["first-pass", "forest", "mine"], "mine")


def test_the_test_references_have_no_say_in_the_weights(job):
    contrary = job(test_ref={f"test{n}": "THE CAP SAT" for n in range(60)})
    assert contrary.systems["kn"].dev.weights == job().systems["kn"].dev.weights
    assert contrary.systems["kn"].test.errors == 60


def test_lattices_are_pruned_again_when_the_weight_moves_far(job, tmp_path, monkeypatch):
    for part in ("dev", "test"):
        (tmp_path / part).write_text("".join(lattice(f"{part}{n}", 50 + n * 9) for n in range(60)))
    pruned_at = []

    class Watched(rescoring.Rescorer):
        def rescore_all(self, *arguments, **keywords):
            pruned_at.append(self.weights.lm_weight)
            return super().rescore_all(*arguments, **keywords)

    monkeypatch.setattr(rescoring, "Rescorer", Watched)
    system = job(beam=25).systems["kn"]
    _, first, *again, on_test = pruned_at
    assert again and again[0] > 1.5 * first
    assert on_test == system.dev.weights.lm_weight
    assert system.test.errors == 0


def test_apply_and_decode_with_its_weights_give_the_jobs_hypotheses(tmp_path):
    demo = ROOT / "recipes/demo/data"
    shared = {"words": demo / "lang/words.txt", "old_lm": demo / "lang/G.arpa.gz"}
    lines = (demo / "dev/text").read_text().splitlines()
    (tmp_path / "train").write_text("".join(line.split(" ", 1)[1] + "\n" for line in lines[::2]))
    model = tmp_path / "kn"
    rflm.train(tmp_path / "train", model, kind="kn", order=2, vocab=shared["words"])
    sets = {part: demo / part for part in ("dev", "test")}
    refs = {f"{part}_ref": folder / "text" for part, folder in sets.items()}
    system = rescore.run(**sets, **refs, **shared, lm={"kn": model}, out=tmp_path).systems["kn"]
    weights = system.dev.weights.to_dict()
    assert 0 < weights["interpolate"] < 1
    del weights["word_penalty"]
    rescore.apply(sets["test"], tmp_path / "rescored", lm=model, **shared, **weights)
    weights_file = tmp_path / "systems/kn.weights.json"
    decoded = rescore.decode(tmp_path / "rescored", words=shared["words"], weights=weights_file)
    assert decoded == system.hypotheses


def test_the_first_pass_is_among_the_settings_tried(job):
    first, rescored = (system.dev for system in job(exact=True).systems.values())
    unshared = first.weights.with_values({"interpolate": 0, "unk_cost": 0})
    assert (unshared, first.score.errors) in rescored.surface


def test_testing_on_dev_is_noted(job, tmp_path):
    job(test="dev", test_ref="dev.ref")
    assert "60 test utterances are also in dev" in (tmp_path / "out/report.txt").read_text()
    assert not job(test="dev", test_ref={f"dev{n}": "THE CAP SAT" for n in range(60)}).notes


def test_names_are_text_and_other_files_are_kept(job, tmp_path):
    before = set(tmp_path.rglob("*"))
    names = ["../../up", "a b", "A/B", "模型" * 200, "<b>%s{0}"]
    results = job(lm=dict.fromkeys(names, "kn"), out=".")
    assert list(results.systems)[1:] == names
    written = set(tmp_path.rglob("*")) - before
    assert len({str(path).casefold() for path in written}) == 3 + 1 + 3 * 6
    assert {path.parent for path in written} == {tmp_path, tmp_path / "systems"}
    assert all(path.exists() for path in before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lm": {}}, "at least one"),
        ({"lm": {"first-pass": "kn"}}, "another name"),
        ({"lm": {"a\tb": "kn"}}, "cannot stand in a table"),
        ({"lm": {"@SUM(A1)": "kn"}}, "cannot stand in a table"),
        ({"lm": {"kn": "kn", "typo": "absent"}}, "absent"),
        ({"lm": {"kn": "kn", "lower": "lower.kn"}}, "case"),
        ({"old_lm": None}, "--old-lm"),
        ({"test": "-"}, "read more than once"),
        ({"test": "cut"}, "cut"),
        ({"test_ref": "dev.ref"}, "no utterance id"),
        ({"test_ref": {"test0": "the cap sat"}}, "letter case"),
        ({"utt2spk": {"test0": "s"}}, "no single speaker"),
        ({"out": "train"}, "cannot be written"),
        ({"test_ref": "report.txt", "out": "."}, "would overwrite"),
    ],
)
def test_bad_input_stops_the_job_before_the_slow_work(changes, message, job, tmp_path, monkeypatch):
    monkeypatch.delattr(rescoring.RescoringSystem, "tune")
    (tmp_path / "cut").write_text((tmp_path / "test").read_text()[:-30])
    (tmp_path / "lower").write_text((tmp_path / "train").read_text().lower())
    rflm.train("lower", "lower.kn", kind="kn", order=2)
    shutil.copy("test.ref", "report.txt")
    with pytest.raises((InputError, FileNotFoundError), match=message):
        job(**changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("lms", "message"), [("kn", "a name and a model"), ("a=kn a=kn", "two")])
def test_bad_lm_arguments(lms, message, shell):
    command = f"rescore run --dev d --dev-ref r --test t --test-ref r --out o --lm {lms}"
    assert message in shell(command, ok=False).stderr


def test_an_interrupted_write_leaves_the_old_results(job, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}

    def interrupt(*_):
        raise KeyboardInterrupt

    job()
    old = contents()
    monkeypatch.setattr(directory, "write_transcripts", interrupt)
    with pytest.raises(KeyboardInterrupt):
        job(unit="char")
    assert contents() == old
