"""A compiled hash table from spellings to word ids."""

import numpy as np

from rflm.runtime.arrays import Bytes, Ints
from rflm.runtime.kernels import kernel, step
from rflm.storage import read_only
from rflm.text.fields import NEWLINE, PADDING, split_fields
from rflm.text.vocabulary import SPECIAL_SPELLINGS, SPECIAL_WORDS, Vocabulary

ABSENT = -1
_SPECIALS = len(SPECIAL_WORDS)
_MIXER = -7046029254386353131  # 2^64 over the golden ratio.
# A slot has a word's key; its length times 2^32 plus its id; and its place among the spellings.
_KEY, _ENTRY, _PLACE = range(3)


class WordTable:
    """Numbers words as a `Vocabulary` does. `find` may be called from several threads at once."""

    def __init__(self, vocabulary: Vocabulary | None = None) -> None:
        self._slots = np.zeros((1 << 10, 3), np.int64)
        self._spellings = np.zeros(1 << 10, np.uint8)
        self._used = np.zeros(2, np.int64)  # Entries, and bytes of spellings.
        known = "".join(f"{word}\n" for word in SPECIAL_SPELLINGS).encode()
        fields = split_fields(known)
        self.add(fields.text, fields.spans)
        self._ordinary_start = len(known)
        if vocabulary is not None:
            text = np.concatenate((vocabulary.spellings, np.zeros(PADDING, np.uint8)))
            ends = np.flatnonzero(text == NEWLINE)
            self.add(read_only(text), np.column_stack((np.append(0, ends[:-1] + 1), ends)))

    def find(self, text: Bytes, spans: Ints) -> Ints:
        """The id of the word at each span of padded text, or `ABSENT`."""
        ids = np.empty(len(spans), np.int32)
        _look_up(self._slots, self._spellings, self._used, text, spans, ids, False)
        return ids

    def add(self, text: Bytes, spans: Ints) -> Ints:
        """As `find`, but a new word gets the next id."""
        if (needed := self._used[1] + len(text) + PADDING) > len(self._spellings):
            self._spellings = np.pad(self._spellings, (0, needed))
        ids = np.empty(len(spans), np.int32)
        done = 0
        while True:
            done += _look_up(
                self._slots, self._spellings, self._used, text, spans[done:], ids[done:], True
            )
            if done == len(spans):
                return ids
            self._grow()

    def vocabulary(self) -> Vocabulary:
        special = Vocabulary.from_words([]).spellings
        ordinary = self._spellings[self._ordinary_start : self._used[1]]
        return Vocabulary(np.concatenate((special, ordinary)), int(self._used[0]) - _SPECIALS)

    def _grow(self) -> None:
        fields = split_fields(self._spellings[: self._used[1]].tobytes())
        self._slots = np.zeros((4 * len(self._slots), 3), np.int64)
        self._used[:] = 0
        self.add(fields.text, fields.spans)


@step
def _eight_bytes(text: Bytes, start: int, end: int) -> int:
    """Up to eight bytes as an integer. With unsigned indexes this compiles to a single load."""
    value = 0
    for byte in range(8):
        value |= np.int64(text[np.uint64(start) + np.uint64(byte)]) << (8 * byte)  # type: ignore
    return value << (8 * max(8 - (end - start), 0))


@step
def _same_bytes(text: Bytes, start: int, end: int, spellings: Bytes, place: int) -> bool:
    difference = 0
    for offset in range(end - start):
        difference |= text[start + offset] ^ spellings[place + offset]
    return difference == 0


@kernel
def _look_up(
    slots: Ints, spellings: Bytes, used: Ints, text: Bytes, spans: Ints, ids: Ints, adding: bool
) -> int:
    """Fill `ids`, and return how many were filled before the table became half full."""
    mask = len(slots) - 1
    for field in range(len(spans)):
        start, end = spans[field, 0], spans[field, 1]
        length = end - start
        # A word of up to eight bytes is its own key, so its spelling need not be compared.
        key = _eight_bytes(text, start, end)
        for later in range(start + 8, end, 8):
            key = (key ^ (key >> 29)) * _MIXER + _eight_bytes(text, later, end)
        slot = (((key ^ (key >> 32)) * _MIXER) >> 32) & mask
        while slots[slot, _ENTRY] != 0 and not (
            slots[slot, _KEY] == key
            and slots[slot, _ENTRY] >> 32 == length
            and (length <= 8 or _same_bytes(text, start, end, spellings, slots[slot, _PLACE]))
        ):
            slot = (slot + 1) & mask
        if slots[slot, _ENTRY] == 0:
            if not adding:
                ids[field] = ABSENT
                continue
            if 2 * used[0] > mask:
                return field
            # The second spellings of the special words take the ids of the first.
            number = used[0] if used[0] < _SPECIALS else used[0] - _SPECIALS
            slots[slot, _KEY] = key
            slots[slot, _ENTRY] = (length << 32) + number
            slots[slot, _PLACE] = used[1]
            for offset in range(length):
                spellings[used[1] + offset] = text[start + offset]
            spellings[used[1] + length] = NEWLINE
            used[0] += 1
            used[1] += length + 1
        ids[field] = slots[slot, _ENTRY] & 0xFFFFFFFF
    return len(spans)
