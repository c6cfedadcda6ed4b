"""The one way to read a file and the one way to write one."""

import io
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import BinaryIO, TextIO

from isal import isal_zlib
from xopen import xopen

from rflm.runtime.errors import InputError

PathLike = str | os.PathLike[str]
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


@contextmanager
def open_bytes(source: PathLike | BinaryIO) -> Iterator[BinaryIO]:
    """Read a file, `-` or an open stream, decompressing it if need be."""
    name = getattr(source, "name", "input") if isinstance(source, io.IOBase) else source
    try:
        with xopen(source, "rb", threads=0) as stream:
            yield stream
    except (EOFError, zlib.error, isal_zlib.error, LZMAError, OSError) as error:  # type: ignore[misc]
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise InputError(
            f"{name}: the compressed data is truncated or corrupt ({error}): make or copy it again"
        ) from error


@contextmanager
def open_text(source: PathLike) -> Iterator[TextIO]:
    """Read UTF-8 text, with or without a byte-order mark, and with any line ending as `\\n`."""
    try:
        with open_bytes(source) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source}: not UTF-8 text (byte 0x{error.object[error.start]:02x}): "
            "check that it is the right file, or convert it with iconv"
        ) from error


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Stop if writing `output` would replace one of `inputs`, or a directory that holds one."""
    place = Path(output).resolve()
    for source in inputs:
        if source is not None and str(source) != "-":
            found = Path(source).resolve()
            if found.exists() and found.is_relative_to(place):
                raise InputError(f"{output}: would overwrite the input {source}: name another")


def require_writable(target: PathLike) -> None:
    """Find out before long work whether its result can be written to the file `target`."""
    place = Path(target).resolve()
    if place.is_dir() or str(target) == "-":
        raise InputError(f"{target}: is a directory or a stream: name a file")
    folder = next(parent for parent in place.parents if parent.exists())
    is_device = place.exists() and not place.is_file()
    if not is_device and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{target}: cannot write in {folder}: name another place")


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Give a path beside `target` to write a file at, and rename it to `target` on success."""
    place = Path(target)
    if place.is_dir():
        raise InputError(f"{target}: is a directory: name a file")
    if place.exists() and not place.is_file():
        yield place  # A device or a named pipe cannot be replaced, only written to.
        return
    place = place.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    # The name ends as the target's does, because its suffix chooses the compression.
    draft = place.with_name(f".part-{secrets.token_hex(4)}-{Path(target).name}")
    try:
        yield draft
        if place.exists():
            shutil.copymode(place, draft)
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def write_bytes(target: PathLike, level: int | None = None) -> Iterator[BinaryIO]:
    """Write a file or `-`, compressed as its suffix says. A kill leaves the old file or the new."""
    if str(target) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(target) as draft, xopen(draft, "wb", compresslevel=level, threads=0) as stream:
        yield stream


def write_text(target: PathLike, text: str) -> None:
    """Write `text` as UTF-8, in the way of `write_bytes`."""
    with write_bytes(target) as stream:
        stream.write(text.encode())
