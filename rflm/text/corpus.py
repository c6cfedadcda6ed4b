"""Text as word ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rflm.runtime.arrays import Flags, Ints
from rflm.text.vocabulary import END

split_words = re.compile(r"[^ \t\r\n]+").findall
"""The words of a line. `str.split` would also cut at a no-break space, which may be in a word."""


@dataclass(frozen=True)
class Corpus:
    """Sentences in one int32 array, each followed by `END`; `START` is never stored."""

    tokens: Ints
    document_starts: Ints
    """The first token of each document, then the number of tokens."""
    oov_places: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The tokens that are `UNKNOWN` because the vocabulary lacks them, not written as `<unk>`."""

    @classmethod
    def concatenate(cls, parts: Sequence["Corpus"]) -> "Corpus":
        """The documents of one or more corpora over the same vocabulary, in order."""
        offsets = np.cumsum([0, *(len(part.tokens) for part in parts)])
        placed = list(zip(parts, offsets, strict=False))
        return cls(
            np.concatenate([part.tokens for part in parts]),
            np.concatenate(
                [*(part.document_starts[:-1] + at for part, at in placed), offsets[-1:]]
            ),
            np.concatenate([part.oov_places + at for part, at in placed]),
        )

    def select(self, sentence_mask: Flags) -> "Corpus":
        """The flagged sentences, each still in its own document."""
        lengths = np.diff(self.sentence_starts)
        kept = np.repeat(sentence_mask, lengths)
        dropped_before = np.concatenate(([0], np.cumsum(np.where(sentence_mask, 0, lengths))))

        def moved(places: Ints) -> Ints:
            return (
                places - dropped_before[np.searchsorted(self.sentence_starts, places, "right") - 1]
            )

        return Corpus(
            self.tokens[kept],
            np.unique(moved(self.document_starts)),
            moved(self.oov_places[kept[self.oov_places]]),
        )

    @cached_property
    def sentence_starts(self) -> Ints:
        """The first token of each sentence, then the number of tokens."""
        return np.concatenate(([0], np.flatnonzero(self.tokens == END) + 1))

    @property
    def sentence_count(self) -> int:
        return len(self.sentence_starts) - 1
