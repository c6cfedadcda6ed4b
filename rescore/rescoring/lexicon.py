"""A model's ids for the words of a word table."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rescore.formats.symbols import WordTable
from rescore.lattice.batch import EPSILON, LatticeBatch
from rescore.rescoring.options import Case
from rflm.runtime.arrays import Flags, Ints
from rflm.runtime.errors import InputError
from rflm.text.vocabulary import END, SPECIAL_SPELLINGS, UNKNOWN, Vocabulary

_NO_WORD = re.compile(r"#[0-9]+")
_FEWEST_WORDS = 10  # Among fewer, only a wrong case is told from chance.
_NAMED_WORDS = 5


@dataclass(frozen=True)
class Lexicon:
    """Arrays over the table's ids, with one more entry for `FINAL`, which indexes from the end."""

    table: WordTable
    ids: Ints
    lacks: Flags
    """The real words that the model does not know."""
    vocabulary: Vocabulary | None = None

    @classmethod
    def of(cls, table: WordTable, vocabulary: Vocabulary, case: Case | None) -> "Lexicon":
        """Match by spelling. A word that the model lacks is tried again in `case`."""
        ids = np.append(vocabulary.ids(table.words), np.int32(END))
        if case is not None:
            missed = np.flatnonzero(ids == UNKNOWN)
            ids[missed] = vocabulary.ids(map(getattr(str, case), table.spell(missed)))
        return cls(table, ids, real_words(table, ids == UNKNOWN), vocabulary)

    def count_unknown(self, batch: LatticeBatch) -> Counter[str]:
        """The arcs of `batch` that each unknown word is on."""
        words, counts = np.unique(batch.words[self.lacks[batch.words]], return_counts=True)
        return Counter(dict(zip(self.table.spell(words), counts.tolist(), strict=True)))

    def require_known(self, batch: LatticeBatch, model: str) -> None:
        """Stop if most of the words in `batch` are unknown to `model`, and say why."""
        unknown, total = self.count_unknown(batch), int((batch.words > EPSILON).sum())
        if 2 * unknown.total() <= total:
            return
        case = self._better_case(unknown)
        if case is None and total < _FEWEST_WORDS:
            return
        remedy = (
            f"its words are in {case} case: pass --case {case}"
            if case
            else f"check that it has the same language and units, and that {self.table.file} is "
            "the table of these lattices"
        )
        raise InputError(
            f"{batch.files[0]}: {unknown.total() / total:.0%} of the words ({commonest(unknown)}) "
            f"are unknown to {model}: {remedy}"
        )

    def _better_case(self, unknown: Counter[str]) -> Case | None:
        if (vocabulary := self.vocabulary) is None:
            return None
        for case in Case:
            found = sum([n for word, n in unknown.items() if getattr(word, case)() in vocabulary])
            if 2 * found > unknown.total():
                return case
        return None


def real_words(table: WordTable, chosen: Flags) -> Flags:
    """`chosen` without epsilon, unused ids, disambiguation symbols and the special words."""
    ids = np.flatnonzero(chosen[:-1] & table.in_use)
    real = np.zeros(len(chosen), np.bool_)
    real[ids] = [
        word not in SPECIAL_SPELLINGS and not _NO_WORD.fullmatch(word) for word in table.spell(ids)
    ]
    real[EPSILON] = False
    return real


def commonest(words: Counter[str]) -> str:
    named = " ".join(word for word, _ in words.most_common(_NAMED_WORDS))
    return f"{named} ..." if len(words) > _NAMED_WORDS else named
