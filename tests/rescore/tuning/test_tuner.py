import json
import re

import numpy as np
import pytest

import rescore
from rescore import InputError, Weights
from rescore.decoding import decode_batches
from rescore.formats.symbols import find_word_table
from rescore.formats.transcripts import read_transcripts
from rescore.report.scores import format_score
from rescore.scoring.options import ScoringOptions
from rescore.scoring.scores import References
from rescore.tuning.surface import ErrorSurface
from rescore.tuning.tuner import tune_batches

WORDS = "<eps> 0\nYES 1\nYET 2\nNO 3\n"


def choice(key, right_graph, right_acoustic):
    """A lattice of YES, at these costs, against YET, at none."""
    return f"{key}\n0 1 1 {right_graph},{right_acoustic},\n0 1 2 0,0,\n1 0,0,\n\n"


@pytest.fixture
def folder(tmp_path):
    """Both utterances are right only for LM weights between 2 and 3."""
    (tmp_path / "lat").write_text(choice("u", -1, 2) + choice("v", 1, -3))
    (tmp_path / "words.txt").write_text(WORDS)
    (tmp_path / "ref").write_text("u YES\nv YES\n")
    return tmp_path


def test_tune_then_decode_then_score(folder, shell):
    tuned = json.loads(shell("rescore tune lat --ref ref --out w.json --json", folder).stdout)
    assert 2 < tuned["weights"]["lm_weight"] < 3
    assert json.loads((folder / "w.json").read_text()) == {"version": 1, **tuned["weights"]}
    scored = shell("rescore decode lat --weights w.json | rescore score ref - --json", folder)
    result = json.loads(scored.stdout)
    assert (result["errors"], result["ref_length"], result["error_rate"]) == (0, 2, 0)


def test_decode_takes_kaldis_weights(folder):
    assert rescore.decode(folder / "lat") == {"u": "YES", "v": "YET"}
    assert rescore.decode(folder / "lat", lm_weight=1) == {"u": "YET", "v": "YES"}


def test_unmatched_and_empty_lattices_count_as_in_score(folder, caplog):
    with (folder / "lat").open("a") as archive:
        archive.write(choice("stray", 0, 1) + "empty\n\n")
    ref = {"lost": "NO NO", "v": "YES", "empty": "NO", "u": "YES"}
    tuning = rescore.tune(folder / "lat", ref)
    assert tuning.score.errors == min(errors for _, errors in tuning.surface) == 3
    assert tuning.hypotheses["empty"] == ""
    assert caplog.text.count("deleted: lost") == caplog.text.count("not scored: stray") == 1


def test_any_named_column_is_tuned(folder):
    [batch] = rescore.read_lattices(folder / "lat")
    batch = batch.with_costs({"graph": 0 * batch.words, "outside": 2.0 * (batch.words == 1)})
    references = References(folder / "ref", ScoringOptions())
    tuning = tune_batches([batch], find_word_table(folder / "lat"), references, Weights())
    assert tuning.score.errors == 0
    tuning.weights.save(folder / "w.json")
    assert Weights.load(folder / "w.json") == tuning.weights
    with pytest.raises(InputError, match="'outside' that the lattices lack"):
        rescore.decode(folder / "lat", weights=folder / "w.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10 0.5", "line 1: not JSON"),
        ("[]", "no version"),
        ('{"version": 2, "lm_weight": 1}', "upgrade"),
        ('{"version": 1, "lm_weight": 0}', "above 0"),
        ('{"version": 1, "lm_weight": "9"}', "give a number"),
        ('{"version": 1, "lm_weight": null}', "give a number"),
        ('{"version": 1, "lm_weight": NaN}', "finite"),
        ('{"version": 1, "lm_weight": 1, "wip": 1}', "unknown key 'wip'"),
        ('{"version": 1, "lm_weight": 1, "scales": 3}', "not a table"),
    ],
)
def test_bad_weights_files(text, message, tmp_path):
    (tmp_path / "w.json").write_text(text)
    with pytest.raises(InputError, match=f"w.json: .*{message}"):
        Weights.load(tmp_path / "w.json")


def test_bad_input(folder):
    with pytest.raises(InputError, match="only one kind"):
        rescore.decode(folder / "lat", weights=Weights(), word_penalty=0)
    with pytest.raises(InputError, match="letter case"):
        rescore.tune(folder / "lat", {"u": "yes", "v": "yes yet"})
    for name in ("lat", "ref", "words.txt"):
        with pytest.raises(InputError, match="would overwrite"):
            rescore.tune(folder / "lat", folder / "ref", folder / name)
    (folder / "words.txt").write_text("YES 1\n")
    with pytest.raises(InputError, match="word id 2"):
        rescore.tune(folder / "lat", folder / "ref")


def test_the_first_pass_has_kaldis_errors(data):
    speech = data / "librispeech"
    hyps = rescore.decode(speech / "test", words=speech / "lang/words.txt", word_penalty=0.5)
    counts = rescore.score(speech / "test/text", hyps).counts
    assert (counts.insertions, counts.deletions, counts.substitutions) == (772, 1193, 5473)


@pytest.mark.parametrize("language", ["indonesian", "mandarin"])
def test_every_wer_file_is_reproduced_and_tuning_is_no_worse(language, data):
    folder = data / "kaldi-decodes" / language
    batches = list(rescore.read_lattices(folder / "decode"))
    words = find_word_table(folder / "decode")
    references = References(folder / "text", ScoringOptions())
    files = sorted((folder / "decode").glob("wer_*"))
    grid = [Weights(*map(float, file.name.split("_")[1:])) for file in files]
    assert len(grid) == 33
    for weights, file in zip(grid, files, strict=True):
        score = references.score(read_transcripts(decode_batches(batches, words, weights)))
        assert format_score(score).splitlines() == file.read_text().splitlines()[1:]
    kaldis = [int(re.search(r"\[ (\d+)", file.read_text())[1]) for file in files]
    np.testing.assert_equal(ErrorSurface(batches, words, references).errors(grid), kaldis)
    alone, threaded = (rescore.tune(folder / "decode", folder / "text", jobs=n) for n in (1, 3))
    assert alone.weights == threaded.weights
    assert alone.score.errors <= min(kaldis)
