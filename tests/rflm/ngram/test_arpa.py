import gzip
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rflm
from rflm.text import fields
from tests.rflm.ngram.reference import WORDS, backoff_logprob, estimate, texts

CLEAN = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-1.500000\t<unk>
-99.000000\t<s>\t-0.250000
-0.750000\t</s>
-0.500000\ta\t-0.125000
-0.625000\tb\t0.062500

\\2-grams:
-0.300000\t<s> a\t-0.400000
-0.200000\ta b
-0.100000\tb </s>

\\3-grams:
-0.050000\t<s> a b

\\end\\
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("arpa") / "lm.arpa"

    def read_text(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rflm.load_model(path, jobs=1)

    return read_text


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("arpa") / "out.arpa"

    def write(model):
        rflm.export_arpa(model, path, jobs=1)
        return path.read_bytes().decode()

    return write


SPELLINGS = {
    "clean": CLEAN,
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "spaces": CLEAN.replace("\t", "  ").replace("\n", " \n "),
    "tabs": CLEAN.replace(" ", "\t"),
    "no blank lines": CLEAN.replace("\n\n", "\n").strip(),
    "padded counts": CLEAN.replace("=", " =\t  "),
    "prose around": "Made from \\data\\ like so:\n\\1-grams:\np w\n\\end\\\n"
    + CLEAN
    + "The end.\n",
    "upper-case unknown": CLEAN.replace("<unk>", "<UNK>"),
    "start as lmplz has it": CLEAN.replace("-99.000000", "0"),
    "start as minus infinity": CLEAN.replace("-99.000000", "-inf"),
    "exponents": CLEAN.replace("-0.050000", "-5E-02").replace("0.062500", "+.00625e+1"),
    "back-off at the top": CLEAN.replace("<s> a b", "<s> a b\t-1"),
    "back-off after the end": CLEAN.replace("b </s>", "b </s>\t-1"),
    "unsorted": CLEAN.replace("-0.200000\ta b\n-0.100000\tb </s>", "-0.1\tb </s>\n-0.2\ta b"),
}


@pytest.mark.parametrize("block_size", [1, 1 << 20])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_read_leniently_and_written_strictly(read, written, monkeypatch, spelling, block_size):
    monkeypatch.setattr(fields, "BLOCK_SIZE", block_size)
    assert written(read(SPELLINGS[spelling])) == CLEAN


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ("-1\t</s> <s>\n-1\ta <s>\n-1\t</s> a\n", "skipped 3 n-grams"),
        ("-1\ta zebra\n", "skipped 1 n-grams"),
        ("-3\ta b\n-2\t<s> a\t-7\n", "skipped 2 repeated"),
    ],
)
def test_skipped_entries_are_counted(read, written, caplog, extra, warning):
    assert written(read(CLEAN.replace("\\2-grams:\n", "\\2-grams:\n" + extra))) == CLEAN
    assert warning in caplog.text
    assert "the header promises 3 2-grams" in caplog.text


def test_a_positive_log_probability_is_read_as_zero(read, written, caplog):
    assert "0.000000\ta b\n" in written(read(CLEAN.replace("-0.200000", "0.004")))
    assert "1 positive" in caplog.text


@pytest.mark.parametrize("block_size", [1, 1 << 20])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.200000\ta b", "-0.2\ta", "line 15: expected a log probability, 2 words"),
        ("-0.200000\ta b", "-0.2\ta b a", "line 15"),
        ("-0.200000\ta b", "-0.2\ta b -1 -1", "line 15"),
        *(("-0.200000", bad, "line 15") for bad in ["-0,2", "nan", "inf", "-", "1e", "-1.2.3"]),
        ("ngram 2=3", "ngram two", "line 3"),
        ("\\3-grams:", "\\1-grams:", "line 18"),
        ("\\3-grams:", "\\3000000-grams:", "line 18"),
        ("\\end\\", "", "truncated"),
        ("\\data\\", "", "not a model"),
        ("\\data\\", "iARPA\n\\data\\", "compile-lm"),
        ("-0.750000\t</s>\n", "", "no unigram </s>"),
    ],
)
def test_faults_are_named(read, monkeypatch, old, new, message, block_size):
    monkeypatch.setattr(fields, "BLOCK_SIZE", block_size)
    with pytest.raises(rflm.InputError, match=message):
        read(CLEAN.replace(old, new))


