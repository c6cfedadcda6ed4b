"""Kaldi's `G.fst`: an OpenFst file of the vector or const type, with standard arcs."""

import struct
from dataclasses import dataclass

import numpy as np

from rescore.formats import openfst
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel

_STATE_FIELDS, _CONST_STATE_FIELDS, _ARC_FIELDS = 3, 5, 4
_ALIGNMENT = 16


@dataclass(frozen=True)
class Fst:
    """Arcs in the order of their sources, with their output labels, as Kaldi projects them."""

    start: int
    final_costs: Floats
    sources: Ints
    labels: Ints
    costs: Floats
    targets: Ints
    symbols: dict[int, str] | None


def parse_fst(data: bytes, file: str) -> Fst:
    """Read the contents of `file`."""
    try:
        header = openfst.read_header(data, 0)
        if header.fst_type not in ("vector", "const") or header.arc_type != "standard":
            raise InputError(
                f"{file}: is a {header.fst_type!r} FST of {header.arc_type!r} arcs: pass a vector "
                "or const FST of standard arcs, or the ARPA file"
            )
        tables = _vector_tables if header.fst_type == "vector" else _const_tables
        finals, degrees, arcs = tables(data, header)
        sources = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)
        labels, costs, targets = arcs[:, 1], arcs[:, 2].view(np.float32), arcs[:, 3]
        in_range = 0 <= header.start < len(finals) and (targets.view(np.uint32) < len(finals)).all()
        if not in_range or (labels < 0).any():
            raise ValueError
    except (struct.error, ValueError, OverflowError):
        raise InputError(f"{file}: the FST is empty, truncated or corrupt: make it again") from None
    return Fst(
        header.start, finals.view(np.float32), sources, labels, costs, targets, header.symbols
    )


def _vector_tables(data: bytes, header: openfst.Header) -> tuple[Ints, Ints, Ints]:
    """Each state's final weight and number of arcs, and a row an arc; floats as their bits."""
    fields = np.frombuffer(data[header.end :], np.int32)
    finals, degrees, arcs, complete = _split_states(fields)
    # A count of -1 is left by a writer that could not seek back to the header.
    if not complete or header.state_count not in (-1, len(finals)):
        raise ValueError
    return finals, degrees, arcs.reshape(-1, _ARC_FIELDS)


def _const_tables(data: bytes, header: openfst.Header) -> tuple[Ints, Ints, Ints]:
    def table(place: int, rows: int, width: int) -> tuple[Ints, int]:
        place += -place % _ALIGNMENT if header.aligned else 0
        fields = np.frombuffer(data, np.int32, rows * width, place)
        return fields.reshape(rows, width), place + fields.nbytes

    states, place = table(header.end, header.state_count, _CONST_STATE_FIELDS)
    arcs, _ = table(place, header.arc_count, _ARC_FIELDS)
    if states[:, 2].sum() != len(arcs):
        raise ValueError
    return states[:, 0], states[:, 2], arcs


@kernel
def _split_states(fields: Ints) -> tuple[Ints, Ints, Ints, bool]:
    finals = np.empty(len(fields) // _STATE_FIELDS, np.int32)
    degrees, arcs = np.empty(len(finals), np.int32), np.empty(len(fields), np.int32)
    place = count = filled = 0
    while place + _STATE_FIELDS <= len(fields):
        size = _ARC_FIELDS * fields[place + 1]
        if fields[place + 2] or not 0 <= size <= len(fields) - place - _STATE_FIELDS:
            break
        finals[count], degrees[count] = fields[place], fields[place + 1]
        for field in range(size):
            arcs[filled + field] = fields[place + _STATE_FIELDS + field]
        place, count, filled = place + _STATE_FIELDS + size, count + 1, filled + size
    return finals[:count], degrees[:count], arcs[:filled], place == len(fields)
