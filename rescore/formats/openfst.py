"""What binary lattices and `G.fst` share: OpenFst's header, and little-endian numbers."""

import struct
from dataclasses import dataclass

import numpy as np

from rflm.runtime.arrays import Bytes
from rflm.runtime.kernels import step

MAGIC = struct.pack("<i", 2125659606)
_SYMBOLS_MAGIC = 2125658996
_COUNTS = struct.Struct("<iiQqqq")
_HAS_INPUT_SYMBOLS, _HAS_OUTPUT_SYMBOLS, _IS_ALIGNED = 1, 2, 4
_LONGEST_NAME = 1 << 16


@dataclass(frozen=True)
class Header:
    fst_type: str
    arc_type: str
    start: int
    state_count: int
    arc_count: int
    aligned: bool
    """Whether a const FST's tables begin at multiples of 16 bytes."""
    symbols: dict[int, str] | None
    """The output symbols, or failing that the input symbols, if the file has any."""
    end: int
    """Where the states begin."""


def read_header(data: bytes, place: int) -> Header:
    """Raises `struct.error` if `data` ends too soon, and `ValueError` if it is no FST."""
    if struct.unpack_from("4s", data, place)[0] != MAGIC:
        raise ValueError("no OpenFst header")
    fst_type, place = _read_string(data, place + 4)
    arc_type, place = _read_string(data, place)
    version, flags, _, start, state_count, arc_count = _COUNTS.unpack_from(data, place)
    place += _COUNTS.size
    symbols = None
    for flag in (_HAS_INPUT_SYMBOLS, _HAS_OUTPUT_SYMBOLS):
        if flags & flag:
            symbols, place = _read_symbols(data, place)
    aligned = bool(flags & _IS_ALIGNED) or version == 1
    return Header(fst_type, arc_type, start, state_count, arc_count, aligned, symbols, place)


def vector_header(arc_type: str, state_count: int) -> bytes:
    """The header of an FST that starts at state 0. It claims only to be expanded and mutable."""
    names = b"".join(struct.pack("<i", len(name)) + name.encode() for name in ("vector", arc_type))
    return MAGIC + names + _COUNTS.pack(2, 0, 3, 0 if state_count else -1, state_count, 0)


def _read_string(data: bytes, place: int) -> tuple[str, int]:
    (length,) = struct.unpack_from("<i", data, place)
    if not 0 <= length <= _LONGEST_NAME:
        raise ValueError("a damaged OpenFst header")
    (spelling,) = struct.unpack_from(f"{length}s", data, place + 4)
    return spelling.decode(errors="replace"), place + 4 + length


def _read_symbols(data: bytes, place: int) -> tuple[dict[int, str], int]:
    if struct.unpack_from("<i", data, place)[0] != _SYMBOLS_MAGIC:
        raise ValueError("a damaged symbol table")
    _, place = _read_string(data, place + 4)
    _, size = struct.unpack_from("<qq", data, place)
    place += 16
    symbols = {}
    for _ in range(size):
        symbol, place = _read_string(data, place)
        symbols[struct.unpack_from("<q", data, place)[0]] = symbol
        place += 8
    return symbols, place


@step
def int32_at(data: Bytes, place: int) -> int:
    four = data[place : place + 4]
    return np.int32(four[0] | four[1] << 8 | four[2] << 16 | four[3] << 24)  # type: ignore[return-value]


@step
def int64_at(data: Bytes, place: int) -> int:
    return int32_at(data, place + 4) << 32 | int32_at(data, place) & 0xFFFFFFFF


@step
def float_at(data: Bytes, place: int, size: int) -> float:
    if size == 4:
        return float(np.int32(int32_at(data, place)).view(np.float32))
    return float(np.int64(int64_at(data, place)).view(np.float64))


@step
def put_int32(data: Bytes, place: int, value: int) -> int:
    """Store a number and return the place after it."""
    four = data[place : place + 4]
    four[0], four[1], four[2], four[3] = value, value >> 8, value >> 16, value >> 24
    return place + 4


@step
def copy_bytes(source: Bytes, target: Bytes) -> None:
    for place in range(len(source)):
        target[place] = source[place]
