"""Opening a model, whatever its kind."""

from importlib import import_module
from pathlib import Path

from rflm.model import WordModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_bytes
from rflm.storage import MAGIC, open_stored

# The module and class of each kind of stored model; only the one in use is imported.
KINDS = {
    "kn": ("rflm.ngram.model", "NgramModel"),
    "classic": ("rflm.forest.classic", "ClassicForest"),
    "forest": ("rflm.forest.multiscale", "Forest"),
}
# Files that are given as models by mistake, by their first bytes.
_MISTAKES = {
    MAGIC: "is a compressed model, which cannot be memory-mapped: decompress it",
    b"mmap lm ": "is a binary KenLM model: give the ARPA file that it was built from",
    b"\xd6\xfd\xb2\x7e": "is an FST: give the ARPA file that it was compiled from",
    b"\0B<ConstArpaLm>": "is a Kaldi const-ARPA model: give the ARPA file that it was built from",
    b"iARPA": "is IRSTLM's intermediate format: convert it with `compile-lm --text=yes`",
    b"qARPA": "is IRSTLM's quantised format: give the ARPA file that it was built from",
}


def load_model(path: PathLike, jobs: int | None = None, verify: bool = False) -> WordModel:
    """Open a model that `train` wrote, which is memory-mapped, or read an ARPA file.

    `verify` tries the checksums of a stored model whatever its size, which reads all of it.
    """
    if Path(path).is_file():  # A pipe can be read only once, and can only hold ARPA.
        with Path(path).open("rb") as stream:
            if stream.read(len(MAGIC)) == MAGIC:
                return _open_ours(path, verify)
        with open_bytes(path) as decompressed:
            opening = decompressed.read(32).lstrip()
        for signature, fault in _MISTAKES.items():
            if opening.startswith(signature):
                raise InputError(f"{path}: {fault}")
    from rflm.ngram.arpa_reader import read_arpa

    return read_arpa(path, jobs)


def _open_ours(path: PathLike, verify: bool) -> WordModel:
    kind, settings, arrays = open_stored(path, verify)
    if kind not in KINDS:
        raise InputError(
            f"{path}: this release has no model of kind {kind!r}: upgrade rflm-rescore"
        )
    module, name = KINDS[kind]
    return getattr(import_module(module), name).from_arrays(settings, arrays)
