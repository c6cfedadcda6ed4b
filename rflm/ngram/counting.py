"""Counting every n-gram of a text, one pass an order.

Take the places where (n-1)-grams occur, sorted by those (n-1)-grams. Dealing them out, in that
order, by the word before each place sorts the n-grams. So no comparison sort is needed, and each
n-gram meets its suffix on the way.
"""

from typing import NamedTuple

import numpy as np

from rflm.ngram.trie import tally
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel
from rflm.text.corpus import Corpus
from rflm.text.vocabulary import END, START

MAX_TOKENS = 2**31 - 2
_GROUP = 1024


class Counts(NamedTuple):
    """The distinct n-grams of one order, sorted. All arrays are int32."""

    words: Ints
    """Each n-gram's last word."""
    histories: Ints
    """The number, in the order below, of each n-gram less its last word."""
    suffixes: Ints
    """The number, in the order below, of each n-gram less its first word."""
    counts: Ints


def count_ngrams(corpus: Corpus, vocabulary_size: int, order: int) -> list[Counts]:
    """The counts of each order from 1. A sentence has one `<s>`; every word is a unigram."""
    if len(corpus.tokens) + corpus.sentence_count > MAX_TOKENS:
        raise InputError(f"the text has more than {MAX_TOKENS} tokens, the limit: use less of it")
    # The first END lets every sentence's <s> follow one.
    text = np.concatenate(
        ([END], np.insert(corpus.tokens, corpus.sentence_starts[:-1], START)), dtype=np.int32
    )
    # Before the first pass, every place holds the empty n-gram.
    places = np.arange(2, len(text) + 1, dtype=np.int32)
    numbers = np.zeros(len(places), np.int32)
    spare_places, spare_numbers = np.empty_like(places), np.empty_like(numbers)
    sizes = np.zeros(vocabulary_size, np.int32)
    tally(text[1:], sizes)
    ends = np.flatnonzero(text == END)
    every_word = np.arange(vocabulary_size, dtype=np.int32)
    nothing = np.zeros(vocabulary_size, np.int32)
    levels = [Counts(every_word, nothing, nothing, sizes.copy())]
    for length in range(1, order + 1):
        if length > 1:
            # No n-gram starts where the last (n-1)-gram of a sentence does.
            last_starts = (ends[1:] - (length - 2))[np.diff(ends) > length - 2]
            sizes -= np.bincount(text[last_starts], minlength=vocabulary_size)
        bounds = np.concatenate(([0], np.cumsum(sizes)))
        dealt_places, dealt = spare_places[: bounds[-1]], spare_numbers[: bounds[-1]]
        stop_word = END if length > 1 else -1
        _deal(text, stop_word, places, numbers, bounds[:-1].copy(), dealt_places, dealt)
        spare_places, spare_numbers, places, numbers = places, numbers, dealt_places, dealt
        if length == 1:
            numbers[:] = np.repeat(every_word, sizes)
            lower_firsts = np.arange(vocabulary_size + 1)
            continue
        suffixes, counts = np.empty(len(dealt) + 1, np.int32), np.empty(len(dealt) + 1, np.int32)
        firsts = np.empty(vocabulary_size + 1, np.int64)
        _number(bounds, numbers, suffixes, counts, firsts)
        suffixes, counts = suffixes[: firsts[-1]], counts[: firsts[-1]]
        words, histories = np.empty_like(suffixes), np.empty_like(suffixes)
        _attach(levels[-1], lower_firsts, firsts, suffixes, words, histories)
        levels.append(Counts(words, histories, suffixes, counts))
        lower_firsts = firsts
    return levels


@kernel
def _deal(
    text: Ints,
    stop_word: int,
    places: Ints,
    numbers: Ints,
    cursors: Ints,
    new_places: Ints,
    new_numbers: Ints,
) -> None:
    """Move each place back a word, and put it and its number in that word's bucket."""
    before = np.empty(_GROUP, np.int32)
    for base in range(0, len(places), _GROUP):
        count = min(_GROUP, len(places) - base)
        # In a loop of their own, these cache misses overlap.
        for index in range(count):
            before[index] = text[places[base + index] - 1]
        for index in range(count):
            word = before[index]
            if word != stop_word:
                target = cursors[word]
                cursors[word] = target + 1
                new_places[target] = places[base + index] - 1
                new_numbers[target] = numbers[base + index]


@kernel
def _number(bounds: Ints, numbers: Ints, suffixes: Ints, counts: Ints, firsts: Ints) -> None:
    """Each run of one suffix in one bucket is an n-gram. Put its number in place of the suffix's.

    `firsts` receives the first n-gram that starts with each word, then the number of n-grams.
    """
    ngram = -1
    for word in range(len(bounds) - 1):
        firsts[word] = ngram + 1
        previous, run = -1, 0
        for index in range(bounds[word], bounds[word + 1]):
            suffix = numbers[index]
            same = suffix == previous
            ngram += 1 - same
            run = run * same + 1
            suffixes[ngram], counts[ngram], numbers[index] = suffix, run, ngram
            previous = suffix
    firsts[-1] = ngram + 1


@kernel
def _attach(
    lower: Counts, lower_firsts: Ints, firsts: Ints, suffixes: Ints, words: Ints, histories: Ints
) -> None:
    """Find each n-gram's last word and history.

    The history of `a b c` is the (n-1)-gram that starts with `a` and whose suffix is the history
    of `b c`. Among those that start with `a`, both orders are sorted by that `b`, so they merge.
    """
    lower_words, lower_histories, lower_suffixes, _ = lower
    for ngram in range(len(suffixes)):
        words[ngram] = lower_words[suffixes[ngram]]
        histories[ngram] = lower_histories[suffixes[ngram]]
    for word in range(len(firsts) - 1):
        history = lower_firsts[word]
        for ngram in range(firsts[word], firsts[word + 1]):
            history += lower_suffixes[history] != histories[ngram]
            while lower_suffixes[history] != histories[ngram]:
                history += 1
            histories[ngram] = history
