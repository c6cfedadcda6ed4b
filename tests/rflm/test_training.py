import pytest

import rflm

TRAIN = "the cat sat on the mat\nthe dog sat\n" * 3
HELDOUT = "a cat ran\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train").write_text(TRAIN)
    (tmp_path / "heldout").write_text(HELDOUT)
    return tmp_path


def test_held_out_text_counts_only_when_folded_in(folder):
    (folder / "both").write_text(TRAIN + HELDOUT)
    for text, fold in (("train", False), ("both", True)):
        rflm.train(text, "expected", "kn")
        rflm.train("train", "found", "kn", heldout="heldout", fold_heldout=fold)
        assert (folder / "found").read_bytes() == (folder / "expected").read_bytes()


def test_a_fixed_vocabulary_equals_writing_unk_in_the_text(folder):
    (folder / "words").write_text("the\ncat\nsat\non\nmat\nzebra\n")
    (folder / "mapped").write_text(TRAIN.replace("dog", "<unk>"))
    model = rflm.train("train", "found", "kn", vocab="words")
    rflm.train("mapped", "expected", "kn", vocab="words")
    assert (folder / "found").read_bytes() == (folder / "expected").read_bytes()
    assert rflm.perplexity(model, ["zebra dog"]).oovs == 1


def test_characters_at_a_high_order(folder):
    (folder / "letters").write_text(" ".join(TRAIN.replace(" ", "_")))
    model = rflm.train("letters", "model", "kn", order=30)
    assert model.ngram_counts[-1] == 0
    assert 1 < rflm.perplexity(model, "letters").perplexity < 1.5


def test_a_model_named_as_arpa_is_arpa(folder):
    model = rflm.train("train", "lm.arpa", "kn")
    rflm.export_arpa(model, "expected")
    assert (folder / "lm.arpa").read_text() == (folder / "expected").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "train"}, "would overwrite the input"),
        ({"model": "heldout", "heldout": "heldout"}, "would overwrite the input"),
        ({"model": "sub"}, "name a file"),
        ({"model": "train/model"}, "cannot write"),
        ({"text": "blank"}, "blank: has no sentences"),
        ({"heldout": "blank"}, "blank: has no sentences"),
        ({"vocab": "upper"}, "27 of its 27 words.*letter case"),
        ({"order": 0}, "--order is 0"),
        ({"jobs": 0}, "--jobs is 0"),
        ({"kind": "neural"}, "--kind"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(folder, arguments, message):
    (folder / "sub").mkdir()
    (folder / "blank").write_text("\n \n")
    (folder / "upper").write_text("\n".join(TRAIN.upper().split()))
    (folder / "model").write_text("old")
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    with pytest.raises(rflm.InputError, match=message):
        rflm.train(**{"text": "train", "model": "model", "kind": "kn", **arguments})
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == before


def test_export_never_overwrites_its_model():
    rflm.train("train", "model", "kn")
    with pytest.raises(rflm.InputError, match="would overwrite"):
        rflm.export_arpa("model", "./model")
