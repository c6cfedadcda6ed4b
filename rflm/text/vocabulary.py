"""The mapping between words and ids."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from rflm.runtime.arrays import Bytes, Ints

UNKNOWN, START, END = 0, 1, 2
SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
SPECIAL_SPELLINGS = (*SPECIAL_WORDS, "<UNK>", "<S>", "</S>")
"""The special words, then the other way to write each."""


class Vocabulary:
    """Words numbered from 0, beginning with `<unk>`, `<s>` and `</s>`."""

    def __init__(self, spellings: Bytes, size: int) -> None:
        """`spellings` is the words in UTF-8, each ended by a newline. It is decoded on demand."""
        self.spellings = spellings
        self._size = size

    @classmethod
    def from_words(cls, words: Iterable[str]) -> "Vocabulary":
        """The special words, then each other word in order of first appearance."""
        given = dict.fromkeys(words)
        # A model exported for a `words.txt` that has <UNK> must spell it the same way.
        unknown = "<UNK>" if "<UNK>" in given and "<unk>" not in given else "<unk>"
        ordinary = (word for word in given if word not in SPECIAL_SPELLINGS)
        distinct = [unknown, *SPECIAL_WORDS[1:], *ordinary]
        text = "".join(f"{word}\n" for word in distinct)
        return cls(np.frombuffer(text.encode(), np.uint8), len(distinct))

    def __len__(self) -> int:
        return self._size

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    @cached_property
    def words(self) -> list[str]:
        return self.spellings.tobytes().decode().split("\n")[:-1]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = {word: number for number, word in enumerate(self.words)}
        numbers.update(zip(SPECIAL_SPELLINGS, 2 * (UNKNOWN, START, END), strict=True))
        return numbers

    def ids(self, words: Iterable[str]) -> Ints:
        """The id of each word, `UNKNOWN` for those outside the vocabulary."""
        find = self._numbers.get
        return np.array([find(word, UNKNOWN) for word in words], np.int32)
