"""What counts as an error. Imports nothing slow, so that the command line can use it."""

from dataclasses import dataclass
from enum import StrEnum

from rflm.runtime.errors import InputError


class Unit(StrEnum):
    """What is counted: words, characters, or CJK characters and other words."""

    WORD = "word"
    CHAR = "char"
    MIXED = "mixed"

    @property
    def metric(self) -> str:
        """The usual name of the error rate."""
        return {"word": "WER", "char": "CER", "mixed": "MER"}[self]

    @property
    def plural(self) -> str:
        return {"word": "words", "char": "characters", "mixed": "units"}[self]


class Style(StrEnum):
    """Whose alignment is reproduced: that of Kaldi's `compute-wer`, or of NIST's `sclite`."""

    KALDI = "kaldi"
    SCLITE = "sclite"


@dataclass(frozen=True)
class ScoringOptions:
    """The settings that every comparison of hypotheses with references shares."""

    unit: Unit = Unit.WORD
    style: Style = Style.KALDI
    ignore_case: bool | None = None
    """None: case matters, and sides that are mostly in different case are refused."""

    @classmethod
    def parse(cls, unit: str, style: str, ignore_case: bool | None) -> "ScoringOptions":
        for name, value, choices in (("unit", unit, Unit), ("style", style, Style)):
            if value not in list(choices):
                raise InputError(f"unknown {name} {value!r}: use {' or '.join(choices)}")
        return cls(Unit(unit), Style(style), ignore_case)
