"""Caches: how often a word, or an n-gram, occurs in the latest stretches of its document."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, pairwise

import numpy as np

from rflm.forest.components import Evidence, share_or
from rflm.forest.events import histories_before
from rflm.forest.window import Queries
from rflm.runtime.arrays import Ints
from rflm.text.corpus import Corpus

REACH = 25000
SPANS = ((60, 250, 1000, 5000, REACH), (250, 2500, REACH), (1000, REACH))
"""In tokens, for words, pairs and triples. The gate's mixture of them acts as a decay."""

TEXT, BEGIN, END = -3, -2, -1
"""A state's extras: which indexed text its cache sees, and the range of tokens in that."""


class _Occurrences:
    """Where each of some keys occurs. Equal keys are named by the first rank among them."""

    def __init__(self, keys: Ints) -> None:
        order = np.argsort(keys, kind="stable")
        self.keys = keys[order]
        fresh = np.concatenate(([True], self.keys[1:] != self.keys[:-1]))
        ranks = np.maximum.accumulate(np.arange(len(keys)) * fresh)
        self.places = ranks * (len(keys) + 1) + order
        self.names = np.empty_like(ranks)
        self.names[order] = ranks

    def name(self, keys: Ints) -> Ints:
        """-1 for a key that does not occur."""
        ranks = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[ranks] == keys, ranks, -1)

    def count(self, names: Ints, bounds: Ints) -> Ints:
        """For each name, its occurrences from each of its `bounds` but the last up to the last."""
        found = np.flatnonzero(names >= 0)
        ranks = np.zeros(bounds.shape, np.int64)
        wanted = names[found, None] * (len(self.keys) + 1) + bounds[found]
        ranks[found] = np.searchsorted(self.places, wanted)
        return ranks[:, -1:] - ranks[:, :-1]


def _extended(names: Ints, words: Ints) -> Ints:
    return (names << 32) + words


class _Index:
    """For histories of 0, 1 and 2 words: where each occurs, and where with each next word."""

    def __init__(self, tokens: Ints, first: int, stop: int) -> None:
        histories = histories_before(tokens, np.arange(first, stop), len(SPANS) - 1)
        self.contexts = [_Occurrences(np.zeros(stop - first, np.int64))]
        for words in histories:
            self.contexts.append(_Occurrences(_extended(self.contexts[-1].names, words)))
        words = tokens[first:stop]
        self.events = [_Occurrences(_extended(own.names, words)) for own in self.contexts]

    def count(self, states: Ints, histories: Ints, owners: Ints, words: Ints) -> tuple[Ints, Ints]:
        """A column a component: the count of each query's event, and of each state's history."""
        names: Ints = np.zeros(len(states), np.int64)
        counts, totals = [], []
        for length, spans in enumerate(SPANS):
            if length:
                names = self.contexts[length].name(_extended(names, histories[length - 1]))
            bounds = np.maximum(states[:, END, None] - (*spans, 0), states[:, BEGIN, None])
            totals.append(self.contexts[length].count(names, bounds))
            events = self.events[length].name(_extended(names[owners], words))
            counts.append(self.events[length].count(events, bounds[owners]))
        return np.hstack(counts), np.hstack(totals)


class DocumentCache:
    name = "cache"

    def __init__(self) -> None:
        self._numbers = count(1)
        self._indexes: weakref.WeakValueDictionary[int, _Index] = weakref.WeakValueDictionary()
        self._open: dict[tuple[int, ...], tuple[int, _Index]] = {}
        """What keeps the index of some contexts alive, by their identities."""

    @property
    def components(self) -> list[str]:
        return [
            f"{order}-grams of the last {span} tokens"
            for order, spans in enumerate(SPANS, 1)
            for span in spans
        ]

    def open(self, contexts: Sequence[Corpus | None]) -> Ints:
        """The extras of a state for each context. They are valid while all of these are kept."""
        distinct = {id(own): own for own in contexts if own is not None and len(own.tokens)}
        texts = [own.tokens[-REACH:] for own in distinct.values()]
        bounds = np.cumsum([0, *map(len, texts)])
        number, key = 0, tuple(distinct)
        if texts:
            if key not in self._open:
                made = self._register(np.concatenate(texts), 0, int(bounds[-1]))
                self._open.setdefault(key, made)
                for context in distinct.values():
                    weakref.finalize(context, self._open.pop, key, None)
            number = self._open[key][0]
        ranges = dict(zip(key, pairwise(bounds), strict=True))
        found = np.array([ranges.get(id(own), (0, 0)) for own in contexts]).reshape(-1, 2)
        return _extras(number, found[:, 0], found[:, 1])

    @contextmanager
    def reading(self, corpus: Corpus, places: Ints) -> Iterator[Ints]:
        """The extras that show each of the rising `places` its document's earlier sentences."""
        begins, ends = (
            starts[np.searchsorted(starts, places, "right") - 1]
            for starts in (corpus.document_starts, corpus.sentence_starts)
        )
        begins = np.maximum(begins, ends - REACH)
        first = int(begins[0])
        number, _held = self._register(corpus.tokens, first, int(ends[-1]) + 1)
        yield _extras(number, begins - first, ends - first)

    def evidence(self, queries: Queries) -> Evidence:
        states, owners = queries.states, queries.owners
        counts = np.zeros((len(owners), len(self.components)))
        totals = np.zeros((len(states), len(self.components)))
        for number in np.setdiff1d(states[:, TEXT], [0]).tolist():
            if (index := self._indexes.get(number)) is None:
                raise ValueError("a state's context is gone: keep it while its states are in use")
            own = states[:, TEXT] == number
            asked = own[owners]
            counts[asked], totals[own] = index.count(
                states[own],
                queries.histories[: len(SPANS), own],
                (np.cumsum(own) - 1)[owners[asked]],
                queries.words[asked],
            )
        probabilities = share_or(counts, totals[owners], queries.by_order[:, -1:])
        return Evidence(probabilities, np.hstack((np.log1p(totals), totals > 0), dtype=np.float32))

    def _register(self, tokens: Ints, first: int, stop: int) -> tuple[int, _Index]:
        number, index = next(self._numbers), _Index(tokens, first, stop)
        self._indexes[number] = index
        return number, index


def _extras(number: int, begins: Ints, ends: Ints) -> Ints:
    return np.stack((np.full(len(ends), number), begins, ends), axis=1).astype(np.int32)
