"""Text as events: the features of a history, the word that follows, and how often."""

from typing import NamedTuple

import numpy as np

from rflm.forest.hashing import draw
from rflm.runtime.arrays import Ints, signed
from rflm.runtime.kernels import kernel, step
from rflm.storage import read_only
from rflm.text.vocabulary import END, START


class Events(NamedTuple):
    """Distinct (history, word) pairs, sorted by word. All three arrays are int32."""

    columns: Ints
    """A row a feature, a column an event."""
    words: Ints
    counts: Ints


@kernel
def _look_back(tokens: Ints, places: Ints, histories: Ints) -> None:
    for column, place in enumerate(places):
        inside = True
        for back in range(len(histories)):
            inside = inside and place > back and tokens[place - back - 1] != END
            histories[back, column] = tokens[place - back - 1] if inside else START


def histories_before(tokens: Ints, places: Ints, length: int) -> Ints:
    """Row k is the word k + 1 before each of `places`, or `START` outside its sentence."""
    histories = np.empty((length, len(places)), np.int32)
    _look_back(read_only(tokens, np.int32), read_only(places, np.int64), histories)
    return histories


@kernel
def _scatter_places(keys: Ints, starts: Ints, order: Ints) -> None:
    for place, key in enumerate(keys):
        order[starts[key]] = place
        starts[key] += 1


def stable_order(keys: Ints) -> Ints:
    """The stable argsort of small non-negative integers, in linear time."""
    sizes = np.bincount(keys)
    order = np.empty(len(keys), np.int64)
    _scatter_places(read_only(keys, np.int32), np.cumsum(sizes) - sizes, order)
    return order


@step
def _slot_of(columns: Ints, event: int, table: Ints, size: int) -> int:
    """The slot that names an earlier event with the same history, or else an empty one."""
    mixed = signed(0)
    for feature in range(len(columns)):
        mixed = mixed * 1000003 + columns[feature, event]
    slot = (draw(mixed, mixed) * size) >> 32
    while table[slot] >= 0:
        same = True
        for feature in range(len(columns)):
            same &= columns[feature, table[slot]] == columns[feature, event]
        if same:
            break
        slot = slot + 1 if slot + 1 < size else 0
    return slot


@kernel
def _add_to_first(columns: Ints, word_ends: Ints, table: Ints, counts: Ints) -> None:
    start = 0
    for end in word_ends:
        size = 2 * (end - start)
        for slot in range(size):
            table[slot] = -1
        for event in range(start, end):
            slot = _slot_of(columns, event, table, size)
            if table[slot] < 0:
                table[slot] = event
            counts[table[slot]] += 1
        start = end


def first_occurrences(columns: Ints, words: Ints) -> tuple[Ints, Ints]:
    """Where each distinct (column, word) is first given, and how often. `words` is sorted."""
    sizes = np.bincount(words)
    counts = np.zeros(len(words), np.int32)
    table = np.empty(2 * sizes.max(initial=0), np.int32)
    _add_to_first(read_only(columns), np.cumsum(sizes), table, counts)
    firsts = np.flatnonzero(counts)
    return firsts, counts[firsts]


def count_distinct(columns: Ints, words: Ints) -> Events:
    firsts, counts = first_occurrences(columns, words)
    return Events(columns.take(firsts, axis=1), words[firsts], counts)


def word_events(tokens: Ints, length: int) -> Events:
    """The n-grams of a text, with `length` words of history as their features."""
    places = stable_order(tokens)
    return count_distinct(histories_before(tokens, places, length), tokens[places])


def select(events: Events, chosen: Ints) -> Events:
    """The events at the rising places `chosen`."""
    return Events(events.columns.take(chosen, axis=1), events.words[chosen], events.counts[chosen])


def split_sample(
    events: Events, share: float, random: np.random.Generator
) -> tuple[Events, Events]:
    """A share of the events drawn without replacement, and the others."""
    size = len(events.words)
    if share >= 1:
        return events, select(events, np.empty(0, np.int64))
    chosen = random.permutation(np.arange(size) < share * size)
    return select(events, np.flatnonzero(chosen)), select(events, np.flatnonzero(~chosen))
