"""A feed-forward predictor over word vectors: first the next word's class, then the word.

It carries what it learns about a word over to similar words, which counts cannot do. One set of
vectors serves both the history and the word being predicted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rflm.forest.components import Evidence
from rflm.forest.events import histories_before, stable_order
from rflm.forest.window import Queries
from rflm.neural.layers import Adam, forward, new_layers, softmax
from rflm.neural.vectors import (
    Choices,
    Lexicon,
    learn_histories,
    learn_words,
    read_histories,
    word_shares,
)
from rflm.runtime.arrays import Floats, Ints
from rflm.storage import read_only
from rflm.text.vocabulary import START

WINDOW = 20
SLOTS = 5
"""The last four words have a slot each in the input, and the rest of the window shares one."""
LAYER_RATE, VECTOR_RATE, DECAY = 3e-3, 0.3, 0.1
_ROWS_AT_ONCE = 1024


class Weights(NamedTuple):
    vectors: Floats
    biases: Floats
    hidden: Floats
    output: Floats
    """Its columns give each class's logit, then the query that word vectors are matched with."""
    classes: Ints
    members: Ints
    """The words that it can predict, class by class."""
    ranks: Ints
    class_starts: Ints
    """The last class is empty: it is that of the words that training never met."""

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.vectors, self.biases, self.members, self.class_starts)

    @property
    def class_count(self) -> int:
        return len(self.class_starts) - 2


class Schedule(NamedTuple):
    dimensions: int
    hidden: int
    batch: int
    steps: int
    dropout: float


def _inputs(vectors: Floats, histories: Ints) -> Floats:
    inputs = np.zeros((histories.shape[1], SLOTS, vectors.shape[1]), np.float32)
    read_histories(read_only(vectors), read_only(histories[:WINDOW]), inputs)
    return inputs.reshape(len(inputs), -1)


class Network:
    name = "network"

    def __init__(self, weights: Weights) -> None:
        self.weights = Weights(*map(read_only, weights))

    @property
    def components(self) -> list[str]:
        return ["word vectors"]

    def evidence(self, queries: Queries) -> Evidence:
        own, count = self.weights, self.weights.class_count
        classes = own.classes[queries.words]
        size = len(queries.states)
        matches = np.empty((size, own.vectors.shape[1]), np.float32)
        signs, class_shares = np.empty((size, 2), np.float32), np.empty(len(classes), np.float32)
        for first in range(0, size, _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            inputs = _inputs(own.vectors, queries.histories[:, rows])
            outputs = forward([own.hidden, own.output], inputs)[-1]
            matches[rows], shares = outputs[:, count:], softmax(outputs[:, :count].copy())
            signs[rows, 0] = np.log(np.einsum("sc,sc->s", shares, shares))
            signs[rows, 1] = shares.max(axis=1)
            asked = slice(*np.searchsorted(queries.owners, (rows.start, rows.stop)))
            met = np.minimum(classes[asked], count - 1)
            class_shares[asked] = shares[queries.owners[asked] - first, met]
        order = stable_order(classes)
        found = np.empty(len(order), np.float32)
        asking = (queries.owners[order], classes[order], own.ranks[queries.words[order]])
        word_shares(own.lexicon, matches, *asking, found)
        class_shares[order] *= found
        return Evidence(class_shares[:, None], signs)


def _new_weights(
    tokens: Ints, classes: Ints, schedule: Schedule, random: np.random.Generator
) -> Weights:
    """Weights that give the unigram distribution, with a class's vectors close together."""
    counts = np.bincount(tokens, minlength=len(classes))
    met = counts > 0
    used, renumbered = np.unique(classes[met], return_inverse=True)
    own = np.full(len(classes), len(used), np.int32)
    own[met] = renumbered
    order = stable_order(own)
    members = order[: met.sum()].astype(np.int32)
    class_starts = np.searchsorted(own[members], np.arange(len(used) + 2))
    shape = (len(classes), schedule.dimensions)
    vectors = 0.15 * random.standard_normal(shape, np.float32)
    vectors += 0.3 * random.standard_normal((len(used) + 1, shape[1]), np.float32)[own]
    vectors[~met & (np.arange(len(met)) != START)] = 0
    hidden, output = new_layers([SLOTS * shape[1], schedule.hidden, len(used) + shape[1]], random)
    output[-1, : len(used)] = np.log(np.bincount(renumbered, counts[met]))
    biases = np.log(np.maximum(counts, 1), dtype=np.float32)
    return Weights(vectors, biases, hidden, output, own, members, np.argsort(order), class_starts)


class _Learner:
    def __init__(self, weights: Weights, schedule: Schedule, random: np.random.Generator) -> None:
        self.weights, self.random = weights, random
        self.adam = Adam([weights.hidden, weights.output], DECAY)
        self.squares = np.full(len(weights.vectors), 0.1, np.float32)
        self.scratch = np.empty((schedule.batch, np.diff(weights.class_starts).max()), np.float32)
        # Drawing a fresh dropout mask for every batch would take a tenth of the time.
        kept = random.random((8 * schedule.batch, len(weights.hidden) - 1)) >= schedule.dropout
        self.masks = (kept / (1 - schedule.dropout)).astype(np.float32)

    def learn(self, histories: Ints, words: Ints, pace: float) -> None:
        """One step on a batch that is sorted by class."""
        own, count = self.weights, self.weights.class_count
        classes = own.classes[words]
        mask = self.masks[self.random.integers(len(self.masks) - len(words)) :][: len(words)]
        inputs = _inputs(own.vectors, histories)
        inputs *= mask
        signals = forward(self.adam.layers, inputs)
        matches, class_errors = (
            signals[-1][:, count:].copy(),
            softmax(signals[-1][:, :count].copy()),
        )
        class_errors[np.arange(len(words)), classes] -= 1
        match_errors = np.zeros_like(matches)
        batch = Choices(matches, np.searchsorted(classes, np.arange(count + 2)), own.ranks[words])
        learn_words(
            own.lexicon, self.squares, batch, match_errors, self.scratch, pace * VECTOR_RATE
        )
        errors = self.adam.descend(
            signals, np.hstack((class_errors, match_errors)), pace * LAYER_RATE
        )
        errors *= mask
        errors = errors.reshape(len(words), SLOTS, -1)
        learn_histories(own.vectors, self.squares, histories, errors, pace * VECTOR_RATE)


def train_network(
    tokens: Ints,
    classes: Ints,
    schedule: Schedule,
    random: np.random.Generator,
    report_step: Callable[[], None],
) -> Network:
    """Train on one thread, so that the result is the same on any number of cores."""
    weights = _new_weights(tokens, classes, schedule, random)
    learner = _Learner(weights, schedule, random)
    waiting = np.empty(0, np.int32)
    for done in range(schedule.steps):
        if not len(waiting):
            waiting = random.permutation(np.arange(len(tokens), dtype=np.int32))
        places, waiting = waiting[: schedule.batch], waiting[schedule.batch :]
        places = places[np.argsort(weights.classes[tokens[places]], kind="stable")]
        pace = min(1, (done + 1) / 50, 1.5 * (1 - done / schedule.steps))
        learner.learn(histories_before(tokens, places, WINDOW), tokens[places], pace)
        report_step()
    return Network(weights)
