"""Word classes by the exchange algorithm, which raises a class bigram model's likelihood.

With f(x) = x log x that is sum f(N(c, d)) - 2 sum f(N(c)), up to a constant.
"""

from typing import NamedTuple

import numpy as np

from rflm.forest.events import Events, select, stable_order
from rflm.forest.likelihood import rise, x_log_x_table
from rflm.runtime.arrays import Floats, Ints, signed
from rflm.runtime.kernels import kernel, step
from rflm.text.vocabulary import END, START

SWEEPS = 4
BEFORE, AFTER = 0, 1


class _Neighbours(NamedTuple):
    """The words before each word, then those after, as `2 * word + side` stretches."""

    starts: Ints
    words: Ints
    counts: Ints


class _Clustering(NamedTuple):
    classes: Ints
    pairs: Ints
    """[side, d, c]: how often class d stands on that side of class c."""
    tokens: Ints
    members: Ints


@step
def _tally_neighbours(neighbours: _Neighbours, classes: Ints, word: int, beside: Ints) -> int:
    """Count the classes on each side of `word`. Returns how often it follows itself."""
    doubled = 0
    for side in range(2):
        for other in range(beside.shape[1]):
            beside[side, other] = 0
        for pair in range(
            neighbours.starts[2 * word + side], neighbours.starts[2 * word + side + 1]
        ):
            if neighbours.words[pair] == word:
                doubled = neighbours.counts[pair]
            else:
                beside[side, classes[neighbours.words[pair]]] += neighbours.counts[pair]
    return doubled


@step
def _add_word(
    state: _Clustering, own: int, beside: Ints, doubled: int, tokens: int, sign: int
) -> None:
    for side in range(2):
        for other in range(beside.shape[1]):
            if beside[side, other]:
                state.pairs[side, other, own] += sign * beside[side, other]
                state.pairs[1 - side, own, other] += sign * beside[side, other]
        state.pairs[side, own, own] += sign * doubled
    state.tokens[own] += sign * tokens
    state.members[own] += sign


@step
def _rate_classes(
    state: _Clustering, table: Floats, beside: Ints, doubled: int, tokens: int, gains: Floats
) -> None:
    """The rise in likelihood from putting a word, now in no class, into each."""
    for own in range(len(gains)):
        within, before, after = state.pairs[0, own, own], beside[BEFORE, own], beside[AFTER, own]
        # The loops below treat the pair (own, own) as two pairs; this corrects for it.
        gains[own] = rise(table, within + before, after + doubled) - rise(table, within, after)
        gains[own] -= 2 * rise(table, state.tokens[own], tokens)
    for side in range(2):
        for other in range(len(gains)):
            if beside[side, other]:
                for own in range(len(gains)):
                    gains[own] += rise(table, state.pairs[side, other, own], beside[side, other])


@kernel
def _sweep(
    state: _Clustering, neighbours: _Neighbours, table: Floats, words: Ints, tokens: Ints, most: int
) -> None:
    gains, beside = np.empty(len(state.tokens)), np.empty((2, len(state.tokens)), np.int64)
    for word in words:
        doubled = _tally_neighbours(neighbours, state.classes, word, beside)
        best = state.classes[word]
        _add_word(state, best, beside, doubled, tokens[word], signed(-1))
        _rate_classes(state, table, beside, doubled, tokens[word], gains)
        for own in range(len(gains)):
            if gains[own] > gains[best] and state.members[own] < most:
                best = own
        state.classes[word] = best
        _add_word(state, best, beside, doubled, tokens[word], signed(1))


def word_classes(bigrams: Events, vocabulary_size: int, count: int, spread: float = np.inf) -> Ints:
    """A class from 0 to `count - 1` for each word of `bigrams`, and `count` for the other words.

    No class grows past `spread` times the mean number of members.
    """
    earlier = np.where(bigrams.columns[0] == START, END, bigrams.columns[0])
    owners = np.concatenate((2 * bigrams.words + BEFORE, 2 * earlier + AFTER))
    both = Events(
        owners[None], np.concatenate((earlier, bigrams.words)), np.tile(bigrams.counts, 2)
    )
    both = select(both, stable_order(owners))
    starts = np.searchsorted(both.columns[0], np.arange(2 * vocabulary_size + 1))
    tokens = np.bincount(bigrams.words, bigrams.counts, vocabulary_size).astype(np.int64)
    words = np.argsort(-tokens, kind="stable")[: np.count_nonzero(tokens)]
    classes = np.full(vocabulary_size, count, np.int64)
    classes[words] = np.arange(len(words)) % count
    pairs = np.bincount(classes[earlier] * count + classes[bigrams.words], bigrams.counts, count**2)
    pairs = pairs.reshape(count, count).astype(np.int64)
    state = _Clustering(
        classes,
        np.ascontiguousarray([pairs, pairs.T]),
        pairs.sum(axis=0),
        np.bincount(classes[words], minlength=count),
    )
    most = int(min(spread * len(words) / count + 1, len(words)))
    table = x_log_x_table(2 * int(tokens.sum()))
    for _ in range(SWEEPS):
        _sweep(state, _Neighbours(starts, both.words, both.counts), table, words, tokens, most)
    classes[START] = classes[END]
    return classes.astype(np.int32)
