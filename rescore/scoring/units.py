"""From words to the numbered units that are aligned."""

import re
from collections.abc import Iterable, Sequence

from rescore.formats.transcripts import Transcripts, canonical
from rescore.scoring.options import ScoringOptions, Unit
from rescore.sequences import Sequences

CJK = (
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7ff"  # Hangul
    "\u2e80-\u2fdf\u3000-\u312f\u3190-\u33ff"  # radicals, punctuation, kana, bopomofo
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\ufe30-\ufe4f\uff01-\uff0f\uff1a-\uff20\uff5b-\uffdc"  # wide punctuation, narrow kana
)
MIXED_UNIT = re.compile(f"[{CJK}]|[^{CJK}]+")
# Kaldi's character scoring keeps these whole: they stand for a sound, and spell nothing.
TAG = re.compile(r"\[.*\]|<.*>|!SIL", re.IGNORECASE)


def fold_case(word: str) -> str:
    """Unicode's canonical caseless form."""
    return canonical(canonical(word).casefold())


def split_word(word: str, unit: Unit) -> Sequence[str]:
    if unit is Unit.WORD or TAG.fullmatch(word):
        return (word,)
    return word if unit is Unit.CHAR else MIXED_UNIT.findall(word)


class UnitTable:
    """Numbers units as it meets them, so that equal units on either side get the same number."""

    def __init__(self, options: ScoringOptions) -> None:
        self._unit = options.unit
        self._normalise = fold_case if options.ignore_case else canonical
        self._numbers: dict[str, int] = {}

    def spell(self, words: Iterable[str]) -> Sequences:
        """The units of each word."""
        numbers = self._numbers
        spellings = (split_word(self._normalise(word), self._unit) for word in words)
        return Sequences.from_lists(
            [[numbers.setdefault(unit, len(numbers)) for unit in units] for units in spellings]
        )

    def encode(self, text: Transcripts) -> Sequences:
        """The units of each utterance."""
        return text.utterances.substitute(self.spell(text.words))
