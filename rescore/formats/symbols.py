"""Kaldi's `words.txt`."""

import logging
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rescore.formats.specifiers import parse_input
from rescore.lattice.batch import EPSILON, LatticeBatch
from rflm.runtime.arrays import Flags, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_text

log = logging.getLogger(__name__)

LARGEST_ID = 50_000_000
_ENTRY = re.compile(r"^[ \t]*([^ \t\n]+)[ \t]+([0-9]{1,12})[ \t]*$", re.MULTILINE)
_NONBLANK = re.compile(r"^[ \t]*[^ \t\n]", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class WordTable:
    """The words that lattices' ids stand for."""

    words: list[str]
    """By id, with an empty string for an id that is not in use."""
    file: str = "the word table"

    @cached_property
    def in_use(self) -> Flags:
        return np.fromiter(map(bool, self.words), np.bool_, len(self.words))

    def spell(self, ids: Ints) -> list[str]:
        """The words of `ids`, which come from a batch that has passed `check`."""
        return [self.words[number] for number in ids.tolist()]

    def check(self, batch: LatticeBatch) -> None:
        """Stop if `batch` has a word id that this table lacks."""
        listed = self.in_use.take(batch.words, mode="clip") & (batch.words < len(self.words))
        strays = np.flatnonzero(~listed & (batch.words > EPSILON))
        if len(strays):
            raise InputError(
                f"{batch.name(batch.lattice_of(strays)[0])}: word id {batch.words[strays[0]]} is "
                f"not in {self.file}: pass the words.txt of the decoding graph as --words"
            )


def read_word_table(file: PathLike) -> WordTable:
    """Read lines of `word id`."""
    with open_text(file) as stream:
        text = stream.read()
    entries = _ENTRY.findall(text)
    if not entries or len(entries) != len(_NONBLANK.findall(text)):
        lines = enumerate(text.split("\n"), 1)
        line = next((n for n, line in lines if _NONBLANK.match(line) and not _ENTRY.match(line)), 1)
        raise InputError(f"{file}: line {line} is not a word and its id: pass Kaldi's words.txt")
    ids = [int(number) for _, number in entries]
    if max(ids) > LARGEST_ID:
        raise InputError(
            f"{file}: id {max(ids)} is past the limit, {LARGEST_ID}: renumber the words"
        )
    words = [""] * (max(ids) + 1)
    for (word, _), number in zip(entries, ids, strict=True):
        if words[number] and words[number] != word:
            raise InputError(
                f"{file}: id {number} is both {words[number]} and {word}: give each word its own"
            )
        words[number] = word
    return WordTable(words, str(file))


def find_word_table(source: PathLike, words: PathLike | WordTable | None = None) -> WordTable:
    """The table for the lattices at `source`: `words` if given, or else the one that lies by them.

    That is `words.txt` in their directory, in `../graph*/`, or in `../`, in this order.
    """
    if isinstance(words, WordTable):
        return words
    if words is not None:
        return read_word_table(words)
    if (place := parse_input(source).path) is not None:
        place.stat()  # A mistyped input should be reported as that.
        folder = place.resolve() if place.is_dir() else place.resolve().parent
        for pattern in ("words.txt", "../graph*/words.txt", "../words.txt"):
            if found := sorted(file.resolve() for file in folder.glob(pattern)):
                return _only_table(source, found)
    raise InputError(
        f"{source}: no word table: pass the words.txt of the decoding graph as --words"
    )


def _only_table(source: PathLike, files: list[Path]) -> WordTable:
    table = read_word_table(files[0])
    for other in files[1:]:
        if read_word_table(other).words != table.words:
            raise InputError(f"{source}: {files[0]} and {other} differ: choose one with --words")
    log.info("words are from %s", files[0])
    return table
