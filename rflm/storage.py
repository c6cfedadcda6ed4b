"""The model file: a JSON manifest, then arrays that are memory-mapped where they lie."""

import json
import math
import mmap
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import DTypeLike, NDArray

from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, replacing

Arrays = dict[str, NDArray[Any]]

MAGIC = b"\x89RFLM\r\n\0"
FORMAT_VERSION = 1
_HEADER = struct.Struct("<8sII")  # The magic, the manifest's length and its CRC-32.
_ALIGNMENT = 64
_ALWAYS_VERIFIED_BYTES = 32 << 20  # A few milliseconds' work.


class Storable(Protocol):
    """A model that `save_model` can write. Its class also has `from_arrays(settings, arrays)`."""

    kind: ClassVar[str]
    settings: dict[str, Any]

    def arrays(self) -> Arrays: ...


class StoredModel(NamedTuple):
    kind: str
    settings: dict[str, Any]
    arrays: Arrays


def read_only(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`array` with the numba type that a mapped array has, so that kernels compile only once."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def nest(part: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Name an inner model's arrays `part/name`."""
    return {f"{part}/{name}": array for name, array in arrays.items()}


def unnest(part: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """The arrays that `nest` named, under their own names again."""
    prefix = f"{part}/"
    return {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}


def save_model(model: Storable, path: PathLike) -> None:
    """Write `model` as one file. A kill leaves the old file or the new."""
    arrays = {name: read_only(array) for name, array in model.arrays().items()}
    entries, size = {}, 0
    for name, array in arrays.items():
        entries[name] = {
            "dtype": array.dtype.str,
            "shape": array.shape,
            "offset": size,
            "crc32": crc32(_bytes_of(array)),
        }
        size += _aligned(array.nbytes)
    manifest = {
        "version": FORMAT_VERSION,
        "kind": model.kind,
        "seed": model.settings.get("seed"),
        "settings": model.settings,
        "size": size,
        "arrays": entries,
    }
    text = json.dumps(manifest).encode()
    text = text.ljust(_aligned(_HEADER.size + len(text)) - _HEADER.size)
    with replacing(path) as draft, draft.open("wb") as stream:
        stream.write(_HEADER.pack(MAGIC, len(text), crc32(text)) + text)
        for array in arrays.values():
            stream.write(_bytes_of(array))
            stream.write(bytes(-array.nbytes % _ALIGNMENT))


def open_stored(path: PathLike, verify: bool = False) -> StoredModel:
    """Map a model file. A large one's arrays are read, and their checksums tried, if `verify`."""
    with Path(path).open("rb") as stream:
        header = stream.read(_HEADER.size)
        if not header.startswith(MAGIC):
            raise InputError(f"{path}: not a model file: give one that `rflm train` wrote")
        if len(header) < _HEADER.size:
            raise _damaged(path, "truncated")
        _, length, checksum = _HEADER.unpack(header)
        start, file_size = _HEADER.size + length, os.fstat(stream.fileno()).st_size
        if file_size < start:
            raise _damaged(path, "truncated")
        text = stream.read(length)
        if crc32(text) != checksum:
            raise _damaged(path, "corrupt in its manifest")
        manifest = json.loads(text)
        if manifest["version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: has format version {manifest['version']}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade rflm-rescore"
            )
        if file_size != (expected := start + manifest["size"]):
            fault = "truncated" if file_size < expected else "corrupt"
            raise _damaged(path, f"{fault} ({file_size} bytes, not {expected})")
        pages = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    arrays = {}
    for name, entry in manifest["arrays"].items():
        shape = entry["shape"]
        flat = np.frombuffer(pages, entry["dtype"], math.prod(shape), start + entry["offset"])
        arrays[name] = flat.reshape(shape)
        checked = verify or file_size <= _ALWAYS_VERIFIED_BYTES
        if checked and crc32(_bytes_of(flat)) != entry["crc32"]:
            raise _damaged(path, f"corrupt in its array {name}")
    return StoredModel(manifest["kind"], manifest["settings"], arrays)


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _damaged(path: PathLike, fault: str) -> InputError:
    return InputError(f"{path}: the model is {fault}: copy or train it again")
