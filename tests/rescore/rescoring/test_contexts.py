"""Caches in rescoring: what they see, and what they must never see."""

import json

import numpy as np
import pytest

import rescore
import rflm
from rescore.formats.reading import read_lattices
from rescore.formats.symbols import read_word_table
from rescore.rescoring import contexts
from rescore.tuning.weights import Weights
from tests.rflm.language import write_text

SENTENCE = "detsg1 {} verbsg1"
SPEAKERS = {"a": "noun3", "b": "noun7"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each speaker says one noun clearly five times, and then what might be either noun."""
    folder = tmp_path_factory.mktemp("contexts")
    model = rflm.train(write_text(folder / "text", 120, 1), folder / "forest", trees=4, effort=0.3)
    rflm.save_model(model.baseline, folder / "kn")
    words = ["<eps>", "detsg1", "verbsg1", *SPEAKERS.values()]
    (folder / "words.txt").write_text("".join(f"{word} {n}\n" for n, word in enumerate(words)))
    for part in ("dev", "test"):
        lattices, references, speakers = [], [], []
        for number in range(6):
            for speaker, noun in SPEAKERS.items():
                key = f"{part}-{number}{speaker}"
                heard = [noun] if number < 5 else SPEAKERS.values()
                arcs = "".join(f"1 2 {words.index(own)} 0,1,\n" for own in heard)
                lattices.append(f"{key}\n0 1 1 0,1,\n{arcs}2 3 2 0,1,\n3\n\n")
                references.append(f"{key} {SENTENCE.format(noun)}\n")
                speakers.append(f"{key} {speaker}\n")
        (folder / f"{part}.ark").write_text("".join(lattices))
        (folder / f"{part}.ref").write_text("".join(references))
        (folder / f"{part}.spk").write_text("".join(speakers))
    return folder


def test_a_context_is_the_speakers_other_best_paths_with_the_nearest_last(tmp_path, monkeypatch):
    (tmp_path / "words.txt").write_text("<eps> 0\n" + "".join(f"w{n} {n}\n" for n in range(1, 9)))
    lattices = (f"u{n}\n0 1 {n} 0,1,\n0 1 8 0,2,\n1\n\n" for n in range(1, 8))
    (tmp_path / "ark").write_text("".join(lattices))
    speakers = {f"u{n}": speaker for n, speaker in enumerate("aabaaca", 1)}
    (batch,) = read_lattices(tmp_path / "ark")
    found = contexts.Contexts([batch], read_word_table(tmp_path / "words.txt"), Weights(), speakers)
    word_ids = np.array([*range(10, 19), 2], np.int32)
    own = found.of(batch, word_ids)
    assert own[3].tokens.tolist() == [17, 2, 11, 2, 15, 2, 12, 2]
    assert own[0].tokens.tolist() == [17, 2, 15, 2, 14, 2, 12, 2]
    assert own[2] is own[5] is None
    monkeypatch.setattr(contexts, "MOST_TOKENS", 4)
    assert found.of(batch, word_ids)[3].tokens.tolist() == [15, 2, 12, 2]


@pytest.mark.parametrize("exact", ["", "--exact"])
def test_the_cache_settles_a_doubt_by_what_the_speaker_said(folder, shell, tmp_path, exact):
    def errors(options):
        apply = f"rescore apply test.ark {tmp_path}/out --lm forest --words words.txt {exact}"
        shell(f"{apply} {options}", folder)
        texts = rescore.decode(tmp_path / "out", words=folder / "words.txt")
        return rescore.score(folder / "test.ref", texts).errors

    assert (errors(""), errors("--cache --utt2spk test.spk")) == (1, 0)


def test_a_run_adds_cached_systems_and_never_shows_them_the_references(folder, shell, tmp_path):
    swapped = (folder / "test.ref").read_text().replace("noun3", "noun9").replace("noun7", "noun3")
    (tmp_path / "swapped").write_text(swapped)
    for name, references in (("true", "test.ref"), ("false", tmp_path / "swapped")):
        shell(
            f"rescore run --dev dev.ark --dev-ref dev.ref --test test.ark --test-ref {references} "
            f"--words words.txt --lm forest=forest --out {tmp_path / name} "
            "--cache --utt2spk test.spk --dev-utt2spk dev.spk",
            folder,
        )
    report = json.loads((tmp_path / "true" / "report.json").read_text())
    errors = {name: own["test"]["errors"] for name, own in report["systems"].items()}
    assert (errors["forest"], errors["forest+cache"], errors["kneser-ney+cache"]) == (1, 0, 0)
    pairs = {(pair["a"], pair["b"]) for pair in report["comparisons"]}
    assert ("kneser-ney+cache", "forest+cache") in pairs
    file = report["systems"]["forest+cache"]["files"]["test"]
    assert (tmp_path / "true" / file).read_text() == (tmp_path / "false" / file).read_text()


def test_what_a_cache_needs_is_named(folder, tmp_path):
    given = {"lm": folder / "forest", "words": folder / "words.txt", "cache": True}
    speakers = {"utt2spk": folder / "test.spk"}
    for source, options, cause in (
        (folder / "test.ark", {}, "--utt2spk"),
        (folder / "dev.ark", speakers, "no single speaker for dev-0a"),
        (folder / "test.ark", speakers | {"lm": folder / "kn"}, "--kind forest"),
        ("ark:-", speakers, "more than once"),
    ):
        with pytest.raises(rescore.InputError, match=cause):
            rescore.apply(source, tmp_path / "out", **given | options)
    assert not (tmp_path / "out").exists()


def test_a_forest_is_asked_nothing_about_a_lattice_too_large_for_exact(folder, tmp_path):
    arcs = "".join(f"{state} {state + 1} {word} 0,1,\n" for state in range(30) for word in (3, 4))
    (tmp_path / "ark").write_text(f"wide\n{arcs}30\n\n")
    forest = rflm.load_model(folder / "forest")
    forest.probabilities = lambda queries: pytest.fail("the forest was asked")
    options = {"lm": forest, "words": folder / "words.txt", "exact": True, "max_arcs": 5000}
    with pytest.raises(rescore.InputError, match="wide: exact rescoring needs more than 5000"):
        rescore.apply(tmp_path / "ark", tmp_path / "out", **options)
