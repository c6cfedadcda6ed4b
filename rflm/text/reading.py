"""Reading texts and word lists."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from weakref import WeakKeyDictionary

import numpy as np

from rflm.runtime.arrays import Bytes, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.runtime.threads import ordered_map
from rflm.text.corpus import Corpus, split_words
from rflm.text.fields import Block, read_blocks, split_fields
from rflm.text.vocabulary import END, START, UNKNOWN, Vocabulary
from rflm.text.word_table import ABSENT, WordTable

_GRAPH_SYMBOL = re.compile(r"<eps>|<EPS>|#[0-9]+")
_SENTENCES_AT_ONCE = 8192
_tables: WeakKeyDictionary[Vocabulary, WordTable] = WeakKeyDictionary()


def read_corpus(
    path: PathLike, vocabulary: Vocabulary | None = None, jobs: int | None = None
) -> tuple[Corpus, Vocabulary]:
    """Read a sentence a line; a blank line ends a document.

    Without a vocabulary, one is made of the text's words in order of first appearance.
    """
    (corpus,), vocabulary = read_corpora([path], vocabulary, jobs)
    return corpus, vocabulary


def read_corpora(
    paths: Sequence[PathLike], vocabulary: Vocabulary | None = None, jobs: int | None = None
) -> tuple[list[Corpus], Vocabulary]:
    """Read several texts over one vocabulary: the one given, or else all of their words."""
    if vocabulary is not None:
        find = _table_of(vocabulary).find
        return [_encode(read_blocks(path), find, path, jobs) for path in paths], vocabulary
    table = WordTable()
    # New words are numbered as they come, so there is one thread.
    corpora = [_encode(read_blocks(path), table.add, path, jobs=1) for path in paths]
    return corpora, table.vocabulary()


def encode_sentences(
    sentences: Iterable[str | Sequence[str]], vocabulary: Vocabulary, jobs: int | None = None
) -> Corpus:
    """One document. A sentence is a string or its words; an empty one is a sentence too."""
    blocks, find = _blocks_of(iter(sentences)), _table_of(vocabulary).find
    return _encode(blocks, find, "the sentences", jobs, keep_blank=True)


def read_vocabulary(path: PathLike) -> Vocabulary:
    """Read a word a line, or Kaldi's `words.txt` less `<eps>` and `#0`, `#1`, ..."""
    words = []
    for block in read_blocks(path):
        for number, line in enumerate(block.text.decode().split("\n"), block.first_line):
            fields = split_words(line)
            if len(fields) > 2 or (len(fields) == 2 and not fields[1].isdecimal()):
                raise InputError(
                    f"{path}: line {number}: expected a word, or a word and its number, "
                    f"but found {line[:60]!r}: give a word list or a words.txt"
                )
            if fields and not _GRAPH_SYMBOL.fullmatch(fields[0]):
                words.append(fields[0])
    if not words:
        raise InputError(f"{path}: holds no words: give a word list or a words.txt")
    return Vocabulary.from_words(words)


def _table_of(vocabulary: Vocabulary) -> WordTable:
    if vocabulary not in _tables:
        _tables[vocabulary] = WordTable(vocabulary)
    return _tables[vocabulary]


def _blocks_of(sentences: Iterator[str | Sequence[str]]) -> Iterator[Block]:
    for first in count(1, _SENTENCES_AT_ONCE):
        lines = [
            (sentence if isinstance(sentence, str) else " ".join(sentence)).replace("\n", " ")
            for sentence in islice(sentences, _SENTENCES_AT_ONCE)
        ]
        if not lines:
            return
        yield Block("\n".join([*lines, ""]).replace("\r", " ").encode(), first)


def _encode(
    blocks: Iterable[Block],
    look_up: Callable[[Bytes, Ints], Ints],
    path: PathLike,
    jobs: int | None,
    keep_blank: bool = False,
) -> Corpus:
    def encode_block(block: Block) -> tuple[Ints, Ints]:
        """The block's tokens, and how many of them come before each blank line."""
        fields = split_fields(block.text)
        ids = look_up(fields.text, fields.spans)
        filled = (np.diff(fields.line_starts) > 0) | keep_blank
        ids, line_ends = _without_markers(ids, fields.line_starts, path, block.first_line)
        return np.insert(ids, line_ends[filled], END), (line_ends + np.cumsum(filled))[~filled]

    pieces: list[Ints] = [np.empty(0, np.int32)]
    breaks, size = [], 0
    for piece, blank_lines in ordered_map(encode_block, blocks, jobs):
        pieces.append(piece)
        breaks.append(size + blank_lines)
        size += len(piece)
    tokens = np.concatenate(pieces)
    oov_places = np.flatnonzero(tokens == ABSENT)
    tokens[oov_places] = UNKNOWN
    return Corpus(tokens, np.unique(np.concatenate([[0, size], *breaks])), oov_places)


def _without_markers(
    ids: Ints, line_starts: Ints, path: PathLike, first_line: int
) -> tuple[Ints, Ints]:
    """`ids` less any `<s>` that opens a line and `</s>` that closes one; and where lines end."""
    line_ends = line_starts[1:]
    markers = np.flatnonzero((ids == START) | (ids == END))
    if len(markers) == 0:
        return ids, line_ends
    lines = np.searchsorted(line_ends, markers, "right")
    misplaced = markers != np.where(ids[markers] == START, line_starts[lines], line_ends[lines] - 1)
    if misplaced.any():
        raise InputError(
            f"{path}: line {first_line + lines[misplaced][0]}: has <s> or </s> inside it: "
            "put one sentence on each line, and nothing else"
        )
    return np.delete(ids, markers), line_ends - np.searchsorted(markers, line_ends)
