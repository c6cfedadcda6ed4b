"""Writing lattices to wherever Kaldi keeps them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from rescore.formats import decode_directory, kaldi_binary, kaldi_text, openfst
from rescore.formats.provenance import Provenance
from rescore.formats.reading import holds_text, input_files
from rescore.formats.specifiers import Specifier, open_output, parse_input, parse_output
from rescore.lattice.batch import ACOUSTIC, GRAPH, LatticeBatch
from rflm.runtime.errors import InputError
from rflm.runtime.files import COMPRESSION_SUFFIXES, PathLike, refuse_overwriting, write_bytes

_GZIP_LEVEL, _GZIP_WINDOW = 2, 31
_ARCHIVE_SUFFIXES = (".ark", ".txt", ".lat", ".lats", *COMPRESSION_SUFFIXES)
_REDIRECTION = re.compile(r">\s*['\"]?([^\s|;&'\"]+)")


@dataclass(frozen=True)
class Piece:
    """Consecutive entries of one archive, as they will be stored."""

    file: str
    """Where the lattices were read from."""
    data: bytes
    offsets: dict[str, int]
    """Where each lattice begins in the uncompressed data."""


class LatticeWriter:
    """Checks a place for lattices at once, and writes them there later.

    A path without `ark:` takes the form of `source`: a decode directory or a file, binary or text.

    Args:
        text: Overrides the choice between binary and text.
        protect: Files besides those of `source` that must not be overwritten.
    """

    def __init__(
        self,
        target: PathLike,
        source: PathLike | None = None,
        text: bool | None = None,
        protect: Iterable[PathLike] = (),
    ) -> None:
        self._place = place = parse_output(target)
        if text is False and "t" in place.options:
            raise InputError(f"{target}: ',t' asks for text: leave it out, or use --to kaldi-text")
        like_source = not place.options and source is not None and holds_text(source)
        self._text = ("t" in place.options or like_source) if text is None else text
        origin = None if source is None else parse_input(source).path
        jobs = decode_directory.job_archives(origin) if origin and origin.is_dir() else []
        self._jobs = {str(archive): number for number, archive in enumerate(jobs)}
        self._is_directory = _names_directory(place, bool(jobs))
        self._gzip = self._is_directory or (bool(place.path) and place.location.endswith(".gz"))
        inputs = [*protect, *(() if source is None else input_files(source))]
        for output in self._outputs():
            refuse_overwriting(output, inputs)

    def encode(self, batch: LatticeBatch) -> list[Piece]:
        """Format and compress the columns `GRAPH` and `ACOUSTIC`. Threads may call this at once."""
        entries = zip(batch.files, batch.ids, _format_lattices(batch, self._text), strict=True)
        pieces = []
        for file, run in groupby(entries, lambda entry: entry[0]):
            packer = isal_zlib.compressobj(_GZIP_LEVEL, wbits=_GZIP_WINDOW) if self._gzip else None
            chunks, offsets, size = [], {}, 0
            for _, key, (header, body) in run:
                opening = f"{key} ".encode()
                offsets[key] = size + len(opening)
                size += len(opening) + len(header) + len(body)
                for chunk in (opening + header, body):
                    chunks.append(packer.compress(chunk) if packer else bytes(chunk))
            pieces.append(
                Piece(file, b"".join([*chunks, packer.flush() if packer else b""]), offsets)
            )
        return pieces

    def write(self, encoded: Iterable[list[Piece]], provenance: Provenance | None = None) -> int:
        """Store all the results of `encode`, and return the number of lattices."""
        count = 0
        # Most faults show in the first batch, and a command may empty a file as soon as it starts.
        rest = iter(encoded)
        first = list(islice(rest, 1))
        opened = self._open_directory(provenance) if self._is_directory else self._open_archive()
        with opened as store:
            for pieces in chain(first, rest):
                for piece in pieces:
                    store(piece)
                    count += len(piece.offsets)
        return count

    def _outputs(self) -> list[PathLike]:
        place = self._place
        if self._is_directory:
            return [*decode_directory.own_files(Path(place.location))]
        if place.path is None:
            return _REDIRECTION.findall(place.location)
        if place.path.is_dir():
            raise InputError(f"{place.path}: is a directory: name a file, or leave out 'ark:'")
        if place.index is not None and Path(place.index).resolve() == place.path.resolve():
            raise InputError(f"{place.index}: is both the archive and its index: name two files")
        return [place.path] if place.index is None else [place.path, place.index]

    @contextmanager
    def _open_directory(self, provenance: Provenance | None) -> Iterator[Callable[[Piece], None]]:
        folder, jobs = Path(self._place.location), len(self._jobs) or 1
        with decode_directory.replacing(folder, jobs, provenance) as drafts:

            def store(piece: Piece) -> None:
                with drafts[self._jobs.get(piece.file, 0)].open("ab") as stream:
                    stream.write(piece.data)

            yield store

    @contextmanager
    def _open_archive(self) -> Iterator[Callable[[Piece], None]]:
        place, written = self._place, 0
        with ExitStack() as stack:
            index: BinaryIO | None = None
            if place.index is not None:
                index = stack.enter_context(write_bytes(place.index))
            archive = stack.enter_context(open_output(place.location))

            def store(piece: Piece) -> None:
                nonlocal written
                archive.write(piece.data)
                for key, offset in piece.offsets.items() if index else ():
                    index.write(f"{key} {place.location}:{written + offset}\n".encode())  # type: ignore[union-attr]
                written += len(piece.data)

            yield store


def write_lattices(batches: Iterable[LatticeBatch], target: PathLike) -> int:
    """Write batches to a wspecifier, a file or a directory, and return the number of lattices."""
    writer = LatticeWriter(target)
    return writer.write(map(writer.encode, batches))


def _names_directory(place: Specifier, source_is_directory: bool) -> bool:
    if place.options or place.path is None:
        return False
    if place.path.exists():
        return place.path.is_dir()
    like_source = source_is_directory and not place.location.endswith(_ARCHIVE_SUFFIXES)
    return like_source or place.location.endswith("/")


def _format_lattices(batch: LatticeBatch, text: bool) -> Iterator[tuple[bytes, memoryview]]:
    """Each lattice's header and states. The states are valid until the next are asked for."""
    form = kaldi_text if text else kaldi_binary
    lengths = np.diff(batch.alignments.starts).take(batch.runs)
    frame_counts = np.diff(np.append(0, np.cumsum(lengths))[batch.arc_bounds])
    items = np.diff(batch.arc_bounds) + np.diff(batch.state_starts) + 1
    sizes = form.BYTES_PER_ITEM * items + form.BYTES_PER_FRAME * frame_counts
    out = np.empty(sizes.max(initial=0), np.uint8)
    arrays = (
        batch.arc_starts,
        batch.targets,
        batch.words,
        batch.costs[GRAPH],
        batch.costs[ACOUSTIC],
    )
    starts = batch.state_starts.tolist()
    for key, first, last in zip(batch.ids, starts, starts[1:], strict=False):
        if key in batch.cyclic:
            yield from _format_lattices(replace(batch.cyclic[key], cyclic={}), text)
            continue
        end = max(last - 1, first)  # Kaldi has final weights in place of the last state.
        size = form.format_states(first, end, *arrays, batch.runs, *batch.alignments, out)
        header = b"\n" if text else openfst.vector_header("compactlattice44", end - first)
        yield header, out.data[:size]
