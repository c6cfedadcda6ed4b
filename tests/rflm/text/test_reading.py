import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflm import Corpus, InputError, Vocabulary, encode_sentences, read_corpus, read_vocabulary
from rflm.text import fields

CLEAN = "the cat sat\na <unk> ran\n\nthe end\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def documents(corpus, vocabulary):
    parts = np.split(corpus.tokens, corpus.document_starts[1:-1]) if len(corpus.tokens) else []
    assert corpus.document_starts[[0, -1]].tolist() == [0, len(corpus.tokens)]
    return [[vocabulary.words[token] for token in part] for part in parts]


SPELLINGS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "joined files with boms": "\ufeff" + CLEAN.replace("\na", "\n\ufeffa"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last newline": CLEAN.strip(),
    "padded": "\n \n" + CLEAN.replace(" ", " \t").replace("\n", "\t\n ") + "\n\n",
    "wrapped": re.sub("(.+)", r"<s> \1 </s>", CLEAN),
    "ended": re.sub("(.+)", r"\1 </S>", CLEAN),
    "upper-case unknown": CLEAN.replace("<unk>", "<UNK>"),
}


@pytest.mark.parametrize("block_size", [1, 1 << 20])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_text_as_people_save_it(saved, monkeypatch, spelling, block_size):
    monkeypatch.setattr(fields, "BLOCK_SIZE", block_size)
    corpus, vocabulary = read_corpus(saved(SPELLINGS[spelling]))
    assert " ".join(vocabulary.words) == "<unk> <s> </s> the cat sat a ran end"
    assert [" ".join(words) for words in documents(corpus, vocabulary)] == [
        "the cat sat </s> a <unk> ran </s>",
        "the end </s>",
    ]


@given(st.lists(st.sampled_from([*"ab \t\n\v\f\x85\xa0\u2028\u3000語", "eight888"]), max_size=60))
def test_words_are_cut_only_at_space_tab_and_newline(saved, pieces):
    text = "".join(pieces)
    expected = [[]]
    for line in text.split("\n"):
        if words := [word for word in line.replace("\t", " ").split(" ") if word]:
            expected[-1] += [*words, "</s>"]
        else:
            expected.append([])
    corpus, vocabulary = read_corpus(saved(text))
    assert documents(corpus, vocabulary) == [words for words in expected if words]
    assert len(set(vocabulary.words)) == len(vocabulary)


def test_many_words_that_share_long_prefixes(saved):
    words = [f"{'x' * (number % 30)}{number}" for number in range(30000)]
    corpus, vocabulary = read_corpus(saved(" ".join(words + words)))
    assert vocabulary.words[3:] == words
    assert corpus.tokens[:-1].tolist() == 2 * list(range(3, 30003))


def test_a_written_unknown_word_is_not_outside_the_vocabulary(saved):
    vocabulary, lines = Vocabulary.from_words(["a"]), ["a <unk> b", "A <UNK>"]
    from_file, _ = read_corpus(saved("\n".join(lines)), vocabulary)
    for corpus in (from_file, encode_sentences(lines, vocabulary)):
        assert corpus.tokens.tolist() == [3, 0, 0, 2, 0, 0, 2]
        assert corpus.oov_places.tolist() == [2, 4]


def test_every_sentence_in_memory_is_kept():
    sentences = ["a a\r\n", "", ["<s>", "a", "</s>"], [], "a\na"]
    corpus = encode_sentences(iter(sentences * 2000), Vocabulary.from_words(["a"]))
    assert corpus.tokens.tolist() == [3, 3, 2, 2, 3, 2, 2, 3, 3, 2] * 2000
    assert corpus.document_starts.tolist() == [0, 20000]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n\nb </s> <s> c\n", "line 3: has <s> or </s> inside"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("café\n".encode("latin-1"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
    ],
)
def test_faults_are_named(saved, monkeypatch, content, message):
    monkeypatch.setattr(fields, "BLOCK_SIZE", 1)
    with pytest.raises(InputError, match=message):
        read_corpus(saved(content))


@pytest.mark.parametrize(
    "content",
    ["b\n#tag\nb\n\na", "<eps> 0\r\nb 1\r\n<unk>\t2\r\n#tag 3\r\na 4\r\n#0 5\r\n#1 6\r\n<s> 7\r\n"],
)
def test_word_lists_and_symbol_tables(saved, content):
    assert read_vocabulary(saved(content)).words == ["<unk>", "<s>", "</s>", "b", "#tag", "a"]


def test_a_vocabulary_keeps_its_spelling_of_the_unknown_word(saved):
    vocabulary = read_vocabulary(saved("a 1\n<UNK> 2\n"))
    assert vocabulary.words == ["<UNK>", "<s>", "</s>", "a"]
    assert vocabulary.ids(["<unk>", "<UNK>", "a"]).tolist() == [0, 0, 3]
    assert "<unk>" in vocabulary and "b" not in vocabulary


@pytest.mark.parametrize(("content", "message"), [("a\nthe cat\n", "line 2"), ("\n", "no words")])
def test_what_is_not_a_word_list(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_vocabulary(saved(content))


@given(st.lists(st.tuples(st.sampled_from(["a", "a oov", "oov oov a", ""]), st.booleans())))
def test_selecting_and_joining_equal_editing_the_file(saved, lines):
    vocabulary = Vocabulary.from_words(["a"])
    whole, _ = read_corpus(saved("\n".join(line for line, _ in lines)), vocabulary)
    kept = whole.select(np.array([keep for line, keep in lines if line], bool))
    edited = "\n".join(line for line, keep in lines if keep or not line)
    expected, _ = read_corpus(saved(f"{edited}\n\n{edited}"), vocabulary)
    found = Corpus.concatenate([kept, kept])
    for name in ("tokens", "document_starts", "oov_places"):
        assert getattr(found, name).tolist() == getattr(expected, name).tolist()
