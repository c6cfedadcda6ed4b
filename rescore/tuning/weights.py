"""How a path's costs are combined, and the file that records it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from rescore.lattice.batch import ACOUSTIC, EPSILON, NEW_LM, OLD_LM, UNKNOWN_WORDS, LatticeBatch
from rflm.runtime.arrays import Floats
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_text, write_text

VERSION = 1


@dataclass(frozen=True)
class Weights:
    """A path costs acoustic / `lm_weight` + its other costs + `word_penalty` a word."""

    lm_weight: float = 10.0
    word_penalty: float = 0.0
    interpolate: float | None = None
    """The new LM's share against the old, for lattices that hold the two apart."""
    unk_cost: float | None = None
    """The cost of a word that the new LM lacks, for lattices that count those."""
    scales: Mapping[str, float] = field(default_factory=dict)
    """The factor of any other cost column, by name; 1 for those not named."""

    def __post_init__(self) -> None:
        for name, value in self.values().items():
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InputError(f"{name} is {value!r}: give a number")
            if not abs(value) <= 1e9:
                raise InputError(f"{name} is {value}: give a finite number, of at most 1e9")
        if self.lm_weight < 1e-9:
            raise InputError(f"lm_weight is {self.lm_weight:g}: give a number above 0")

    @property
    def share(self) -> float:
        """`interpolate`, which is 1 unless it is set."""
        return 1.0 if self.interpolate is None else self.interpolate

    def values(self) -> dict[str, float]:
        """Every weight that is set, by name."""
        values = {"lm_weight": self.lm_weight, "word_penalty": self.word_penalty}
        optional = {"interpolate": self.interpolate, "unk_cost": self.unk_cost}
        return values | {k: v for k, v in optional.items() if v is not None} | dict(self.scales)

    def with_values(self, values: Mapping[str, float]) -> "Weights":
        """These weights with some changed, named as in `values()`."""
        own: dict[str, Any] = {name: values[name] for name in _FIELDS if name in values}
        scales = {name: value for name, value in values.items() if name not in own}
        return replace(self, **own, scales={**self.scales, **scales})

    def of_columns(self, columns: Iterable[str]) -> dict[str, float]:
        """The factor of each of a lattice's cost columns."""
        factors = {
            ACOUSTIC: 1 / self.lm_weight,
            OLD_LM: 1 - self.share,
            NEW_LM: self.share,
            UNKNOWN_WORDS: self.unk_cost or 0.0,
            **self.scales,
        }
        chosen = {name: factors.get(name, 1.0) for name in columns}
        if lacking := [name for name in self.scales if name not in chosen]:
            raise InputError(
                f"the weights scale a cost {lacking[0]!r} that the lattices lack: "
                "tune on lattices that were made in the same way"
            )
        return chosen

    def of_arcs(self, batch: LatticeBatch) -> Floats:
        """Each arc's weighted cost, with its word penalty, as float64."""
        penalties = np.float64(self.word_penalty) * (batch.words > EPSILON)
        return batch.weighted(self.of_columns(batch.costs)) + penalties

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in self.values().items())

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in self.values().items() if name in _FIELDS}
        return values | ({"scales": dict(self.scales)} if self.scales else {})

    def save(self, path: PathLike) -> None:
        write_text(path, json.dumps({"version": VERSION, **self.to_dict()}, indent=2) + "\n")

    @classmethod
    def load(cls, path: PathLike) -> "Weights":
        remedy = "give a file that `rescore tune` or `rescore run` wrote"
        try:
            with open_text(path) as stream:
                stored = json.load(stream)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}: line {error.lineno}: not JSON: {remedy}") from None
        if not isinstance(stored, dict) or not {"version", "lm_weight"} <= stored.keys():
            raise InputError(f"{path}: has no version or no lm_weight: {remedy}")
        if (version := stored.pop("version")) != VERSION:
            raise InputError(
                f"{path}: has version {version!r}, not {VERSION}: upgrade rflm-rescore"
            )
        if strays := stored.keys() - {*_FIELDS, "scales"}:
            raise InputError(f"{path}: has an unknown key {min(strays)!r}: {remedy}")
        if not isinstance(stored.get("scales", {}), dict):
            raise InputError(f"{path}: scales is not a table of names and numbers: {remedy}")
        try:
            return cls(**stored)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


_FIELDS = [own.name for own in fields(Weights) if own.name != "scales"]


def choose_weights(
    weights: PathLike | Weights | None, lm_weight: float | None, word_penalty: float | None
) -> Weights:
    """The weights that a command was given, either whole or as Kaldi's LMWT and WIP."""
    given = {"lm_weight": lm_weight, "word_penalty": word_penalty}
    values = {name: value for name, value in given.items() if value is not None}
    if weights is None:
        weights = Weights().with_values(values)
    elif values:
        raise InputError(
            "--weights already sets --lm-weight and --word-penalty: give only one kind"
        )
    elif not isinstance(weights, Weights):
        weights = Weights.load(weights)
    return weights