def test_every_truncation_is_an_error(read):
    for content in (CLEAN.strip().encode(), gzip.compress(CLEAN.encode())):
        for size in range(len(content)):
            with pytest.raises(rflm.InputError):
                read(content[:size])


def test_a_model_without_an_unknown_word(read, written):
    text = CLEAN.replace("-1.500000\t<unk>\n", "").replace("1=5", "1=4")
    model = read(text)
    assert read(CLEAN).has_unknown and not model.has_unknown
    assert rflm.score(model, ["zebra"])[0][0] == pytest.approx(-100.25 * math.log(10))
    assert rflm.perplexity(model, ["a zebra <unk>"]).oovs == 2
    assert written(model) == text


def test_only_space_and_tab_separate_words(read, written):
    text = CLEAN.replace("\tb", "\t\u3000").replace(" b", " \u3000").replace("\ta", "\t\\\v\xa0")
    text = text.replace(" a", " \\\v\xa0")
    assert read(text).vocabulary.words[3:] == ["\\\v\xa0", "\u3000"]
    assert written(read(text)) == text


logs = st.integers(-30, 0).map(lambda tenths: tenths / 10)
ngrams = st.tuples(
    st.sampled_from(["<s>", *WORDS]),
    st.lists(st.sampled_from(WORDS[:2]), max_size=3),
    st.sampled_from([*WORDS[:2], "</s>"]),
).map(lambda parts: (parts[0], *parts[1], parts[2]))


@given(st.dictionaries(ngrams, st.tuples(logs, st.just(0) | logs), max_size=30), texts)
def test_any_set_of_ngrams_backs_off_by_the_definition(read, written, higher, sentences):
    """Histories and suffixes are missing at random, and some sections are empty."""
    entries = {(word,): (-1, -0.1 * k) for k, word in enumerate(["<s>", "</s>", *WORDS])} | higher
    sections = {k: [ngram for ngram in entries if len(ngram) == k] for k in range(1, 6)}
    lines = ["\\data\\", *(f"ngram {k}={len(listed)}" for k, listed in sections.items())]
    for k, listed in sections.items():
        lines.append(f"\\{k}-grams:")
        lines += [f"{entries[ngram][0]} {' '.join(ngram)} {entries[ngram][1]}" for ngram in listed]
    model = read("\n".join([*lines, "\\end\\"]))
    sentences = sentences + [[w for w in ngram if w in WORDS] for ngram in higher]
    events = [
        (("<s>", *sentence[:place]), word)
        for sentence in sentences
        for place, word in enumerate([*sentence, "</s>"])
    ]
    expected = np.array(
        [[backoff_logprob(entries, k, *event) for k in range(1, 6)] for event in events]
    )
    corpus = rflm.encode_sentences(sentences, model.vocabulary)
    by_order, _ = model.advance_by_order(model.states_before(corpus), corpus.tokens)
    np.testing.assert_allclose(by_order, expected, atol=1e-4)
    np.testing.assert_allclose(read(written(model)).score(corpus), expected[:, -1], atol=1e-4)


@given(texts, st.integers(1, 6))
def test_an_estimated_model_survives_the_round_trip(read, written, sentences, order):
    model = estimate(sentences, order)
    again = read(written(model))
    assert again.discounts is None
    assert np.array_equal(again.trie.words, model.trie.words)
    np.testing.assert_allclose(again.trie.logprobs, model.trie.logprobs, atol=1e-5)
    np.testing.assert_allclose(again.trie.backoffs, model.trie.backoffs, atol=1e-5)


def test_other_toolkits_files_score_as_they_are_listed(data):
    paths = [*data.glob("formats/k*/*.arpa"), *data.glob("formats/pocketsphinx/*.lm*")]
    assert len(paths) >= 13
    for path in paths:
        text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
        entries, order = {}, 0
        for line in text.replace("<UNK>", "<unk>").rsplit("\\data\\", 1)[1].splitlines():
            if line.strip().endswith("-grams:"):
                order = int(line[1])
            elif order and len(parts := line.split()) > order:
                backoff = float(parts[-1]) if len(parts) > order + 1 else 0
                entries[tuple(parts[1 : order + 1])] = (float(parts[0]), backoff)
        sentences = [[w for w in ngram if w not in ("<s>", "</s>")] for ngram in entries]
        expected = [
            backoff_logprob(entries, order, ("<s>", *sentence[:place]), word)
            for sentence in sentences
            for place, word in enumerate([*sentence, "</s>"])
        ]
        found = rflm.score(path, sentences).per_token
        np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=str(path))
