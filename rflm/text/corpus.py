"""Text as word ids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rflm.runtime.arrays import Ints
from rflm.text.vocabulary import END


@dataclass(frozen=True)
class Corpus:
    """Sentences in one int32 array, each followed by `END`; `START` is never stored."""

    tokens: Ints
    document_starts: Ints
    """The first token of each document, then the number of tokens."""

    @cached_property
    def sentence_starts(self) -> Ints:
        """The first token of each sentence, then the number of tokens."""
        return np.concatenate(([0], np.flatnonzero(self.tokens == END) + 1))
