"""The mapping between words and ids."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from rflm.runtime.arrays import Bytes, Ints

UNKNOWN, START, END = 0, 1, 2
SPECIAL_WORDS = ("<unk>", "<s>", "</s>")


class Vocabulary:
    """Words numbered from 0, beginning with `<unk>`, `<s>` and `</s>`."""

    def __init__(self, spellings: Bytes, size: int) -> None:
        """`spellings` is the words in UTF-8, each ended by a newline. It is decoded on demand."""
        self.spellings = spellings
        self._size = size

    @classmethod
    def from_words(cls, words: Iterable[str]) -> "Vocabulary":
        """The special words, then each other word in order of first appearance."""
        distinct = dict.fromkeys((*SPECIAL_WORDS, *words))
        text = "".join(f"{word}\n" for word in distinct)
        return cls(np.frombuffer(text.encode(), np.uint8), len(distinct))

    def __len__(self) -> int:
        return self._size

    @cached_property
    def words(self) -> list[str]:
        return self.spellings.tobytes().decode().split("\n")[:-1]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def ids(self, words: Iterable[str]) -> Ints:
        """The id of each word, `UNKNOWN` for those outside the vocabulary."""
        find = self._numbers.get
        return np.array([find(word, UNKNOWN) for word in words], np.int32)
