"""The systems of a job: their names, their models, and which of them is the baseline."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

from rescore.formats.symbols import WordTable
from rescore.rescoring.models import load_lm
from rflm.model import NO_CACHE, WordModel
from rflm.ngram.model import NgramModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

FIRST_PASS = "first-pass"
HELD_BASELINE = "kneser-ney"
CACHED = "+cache"
# A spreadsheet takes a cell that begins with one of these for a formula or a quotation.
_NOT_TEXT = ("=", "+", "-", "@", '"')


def check_names(names: Collection[str]) -> None:
    """Stop at a name that a report could not show as it is."""
    if not names:
        raise InputError("--lm: give at least one model")
    for name in names:
        if name == FIRST_PASS:
            raise InputError(f"--lm: {name!r} names the lattices as they came: choose another name")
        if not name or not name.isprintable() or name.strip().startswith(_NOT_TEXT):
            raise InputError(
                f"--lm: {name!r} cannot stand in a table: choose a name of printable characters "
                f"that begins with none of {' '.join(_NOT_TEXT)}"
            )


def unused_name(name: str, taken: Iterable[str]) -> str:
    """`name`, numbered if it is taken in any letter case."""
    folded = {other.casefold() for other in taken}
    candidates = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)


def load_systems(
    lm: Mapping[str, PathLike | WordModel], words: WordTable, jobs: int | None
) -> tuple[dict[str, WordModel], str | None]:
    """The models by name, and the name of the baseline among them.

    That is the first n-gram model given; or else the first that a model holds, which is added.
    """
    for model in lm.values():
        if not isinstance(model, WordModel):
            Path(model).stat()  # A mistyped path need not wait for a large ARPA file to be read.
    models = {name: load_lm(model, words, jobs) for name, model in lm.items()}
    for name, model in models.items():
        if isinstance(model, NgramModel):
            return models, name
    for model in models.values():
        if (held := model.baseline) is not None:
            name = unused_name(HELD_BASELINE, models)
            return {name: held, **models}, name
    return models, None


def cached_systems(models: Mapping[str, WordModel]) -> tuple[dict[str, WordModel], str | None]:
    """A further system for each model that has a cache, and the name of their baseline."""
    able = {name: model.cached for name, model in models.items() if model.cached is not None}
    if not able:
        raise InputError(NO_CACHE)
    systems: dict[str, WordModel] = {}
    baseline = None
    if held := next(filter(None, (model.baseline for model in able.values())), None):
        baseline = unused_name(HELD_BASELINE + CACHED, models)
        systems[baseline] = held
    for name, model in able.items():
        systems[unused_name(name + CACHED, [*models, *systems])] = model
    return systems, baseline
