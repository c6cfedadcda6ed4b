"""Reading lattices from wherever Kaldi keeps them."""

import io
import logging
import os
import re
from collections.abc import Iterator
from glob import glob
from pathlib import Path

import numpy as np

from rescore.formats.decode_directory import job_archives
from rescore.formats.kaldi_arcs import ArcList
from rescore.formats.kaldi_entries import EntryReader
from rescore.formats.specifiers import open_input, parse_input
from rescore.lattice.batch import LatticeBatch
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

log = logging.getLogger(__name__)

BATCH_ARCS = 150_000
_BATCH_FRAMES, _BATCH_LATTICES = 8_000_000, 10_000
_OFFSET = re.compile(r"(.*):([0-9]{1,18})")


def read_lattices(
    source: PathLike,
    *,
    alignments: bool = True,
    allow_scp_pipes: bool = False,
    batch_arcs: int = BATCH_ARCS,
) -> Iterator[LatticeBatch]:
    """Yield the lattices of a decode directory, an rspecifier or an archive, in order.

    Args:
        alignments: Keep transition-ids. Without them lattices take a fraction of the memory.
        allow_scp_pipes: Run the commands that an scp file holds.
        batch_arcs: A batch closes when it has this many arcs.
    """
    arcs = ArcList(alignments)
    first_file: dict[str, str] = {}
    for key, file, reader in _entries(source, allow_scp_pipes):
        if key in first_file:
            raise InputError(
                f"{file}: utterance {key} is repeated (first in {first_file[key]}): "
                "give each lattice its own id"
            )
        first_file[key] = file
        reader.read_lattice(key, arcs)
        if (
            arcs.arc_count >= batch_arcs
            or arcs.frame_count >= _BATCH_FRAMES
            or len(arcs.ids) >= _BATCH_LATTICES
        ):
            yield _name_odd_lattices(arcs.take_batch())
    if not first_file:
        raise InputError(f"{source}: holds no lattices: check the step that wrote it")
    if arcs.ids:
        yield _name_odd_lattices(arcs.take_batch())


def input_files(source: PathLike) -> list[Path]:
    """The files and directories that reading `source` depends on, as far as can be told."""
    place = parse_input(source)
    if place.location == "-":
        return [Path("/dev/stdin")]  # It leads to the file, if the shell redirected one.
    if place.path is None:
        # Whatever the shell makes of a list in braces, a star matches.
        pattern = re.sub(r"\{[^}\s]*(,|\.\.)[^}\s]*\}", "*", os.path.expandvars(place.location))
        named = re.split(r"[\s|<>;'\":]+", pattern)
        # The shell would expand a pattern, and unlike pathlib's, this glob takes absolute ones.
        found = (glob(os.path.expanduser(word)) for word in named)  # noqa: PTH111, PTH207
        return [Path(file) for files in found for file in files if Path(file).is_file()]
    if place.path.is_dir():
        return [place.path, *job_archives(place.path)]
    if "scp" in place.options and place.path.is_file():
        archives = {_split_offset(entry)[0] for _, _, entry in _index_lines(place.location)}
        return [place.path, *(Path(archive) for archive in archives if not archive.endswith("|"))]
    return [place.path]


def holds_text(source: PathLike) -> bool:
    """Whether the first lattice is text. A stream, which can be read only once, is not asked."""
    place = parse_input(source)
    if (
        "scp" in place.options
        or not place.path
        or not (place.path.is_file() or place.path.is_dir())
    ):
        return False
    return next((reader.at_text() for _, _, reader in _entries(source, False)), False)


def _entries(source: PathLike, allow_pipes: bool) -> Iterator[tuple[str, str, EntryReader]]:
    """Each key, with its file and a reader that stands at its lattice."""
    place = parse_input(source)
    if "scp" in place.options:
        yield from _indexed_entries(place.location, allow_pipes)
        return
    is_directory = place.path is not None and place.path.is_dir()
    for archive in job_archives(Path(place.location)) if is_directory else [place.location]:
        with open_input(str(archive)) as stream:
            file = "standard input" if archive == "-" else str(archive)
            reader = EntryReader(stream, file)
            while (key := reader.next_key()) is not None:
                yield key, file, reader


def _indexed_entries(index: str, allow_pipes: bool) -> Iterator[tuple[str, str, EntryReader]]:
    for number, key, entry in _index_lines(index):
        if entry.endswith("|") and not allow_pipes:
            raise InputError(
                f"{index}: line {number} is a command: pass --allow-scp-pipes if you trust the file"
            )
        file, offset = _split_offset(entry)
        with open_input(file) as stream:
            if offset:
                stream.seek(offset)
            yield key, file, EntryReader(stream, file, chunk=1 << 16)
            if entry.endswith("|"):
                stream.read()


def _index_lines(index: str) -> Iterator[tuple[int, str, str]]:
    with open_input(index) as stream:
        lines = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(lines, 1):
            fields = re.split(r"[ \t]+", line.strip(" \t\n"), maxsplit=1)
            if len(fields) == 2 and "\0" not in line:
                yield number, fields[0], fields[1]
            elif fields[0]:
                raise InputError(
                    f"{index}: line {number} is not an id and a place: use ark: for an archive"
                )


def _split_offset(entry: str) -> tuple[str, int]:
    match = _OFFSET.fullmatch(entry)
    return (match[1], int(match[2])) if match else (entry, 0)


def _name_odd_lattices(batch: LatticeBatch) -> LatticeBatch:
    for lattice in np.flatnonzero(np.diff(batch.state_starts) == 0):
        log.warning("%s: the lattice is empty, or has no complete path", batch.name(lattice))
    for key in batch.cyclic:
        log.warning(
            "%s: the lattice has a cycle: it is not rescored, and best paths ignore the cycle",
            batch.name(batch.ids.index(key)),
        )
    return batch
