"""Kaldi's `G.carpa`, as `arpa-to-const-arpa` writes it.

Its body is one int32 array of states. A state is its log probability and back-off weight (float32,
natural logs), its number of children, and a (word, link) pair for each. An even link holds the
log probability of a childless n-gram. An odd one, halved, is the distance to its state, or if
not positive its place in a table of far addresses. Addresses in the tables count from 1.
"""

import os
import re
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rescore.formats.symbols import WordTable
from rflm.ngram.assembly import NgramList, assemble_model
from rflm.ngram.kneser_ney import MAX_ORDER
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_bytes
from rflm.text.vocabulary import END, START, UNKNOWN, Vocabulary

MAGIC = b"\0B<ConstArpaLm> "
_INFO = re.compile(rb"<LmInfo> ((?:\x04.{4}){4})</LmInfo> ", re.DOTALL)
_LOGPROB, _BACKOFF, _CHILD_COUNT, _CHILDREN = range(4)


class _Corrupt(Exception):
    pass


class _Tables(NamedTuple):
    states: Ints
    unigrams: Ints
    far: Ints


def is_const_arpa(source: object) -> bool:
    if not isinstance(source, str | os.PathLike) or not Path(source).is_file():
        return False
    with open_bytes(source) as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_const_arpa(path: PathLike, words: WordTable, jobs: int | None = None) -> NgramModel:
    """The model in `path`, whose word ids are those of `words`."""
    with open_bytes(path) as stream:
        data = stream.read()
    try:
        if (info := _INFO.match(data, len(MAGIC))) is None:
            raise _Corrupt
        start, end, unknown, order = struct.unpack("<xixixixi", info[1])
        tables = _read_tables(data, info.end())
        present = np.flatnonzero(tables.unigrams)
        if not 1 <= order <= MAX_ORDER or end not in present:
            raise _Corrupt
        special = {unknown: UNKNOWN, start: START, end: END}
        vocabulary, ids = _vocabulary(present, special, words, path)
        lists = _list_ngrams(tables, present, ids, order)
    except _Corrupt:
        raise InputError(f"{path}: the G.carpa is truncated or corrupt: build it again") from None
    del data, tables
    return assemble_model(vocabulary, lists, jobs=jobs)


def _read_tables(data: bytes, place: int) -> _Tables:
    tables = []
    for name, size_bytes, item_bytes in (("States", 8, 4), ("Unigram", 4, 8), ("Overflow", 4, 8)):
        opening = f"<Lm{name}> {size_bytes:c}".encode()
        first = place + len(opening) + size_bytes
        size = int.from_bytes(data[first - size_bytes : first], "little")
        last, closing = first + size * item_bytes, f"</Lm{name}> ".encode()
        if not data.startswith(opening, place) or data[last : last + len(closing)] != closing:
            raise _Corrupt
        # The copy is aligned, which makes every later look-up faster.
        tables.append(np.frombuffer(data, f"<i{item_bytes}", size, first).copy())
        place = last + len(closing)
    return _Tables(*tables)


def _vocabulary(
    present: Ints, special: dict[int, int], table: WordTable, path: PathLike
) -> tuple[Vocabulary, Ints]:
    """The words that have a unigram, and the model's id for each of Kaldi's, or -1."""
    if {"<unk>", "<UNK>"}.intersection(table.spell(present[present < len(table.words)])):
        # Kaldi's word for unknowns may be another, such as <SPOKEN_NOISE>; the two stay apart.
        special = {number: own for number, own in special.items() if own != UNKNOWN}
    ordinary = present[~np.isin(present, list(special))]
    if strays := [n for n in ordinary.tolist() if n >= len(table.words) or not table.words[n]]:
        raise InputError(
            f"{path}: has word id {strays[0]}, which {table.file} lacks: "
            "pass the G.carpa and the words.txt of one lang directory"
        )
    spellings = table.spell(ordinary)
    vocabulary = Vocabulary.from_words(spellings)
    ids = np.full(present[-1] + 1, -1, np.int32)
    ids[ordinary] = vocabulary.ids(spellings)
    for number in special.keys() & set(present.tolist()):
        ids[number] = special[number]
    return vocabulary, ids


def _at(array: Ints, places: Ints) -> Ints:
    if len(places) and not 0 <= places.min() <= places.max() < len(array):
        raise _Corrupt
    return array.take(places)


def _list_ngrams(tables: _Tables, present: Ints, ids: Ints, order: int) -> list[NgramList]:
    states = tables.states
    addresses, histories = tables.unigrams[present] - 1, ids[present, None]
    logs = (_at(states, addresses + field).view(np.float32) for field in (_LOGPROB, _BACKOFF))
    lists = [NgramList(histories, *logs)]
    room = len(states) // 2
    for _ in range(1, order):
        counts = _at(states, addresses + _CHILD_COUNT).astype(np.int64)
        room -= counts.sum()
        if room < 0 or counts.min(initial=0) < 0:
            raise _Corrupt
        firsts = addresses + _CHILDREN - 2 * (np.cumsum(counts) - counts)
        pairs = np.repeat(firsts, counts) + 2 * np.arange(counts.sum())
        words, links = _at(ids, _at(states, pairs)), _at(states, pairs + 1)
        ngrams = np.column_stack((np.repeat(histories, counts, axis=0), words))
        inner = np.flatnonzero(links & 1)
        steps = (links[inner].astype(np.int64) - np.sign(links[inner])) // 2
        addresses = np.repeat(addresses, counts)[inner] + steps
        addresses[steps <= 0] = _at(tables.far, -steps[steps <= 0]) - 1
        backoffs = np.zeros_like(links)
        links[inner], backoffs[inner] = _at(states, addresses), _at(states, addresses + _BACKOFF)
        lists.append(NgramList(ngrams, links.view(np.float32), backoffs.view(np.float32)))
        histories = ngrams[inner]
    for listed in lists:
        finite = np.isfinite(listed.logprobs).all() and np.isfinite(listed.backoffs).all()
        if not finite or listed.words.min(initial=0) < 0:
            raise _Corrupt
    return lists
