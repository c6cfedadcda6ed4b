"""The entries of a Kaldi archive: a key, then a lattice in text or binary."""

import codecs
import re
import struct
from typing import BinaryIO

import numpy as np

from rescore.formats import kaldi_binary, kaldi_text, openfst
from rescore.formats.kaldi_arcs import BAD_COST, DONE, NEEDS_MORE, SPELLED_WORD, ArcList
from rescore.lattice.assemble import NO_STATE
from rflm.runtime.errors import InputError

_LONGEST_KEY = 4096
_LARGEST_ENTRY = 1 << 31
_BLANKS = re.compile(rb"[ \t\r\n]*")
_KEY = re.compile(rb"[^\x00- ]+(?=[ \t\r\n])")
_LINE_END = re.compile(rb"[ \t\r]*\n")
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")


class EntryReader:
    """Parses entries from a stream, through a window that grows to hold the largest."""

    def __init__(self, stream: BinaryIO, file: str, chunk: int = 1 << 20) -> None:
        self._stream, self._file, self._chunk = stream, file, chunk
        self._data, self._place = b"", 0
        self._look_ahead()
        if self._data.startswith(codecs.BOM_UTF8):
            self._place = len(codecs.BOM_UTF8)

    def next_key(self) -> str | None:
        """The key of the next entry, or None at the end."""
        while True:
            self._place += len(_BLANKS.match(self._data, self._place)[0])  # type: ignore[index]
            if self._place < len(self._data):
                break
            if not self._read_more():
                return None
        self._look_ahead()
        match = _KEY.match(self._data, self._place, self._place + _LONGEST_KEY)
        try:
            if match is None:
                raise ValueError
            key = match[0].decode()
        except ValueError:
            raise InputError(
                f"{self._file}: no utterance id where one should be: the file is truncated, "
                "corrupt or not a Kaldi lattice archive"
            ) from None
        self._place = match.end() + (self._data[match.end()] == ord(" "))
        return key

    def at_text(self) -> bool:
        """Whether the lattice that follows a key is text."""
        return _LINE_END.match(self._data, self._place) is not None

    def read_lattice(self, key: str, arcs: ArcList) -> None:
        """Add the lattice that follows to `arcs`."""
        self._look_ahead()
        if self._data.startswith(openfst.MAGIC[:1], self._place):
            while not self._read_binary(key, arcs):
                if not self._read_more():
                    raise self._truncated(key)
        elif line_end := _LINE_END.match(self._data, self._place):
            self._place = line_end.end() - 1
            self._read_text(key, arcs)
        elif self._place == len(self._data):
            raise self._truncated(key)
        else:
            raise InputError(
                f"{self._file}: what follows '{key}' is not a lattice: "
                "pass a Kaldi lattice archive, or scp:FILE for an index"
            )

    def _look_ahead(self) -> None:
        if len(self._data) - self._place < _LONGEST_KEY:
            self._read_more()

    def _read_more(self) -> bool:
        rest = self._data[self._place :]
        if len(rest) >= _LARGEST_ENTRY:
            raise InputError(
                f"{self._file}: a lattice is corrupt or past the limit of 2 GB: prune it"
            )
        more = self._stream.read(max(self._chunk, len(rest)))
        self._data, self._place = rest + more, 0
        return bool(more)

    def _fault(self, key: str, cause: str) -> InputError:
        return InputError(f"{self._file}: utterance {key}: {cause}")

    def _truncated(self, key: str) -> InputError:
        return self._fault(key, "the lattice is truncated: make or copy the archive again")

    def _read_binary(self, key: str, arcs: ArcList) -> bool:
        """Whether the window held the whole lattice."""
        corrupt = "the lattice is corrupt: make or copy the archive again"
        try:
            header = openfst.read_header(self._data, self._place)
        except struct.error:
            return False
        except ValueError:
            raise self._fault(key, corrupt) from None
        if header.fst_type != "vector" or header.arc_type not in kaldi_binary.ARC_TYPES:
            kind = f"{header.fst_type!r} FST of {header.arc_type!r} arcs"
            raise self._fault(key, f"a {kind} is not a lattice: pass a Kaldi lattice archive")
        if not NO_STATE <= header.start < header.state_count:
            raise self._fault(key, corrupt)
        size = len(self._data) - header.end
        status, end, arc_count, frame_count = kaldi_binary.parse_states(
            np.frombuffer(self._data, np.uint8),
            header.end,
            header.state_count,
            *kaldi_binary.ARC_TYPES[header.arc_type],
            *arcs.room(size // 16 + 1, size // 4 + 1),
        )
        if status == NEEDS_MORE:
            return False
        if status != DONE:
            nan = "a cost is NaN or minus infinity: decode the utterance again"
            raise self._fault(key, nan if status == BAD_COST else corrupt)
        arcs.add(key, self._file, header.start, header.state_count, arc_count, frame_count)
        self._place = end
        return True

    def _read_text(self, key: str, arcs: ArcList) -> None:
        """The window starts at the newline after the key."""
        while not (closing := _BLANK_LINE.search(self._data, self._place)) and self._read_more():
            pass
        end = closing.start() + 1 if closing else len(self._data.rstrip(b" \t\r"))
        lines = self._data[self._place + 1 : end]
        if not closing and not lines.endswith(b"\n"):
            raise self._fault(
                key, "the text is truncated, or lacks its last newline: copy it again, or add one"
            )
        room, frames = arcs.room(len(lines) // 2 + 1, len(lines) // 2 + 1)
        status, start, state_count, arc_count, frame_count = kaldi_text.parse_lines(
            np.frombuffer(lines, np.uint8), room, frames
        )
        if status != DONE:
            raise self._bad_line(key, lines, start, status)
        # The end of the file may close a lattice, but only one whose arcs all lead somewhere.
        parsed = room[:arc_count]
        if not closing and np.setdiff1d(parsed["target"], parsed["source"]).tolist() != [NO_STATE]:
            raise self._truncated(key)
        arcs.add(key, self._file, start, state_count, arc_count, frame_count)
        self._place = end

    def _bad_line(self, key: str, lines: bytes, place: int, status: int) -> InputError:
        number = lines.count(b"\n", 0, place) + 1
        line = " ".join(lines[place : lines.index(b"\n", place)].decode(errors="replace").split())
        cause = (
            "has a word in place of its id: convert the file with utils/sym2int.pl -f 3 words.txt"
            if status == SPELLED_WORD
            else "is not an arc or a final state with valid costs: mend it, or copy the file again"
        )
        return self._fault(key, f"its line {number}, {line[:50]!r}, {cause}")
