import dataclasses
import gzip
import unicodedata

import pytest

import rescore
from rescore import ErrorCounts, InputError
from rescore.scoring import scores

CLEAN = "a café au lait\nb\nç the end\n"
HYP = {"a": "café lait", "b": "um", "ç": "the and"}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.replace(" ", " \t ").replace("\n", " \n\n \t\n ").encode(),
        CLEAN.strip().encode(),
        unicodedata.normalize("NFD", CLEAN).encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "ref").write_bytes(saved)
    result = rescore.score(tmp_path / "ref", HYP)
    assert result.counts == ErrorCounts(3, 1, 1, 1, utterances=3, wrong_utterances=3)
    assert result.missing == result.extra == ()


@pytest.mark.parametrize("blank", "\v\f\x1c\x85\u00a0\u2028\u3000")
def test_other_blanks_are_part_of_a_word(blank, tmp_path):
    (tmp_path / "ref").write_text(f"u a{blank}b {blank}\n", encoding="utf-8")
    assert rescore.score(tmp_path / "ref", {"u": ""}).ref_length == 2


def test_an_id_joined_to_a_word_by_a_no_break_space_shows_it(caplog):
    rescore.score({"u": "a", "v": "b"}, {"u": "a", "v\u00a0b": ""})
    assert r"not scored: 'v\xa0b'" in caplog.text


def test_markup_is_text():
    assert rescore.score({"u": "M^{ME} (uh) { a / b }"}, {"u": "M^{ME} a"}).errors == 5
    tags = {"u": "<s> <unk> <<x </s>"}, {"u": "<s> <UNK> <x </s>"}
    assert rescore.score(*tags, ignore_case=False).errors == 2
    assert rescore.score(*tags, ignore_case=True).errors == 1


@pytest.mark.parametrize(
    ("unit", "errors", "length"), [("word", 2, 3), ("char", 2, 11), ("mixed", 2, 7)]
)
def test_units(unit, errors, length):
    result = rescore.score(
        {"u": "我用gmail 发邮件 <unk>"}, {"u": "我用email 发油件 <unk>"}, unit=unit
    )
    assert (result.errors, result.ref_length) == (errors, length)


def test_characters_ignore_spaces_and_composition():
    assert rescore.score({"u": "ab cé"}, {"u": "a bce\u0301"}, unit="char").errors == 0


def test_the_styles_can_differ_in_total():
    pair = {"u": "a b c d e"}, {"u": "x y z a b"}
    assert [rescore.score(*pair, style=style).errors for style in ("kaldi", "sclite")] == [5, 6]


@pytest.mark.parametrize(
    ("ref", "hyp", "errors", "rate"), [("", "a b", 2, None), ("a b", "", 2, 100), ("", "", 0, None)]
)
def test_empty_sides(ref, hyp, errors, rate):
    result = rescore.score({"u": ref}, {"u": hyp})
    assert (result.errors, result.error_rate) == (errors, rate)


def test_missing_and_extra_ids_are_named(caplog):
    result = rescore.score({"kept": "a", "lost": "b c"}, {"kept": "a", "stray": "d"})
    assert (result.missing, result.extra) == (("lost",), ("stray",))
    assert (result.errors, result.counts.deletions) == (2, 2)
    assert "deleted: lost" in caplog.text
    assert "not scored: stray" in caplog.text


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        (b"u a\n\nv b\nu c\nv d\n", r"line 4 repeats the id of line 1 \(repeated: u v\)"),
        (b"\n \n", "no utterances"),
        (b"a b (u)\n", "no utterance id is in"),
        (b"u caf\xe9\n", "not UTF-8"),
        (gzip.compress(b"u a b c\n" * 9, mtime=0)[:-9], "truncated"),
    ],
)
def test_bad_references(ref, message, tmp_path):
    (tmp_path / "ref").write_bytes(ref)
    with pytest.raises(InputError, match=message):
        rescore.score(tmp_path / "ref", {"u": "a"})


def test_bad_arguments():
    with pytest.raises(InputError, match="unknown unit 'phone'"):
        rescore.score(HYP, HYP, unit="phone")
    with pytest.raises(InputError, match="join lists"):
        rescore.score(HYP, {"a": ["x"]})


def test_an_overlong_utterance_is_refused(monkeypatch):
    monkeypatch.setattr(scores, "LONGEST_UTTERANCE", 2)
    with pytest.raises(InputError, match="utterance u has 3 words"):
        rescore.score({"u": "a"}, {"u": "a b c"})


@pytest.mark.parametrize("unit", ["word", "char"])
def test_sides_in_different_case_are_refused(unit):
    pair = {"u": "ÉTÉ IS HOT"}, {"u": "été is hot"}
    with pytest.raises(InputError, match=r"letter case.*--ignore-case"):
        rescore.score(*pair, unit=unit)
    assert rescore.score(*pair, unit=unit, ignore_case=True).errors == 0
    assert rescore.score(*pair, unit=unit, ignore_case=False).error_rate == 100


def test_a_few_capitals_are_errors_and_are_noted(caplog):
    assert rescore.score({"u": "Once upon a time"}, {"u": "once upon a time"}).errors == 1
    assert "'once' for 'Once'" in caplog.text


def test_counts_add_up_and_cannot_change():
    result = rescore.score({"a": "café au lait", "b": "", "ç": "the and"}, HYP)
    assert sum(result.by_utterance.values()) == result.counts
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.counts.correct = 0
