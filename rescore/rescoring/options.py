"""The settings of rescoring. Imports nothing slow."""

import math
from dataclasses import dataclass
from enum import StrEnum

from rflm.runtime.errors import InputError

LM_WEIGHT = 10.0
BEAM = 6.0
MAX_ARCS, MAX_EXACT_ARCS = 50_000, 2_000_000
MAX_HISTORIES = 16


class Case(StrEnum):
    UPPER = "upper"
    LOWER = "lower"


class Route(StrEnum):
    """How the old LM's costs got into the lattices."""

    CHEAPEST = "cheapest"
    BACKOFF = "backoff"


class Format(StrEnum):
    KALDI = "kaldi"
    KALDI_TEXT = "kaldi-text"


@dataclass(frozen=True)
class RescoringOptions:
    """The options of `rescore apply` that `Rescorer` takes, under the same names."""

    exact: bool = False
    lm_weight: float = LM_WEIGHT
    beam: float = BEAM
    max_arcs: int | None = None
    max_histories: int = MAX_HISTORIES
    interpolate: float = 1.0
    old_lm_scale: float = 1.0
    unk_cost: float | None = None
    case: Case | None = None
    check_old_lm: bool = True
    old_unk_cost: float = 0.0
    """What an earlier rescoring added for a word that the old LM lacks."""

    def __post_init__(self) -> None:
        for name, valid, wanted in (
            ("lm_weight", 0 < self.lm_weight < math.inf, "a number above 0"),
            ("beam", self.beam >= 0, "0 or more"),
            ("max_arcs", self.max_arcs is None or self.max_arcs >= 1, "1 or more"),
            ("max_histories", 1 <= self.max_histories <= 10_000, "1 to 10000"),
            ("interpolate", 0 <= self.interpolate <= 1, "a share from 0 to 1"),
            ("old_lm_scale", 0 <= self.old_lm_scale < math.inf, "0 or more"),
            ("unk_cost", math.isfinite(self.unk_cost or 0), "a finite number"),
            ("case", self.case in (None, *Case), "upper or lower"),
        ):
            if not valid:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} is {getattr(self, name)}: give {wanted}")

    @property
    def arc_limit(self) -> int:
        return self.max_arcs or (MAX_EXACT_ARCS if self.exact else MAX_ARCS)
