"""Looking into a finished model: what it holds, and its n-grams as ARPA."""

from typing import Any

from rflm.loading import load_model
from rflm.model import WordModel
from rflm.ngram.arpa_writer import write_arpa
from rflm.ngram.model import NgramModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, refuse_overwriting


def info(model: PathLike | WordModel) -> dict[str, Any]:
    """A model's kind, settings and size. A model file's checksums are tried too."""
    loaded = model if isinstance(model, WordModel) else load_model(model, verify=True)
    facts = {"kind": getattr(loaded, "kind", None), **getattr(loaded, "settings", {})}
    facts.update(loaded.describe())
    if hasattr(loaded, "arrays"):
        facts["bytes"] = sum(array.nbytes for array in loaded.arrays().values())
    return facts


def export_arpa(model: PathLike | WordModel, out: PathLike, jobs: int | None = None) -> None:
    """Write an n-gram model as ARPA to `out`, compressed as its suffix says, or to `-`."""
    if not isinstance(model, WordModel):
        refuse_overwriting(out, [model])
    loaded = model if isinstance(model, WordModel) else load_model(model, jobs)
    if not isinstance(loaded, NgramModel):
        name = "the model" if loaded is model else model
        raise InputError(f"{name}: is not an n-gram model, which ARPA needs: train with --kind kn")
    write_arpa(loaded, out, jobs)
