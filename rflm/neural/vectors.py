"""Kernels over word vectors: reading a history, and choosing a word within its class."""

import math
from typing import NamedTuple

import numpy as np

from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.kernels import kernel, step, vector_step
from rflm.text.vocabulary import START

FADING = 0.9
"""Words beyond the slots share the last one, each counting this much of the one after it."""
BAG = 0.35
"""The weight of the first of those, which gives their sum about the length of one vector."""


class Lexicon(NamedTuple):
    vectors: Floats
    biases: Floats
    members: Ints
    class_starts: Ints


class Choices(NamedTuple):
    """A training batch, sorted by the class of the word to predict."""

    queries: Floats
    class_starts: Ints
    ranks: Ints
    """Where each word to predict is among the lexicon's members."""


@vector_step
def _dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for place in range(len(first)):
        total += first[place] * second[place]
    return total  # type: ignore[return-value]


@vector_step
def _add(target: Floats, factor: float, source: Floats) -> None:
    for place in range(len(target)):
        target[place] += np.float32(factor) * source[place]


@step
def _slot(back: int, slots: int) -> tuple[int, float]:
    """The slot of the input that the word `back` places back goes to, and its weight there."""
    return (back, 1.0) if back < slots - 1 else (slots - 1, BAG * FADING ** (back - slots + 1))


@step
def _descend(vector: Floats, slope: Floats, squares: Floats, word: int, rate: float) -> None:
    """An Adagrad step, with one accumulator for a word's whole vector."""
    squares[word] += _dot(slope, slope) / len(slope)
    _add(vector, -rate / math.sqrt(squares[word]), slope)


@kernel
def read_histories(vectors: Floats, histories: Ints, inputs: Floats) -> None:
    """Add to `inputs[row, slot]` the vectors of `histories[:, row]`."""
    slots = inputs.shape[1]
    for back in range(len(histories)):
        slot, weight = _slot(back, slots)
        for row in range(len(inputs)):
            if back < slots - 1 or histories[back, row] != START:
                _add(inputs[row, slot], weight, vectors[histories[back, row]])


@kernel
def learn_histories(
    vectors: Floats, squares: Floats, histories: Ints, errors: Floats, rate: float
) -> None:
    """Carry the gradient at the inputs back to the vectors that `read_histories` added up."""
    slots = errors.shape[1]
    for back in range(len(histories)):
        slot, weight = _slot(back, slots)
        for row in range(len(errors)):
            word = histories[back, row]
            if back < slots - 1:
                _descend(vectors[word], errors[row, slot], squares, word, rate)
            elif word != START:
                _add(vectors[word], -weight * rate / math.sqrt(squares[word]), errors[row, slot])


@step
def _within_class(
    vectors: Floats, biases: Floats, members: Ints, query: Floats, shares: Floats
) -> None:
    """The softmax over the words `members` of bias + vector . query."""
    highest, total = np.float32(-np.inf), np.float32(0)
    for place, word in enumerate(members):
        shares[place] = biases[word] + _dot(vectors[word], query)
        highest = max(highest, shares[place])
    for place in range(len(members)):
        shares[place] = np.exp(max(shares[place] - highest, np.float32(-40)))
        total += shares[place]
    for place in range(len(members)):
        shares[place] /= total


@kernel
def word_shares(
    lexicon: Lexicon,
    queries: Floats,
    owners: Ints,
    classes: Ints,
    ranks: Ints,
    found: Floats,
) -> None:
    """The probability of the word at each rank of `members`, given its class and owner's query."""
    vectors, biases, members, class_starts = lexicon
    shares = np.empty(len(members), np.float32)
    for row in range(len(found)):
        owner, own = owners[row], classes[row]
        start, end = class_starts[own], class_starts[own + 1]
        if start == end:
            found[row] = 0
            continue
        if row == 0 or owner != owners[row - 1] or own != classes[row - 1]:
            _within_class(vectors, biases, members[start:end], queries[owner], shares)
        found[row] = shares[ranks[row] - start]


@kernel
def learn_words(
    lexicon: Lexicon,
    squares: Floats,
    batch: Choices,
    errors: Floats,
    scratch: Floats,
    rate: float,
) -> None:
    """A step on the choice within classes, for a batch sorted by class. Adds to `errors`."""
    vectors, biases, members, class_starts = lexicon
    queries, batch_starts, ranks = batch
    slope = np.empty(vectors.shape[1], np.float32)
    for own in range(len(class_starts) - 1):
        words = members[class_starts[own] : class_starts[own + 1]]
        rows = range(batch_starts[own], batch_starts[own + 1])
        if len(words) == 1 or len(rows) == 0:
            continue
        for row in rows:
            _within_class(vectors, biases, words, queries[row], scratch[row])
            scratch[row, ranks[row] - class_starts[own]] -= 1
        for place, word in enumerate(words):
            bias_slope = 0.0
            for dimension in range(len(slope)):
                slope[dimension] = 0
            for row in rows:
                _add(errors[row], scratch[row, place], vectors[word])
                _add(slope, scratch[row, place], queries[row])
                bias_slope += scratch[row, place]
            _descend(vectors[word], slope, squares, word, rate)
            biases[word] -= bias_slope * rate / math.sqrt(squares[word] + 1)
