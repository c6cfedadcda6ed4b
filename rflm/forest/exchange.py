"""The exchange algorithm: the best two-way split of one feature's values in one node.

With f(x) = x log x, the unsmoothed log likelihood of a side is sum_w f(c(w)) - f(sum_w c(w)).
Moving a value changes only the terms of the words that follow it, and the two totals.
"""

import math
from typing import NamedTuple

import numpy as np

from rflm.forest.hashing import draw
from rflm.forest.likelihood import LEAST_GAIN, rise, x_log_x, x_log_x_table
from rflm.runtime.arrays import Floats, Ints, Records, signed, unsigned
from rflm.runtime.kernels import step

SETTLED = 0.1
"""Sweeps end when one adds less than this share of the gain so far."""

NO_WORD = 1
"""A word's number in a node is even, so that adding a side gives the place of its count."""


def _record(*fields: str) -> np.dtype:
    return np.dtype([(field, np.uint32) for field in fields], align=True)


EVENT = _record("row", "word", "count")
"""A node's events are sorted by word."""
_PAIR = _record("word", "count")
_VALUE = _record("value", "side", "tokens", "events", "first", "last", "word")
"""A value's pairs lie from `first` to `last`; `word` is that of the last."""


class Workspace(NamedTuple):
    """Scratch for one tree. Words and values are numbered afresh in each node."""

    table: Floats
    shared: Records
    """The events whose word has other events too, each with its place in the node as its row."""
    number_of: Ints
    """By feature value: 1 + its number in this node, or 0."""
    numbers: Ints
    """By event: the number of its value."""
    values: Records
    pairs: Records
    side_counts: Ints


class NodeSize(NamedTuple):
    tokens: int
    shared_events: int
    shared_words: int


def new_workspace(events: int, values: int, word_counts: Ints) -> Workspace:
    return Workspace(
        table=x_log_x_table(int(word_counts.sum()), int(word_counts.max(initial=0))),
        shared=np.empty(events + 1, EVENT),
        number_of=np.zeros(values, np.uint32),
        numbers=np.empty(events, np.uint32),
        values=np.zeros(values, _VALUE),
        pairs=np.empty(events + 1, _PAIR),
        side_counts=np.empty(2 * len(word_counts), np.uint32),
    )


@step
def enter_node(space: Workspace, events: Records) -> NodeSize:
    """Fill `space.shared`. A word with one event adds the same to the likelihood on either side."""
    tokens = shared = words = signed(0)
    last = len(events) - 1
    continued = False
    for place in range(last + 1):
        event = events[place]
        continues = place < last and events[place + 1]["word"] == event["word"]
        copy = space.shared[unsigned(shared)]
        copy["row"], copy["word"], copy["count"] = place, 2 * words, event["count"]
        tokens += event["count"]
        shared += continues | continued
        words += continued & (not continues)
        continued = continues
    return NodeSize(tokens, shared, words)


@step
def _number_values(space: Workspace, events: Records, column: Ints) -> int:
    """Number the values that occur, counting each one's tokens and events."""
    values = signed(0)
    for place in range(len(events)):
        value = column[events[place]["row"]]
        if space.number_of[value] == 0:
            space.values[unsigned(values)]["value"] = value
            values += 1
            space.number_of[value] = values
        number = np.uint32(space.number_of[value] - 1)
        space.numbers[place] = number
        space.values[number]["tokens"] += events[place]["count"]
        space.values[number]["events"] += 1
    return signed(values)


@step
def _forget_values(space: Workspace, values: int) -> None:
    for number in range(values):
        own = space.values[number]
        space.number_of[own["value"]] = own["tokens"] = own["events"] = 0


@step
def _deal(space: Workspace, values: int, seed: int) -> int:
    """Give each value a side and its stretch of `pairs`. Returns the right side's tokens."""
    start = right_tokens = signed(0)
    for number in range(values):
        own = space.values[number]
        own["first"], own["last"], own["word"] = start + 1, start, NO_WORD
        start += own["events"]
        own["side"] = side = draw(seed, number) & 1 if seed else 0
        right_tokens += side * own["tokens"]
    return right_tokens


@step
def _collect_pairs(space: Workspace, size: NodeSize) -> None:
    """Add up the counts of each (value, word), and of each (side, word)."""
    for place in range(2 * size.shared_words):
        space.side_counts[place] = 0
    for place in range(size.shared_events):
        event = space.shared[place]
        word, count = event["word"], event["count"]
        own = space.values[space.numbers[event["row"]]]
        space.side_counts[word + own["side"]] += count
        if own["word"] != word:
            own["word"] = word
            own["last"] += 1
            space.pairs[own["last"]]["word"], space.pairs[own["last"]]["count"] = word, count
        else:
            space.pairs[own["last"]]["count"] += count


@step
def _split_gain(space: Workspace, words: int, left_tokens: int, right_tokens: int) -> float:
    table = space.table
    gain = rise(table, left_tokens, right_tokens) - x_log_x(table, right_tokens)
    for word in range(words):
        left, right = space.side_counts[2 * word], space.side_counts[2 * word + 1]
        gain += table[left] + table[right] - table[left + right]
    return gain


@step
def _sweep(space: Workspace, values: int, tokens: int, right_tokens: int) -> tuple[float, int]:
    """Move each value across if that raises the likelihood. Returns the gain and right tokens."""
    table, counts = space.table, space.side_counts
    gained = 0.0
    for number in range(values):
        own = space.values[number]
        here, moved = own["side"], signed(own["tokens"])
        there = np.uint32(here ^ 1)
        own_tokens = right_tokens if here else tokens - right_tokens
        gain = -rise(table, own_tokens, -moved) - rise(table, tokens - own_tokens, moved)
        place, end = unsigned(own["first"]), unsigned(own["last"])
        while place <= end:
            word, count = space.pairs[place]["word"], space.pairs[place]["count"]
            source, target = counts[word + here], counts[word + there]
            gain += table[source - count] - table[source] + table[target + count] - table[target]
            place += unsigned(1)
        if gain > LEAST_GAIN:
            for place in range(unsigned(own["first"]), end + unsigned(1)):
                word, count = space.pairs[place]["word"], space.pairs[place]["count"]
                counts[word + here] -= count
                counts[word + there] += count
            own["side"] = there
            right_tokens += -moved if here else moved
            gained += gain
    return gained, right_tokens


@step
def split_values(
    space: Workspace, events: Records, column: Ints, size: NodeSize, seed: int
) -> tuple[float, int]:
    """Split the values that `column` takes on `events`; seed 0 starts with them all on the left.

    Returns the gain in log likelihood and the number of values, which are left with their sides in
    `space.values`.
    """
    values = _number_values(space, events, column)
    gain = 0.0
    if values > 1:
        right_tokens = _deal(space, values, seed)
        _collect_pairs(space, size)
        gain = _split_gain(space, size.shared_words, size.tokens - right_tokens, right_tokens)
        gained = math.inf
        while gained > SETTLED * max(gain, 0.0):
            gained, right_tokens = _sweep(space, values, size.tokens, right_tokens)
            gain += gained
    _forget_values(space, values)
    return gain, values
