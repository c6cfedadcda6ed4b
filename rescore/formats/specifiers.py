"""Kaldi's ways of naming an input or an output, and the streams behind them."""

import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from rflm.runtime.errors import InputError
from rflm.runtime.files import COMPRESSION_SUFFIXES, PathLike, open_bytes, replacing, write_bytes

_PREFIX = re.compile(r"((?:\w+,)*(?:ark|scp)(?:,\w+)*):(.*)", re.DOTALL)
_READ_OPTIONS = {"o", "s", "cs", "p", "bg", "no", "ns", "ncs", "np", "b", "t"}
_WRITE_OPTIONS = {"b", "t", "f", "nf", "p"}


@dataclass(frozen=True)
class Specifier:
    """A place for lattices."""

    location: str
    """A path, `-`, or a command with its `|`."""
    options: frozenset[str] = frozenset()
    """What stood before the colon, such as `ark` and `t`; nothing for a bare path."""
    index: str | None = None
    """The second file of `ark,scp:`."""

    @property
    def path(self) -> Path | None:
        """The file or directory, if the place is one."""
        piped = self.location.startswith("|") or self.location.endswith("|")
        return None if piped or self.location == "-" else Path(self.location)


def parse_input(source: PathLike) -> Specifier:
    """Read an rspecifier or a bare path."""
    place = _parse(source, _READ_OPTIONS)
    if place.options >= {"ark", "scp"} or place.location.startswith("|"):
        raise InputError(
            f"{source}: names an output: read with ark:FILE, scp:FILE or 'ark:COMMAND |'"
        )
    if not place.options and re.search(r"\.scp(\.gz)?$", place.location):
        return Specifier(place.location, frozenset({"scp"}))
    return place


def require_rereadable(source: PathLike, role: str) -> None:
    place = parse_input(source)
    if place.location == "-" or (place.path is not None and place.path.is_fifo()):
        raise InputError(
            f"{source}: {role} is read more than once, which a stream cannot be: "
            "name a file, a directory or 'ark:COMMAND |'"
        )


def parse_output(target: PathLike) -> Specifier:
    """Read a wspecifier or a bare path."""
    place = _parse(target, _WRITE_OPTIONS)
    if place.location.endswith("|"):
        raise InputError(f"{target}: names an input: write to a command with 'ark:| COMMAND'")
    if "scp" not in place.options:
        return place
    archive, _, index = place.location.partition(",")
    place = Specifier(archive, place.options, index)
    if "ark" not in place.options or not index or place.path is None or is_compressed(archive):
        raise InputError(
            f"{target}: an scp file points into an uncompressed archive: write ark,scp:A.ark,A.scp"
        )
    return place


def is_compressed(location: str) -> bool:
    return location.endswith(COMPRESSION_SUFFIXES)


def _parse(name: PathLike, allowed: set[str]) -> Specifier:
    match = _PREFIX.fullmatch(name) if isinstance(name, str) else None
    if match is None:
        return Specifier(str(name))
    options = frozenset(match[1].split(","))
    if strays := options - allowed - {"ark", "scp"}:
        raise InputError(f"{name}: Kaldi has no option '{min(strays)}' here: leave it out")
    if not match[2].strip():
        raise InputError(f"{name}: nothing follows the colon: name a file, - or a command")
    return Specifier(match[2].strip(), options)


@contextmanager
def open_input(location: str) -> Iterator[BinaryIO]:
    """Read a file, `-` or `command |`, decompressing it if need be."""
    if not location.endswith("|"):
        with open_bytes(location) as stream:
            yield stream
        return
    with _running(location[:-1], reading=True) as pipe, open_bytes(pipe) as stream:
        yield stream


@contextmanager
def open_output(location: str) -> Iterator[BinaryIO]:
    """Write a file, `-` or `| command`. What goes to a `.gz` file must be compressed already."""
    if location.startswith("|"):
        with _running(location[1:], reading=False) as pipe:
            yield pipe
    elif location.endswith(".gz"):
        with replacing(location) as draft, draft.open("wb") as stream:
            yield stream
    else:
        with write_bytes(location) as stream:
            yield stream


@contextmanager
def _running(command: str, reading: bool) -> Iterator[BinaryIO]:
    """One end of a pipe to `command`. It is an error if any stage of the command fails."""
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=None if reading else subprocess.PIPE,
        stdout=subprocess.PIPE if reading else None,
    )
    pipe = cast(BinaryIO, process.stdout if reading else process.stdin)
    try:
        yield pipe
        pipe.close()
    except BrokenPipeError:
        raise InputError(
            f"'{command.strip()}' stopped reading its input: mend the command"
        ) from None
    finally:
        with suppress(BrokenPipeError):
            pipe.close()
        status = process.wait()
        # A stage dies of SIGPIPE when a later one, such as `head`, has had enough.
        if status not in (0, -signal.SIGPIPE, 128 + signal.SIGPIPE):
            raise InputError(f"'{command.strip()}' failed with status {status}: mend the command")
