"""Large text files as blocks of lines, and lines as fields, with no Python run per word."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rflm.runtime.arrays import Bytes, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_text
from rflm.runtime.kernels import kernel

BLOCK_SIZE = 1 << 20
PADDING = 8
"""Spare bytes after a block, so that a field can be loaded eight bytes at a time."""
SPACE, TAB, NEWLINE = b" \t\n"


class Block(NamedTuple):
    """Whole lines of UTF-8, each ended by a newline."""

    text: bytes
    first_line: int


class Fields(NamedTuple):
    """A block cut at spaces, tabs and newlines."""

    text: Bytes
    spans: Ints
    """The first byte of each field and the byte after its last."""
    line_starts: Ints
    """The first field of each line, then the number of fields."""


def read_blocks(path: PathLike) -> Iterator[Block]:
    """The lines of a text file, whatever its compression and line endings."""
    line = 1
    with open_text(path) as stream:
        while text := stream.read(BLOCK_SIZE):
            text += stream.readline()
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(
                    f"{path}: line {line}: holds a zero byte, so it is not UTF-8 text: "
                    "check that it is the right file, or convert it with iconv"
                )
            # Joining files with `cat` leaves their byte-order marks at the starts of lines.
            text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
            encoded = (text if text.endswith("\n") else text + "\n").encode()
            yield Block(encoded, line)
            line += count_lines(encoded)


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == NEWLINE))


def split_fields(lines: bytes) -> Fields:
    """Cut `lines`, which end with a newline, into fields."""
    text = np.frombuffer(lines + bytes(PADDING), np.uint8)
    edges = np.empty(len(lines) + 2, np.int64)
    line_starts = np.zeros(count_lines(lines) + 2, np.int64)
    edge_count = _find_edges(text, edges, line_starts)
    return Fields(text, edges[:edge_count].reshape(-1, 2), line_starts[:-1])


@kernel
def _find_edges(text: Bytes, edges: Ints, line_starts: Ints) -> int:
    # Every byte writes and only some move the cursors: word lengths defeat branch prediction.
    edge, line, was_blank = np.uint64(0), np.uint64(1), True
    for place in range(len(text) - PADDING):
        byte = text[place]
        blank = (byte == SPACE) | (byte == TAB) | (byte == NEWLINE)
        edges[edge] = place
        edge += np.uint64(blank != was_blank)
        was_blank = blank
        line_starts[line] = edge >> np.uint64(1)
        line += np.uint64(byte == NEWLINE)
    return np.int64(edge)  # type: ignore[return-value]
