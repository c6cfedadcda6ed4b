"""A back-off model as a decoder sees it: a graph in which backing off is always allowed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rflm.ngram.model import NgramModel
from rflm.ngram.trie import ROOT
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.kernels import kernel, step
from rflm.text.corpus import Corpus

NO_BACKOFF = -1
MOST_BACKOFFS = 100
# Lags are rounded to this many steps a nat, so that equal histories get equal rows.
_LAG_STEPS = 1 << 14
_LARGEST_LAG = (2**31 - 1) / _LAG_STEPS


class BackoffGraph(NamedTuple):
    """States with at most one arc a word, and at most one back-off arc. int32 and float32."""

    first_arcs: Ints
    words: Ints
    """Rising within a state. A final weight is an arc with `rflm`'s `END`."""
    costs: Floats
    targets: Ints
    backoff_targets: Ints
    backoff_costs: Floats


class Grammar:
    """Scores word sequences by their cheapest route through a graph, or by true back-off.

    The cheapest route for a sentence need not be the cheapest for its beginning: a dearer word arc
    can lead to a state from which the next word is cheaper. So a state holds every graph state that
    could still win, each with its lag behind the best, as in weighted determinisation. A sequence
    without a route gets NaN.
    """

    def __init__(self, graph: BackoffGraph, start: int, cheapest: bool) -> None:
        self._graph, self._start, self._cheapest = graph, start, cheapest
        # In an n-gram graph, the states that can be reached are suffixes of the history.
        self._places = backoff_depth(graph) + 1 if cheapest else 1

    @classmethod
    def cheapest_of(cls, model: NgramModel) -> "Grammar":
        """The graph that `arpa2fst` would make of `model`, over the model's word ids."""
        trie = model.trie
        inner = len(trie.backoffs)
        is_state = np.flatnonzero((np.diff(trie.first_children) > 0) | (trie.backoffs != 0))
        targets, backoff_targets = trie.links.copy(), trie.links[:inner].copy()
        targets[is_state], backoff_targets[ROOT] = is_state, NO_BACKOFF
        graph = BackoffGraph(
            trie.first_children.copy(),
            trie.words.copy(),
            -trie.logprobs,
            targets,
            backoff_targets,
            -trie.backoffs,
        )
        return cls(graph, int(model.start([None])[0, 0]), cheapest=True)

    def start(self, contexts: Sequence[Corpus | None]) -> Ints:
        row = [self._start, 0, *(NO_BACKOFF, 0) * (self._places - 1)]
        return np.tile(np.array(row, np.int32), (len(contexts), 1))

    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        return _advance(self._graph, self._cheapest, states, words)

    def merge_keys(self, states: Ints) -> Ints:
        return states


def backoff_depth(graph: BackoffGraph) -> int:
    """The longest chain of back-off arcs, counted up to `MOST_BACKOFFS`."""
    states, depth = graph.backoff_targets, 0
    while len(states := states[states != NO_BACKOFF]) and depth < MOST_BACKOFFS:
        states, depth = graph.backoff_targets[states], depth + 1
    return depth


@step
def _find_arc(words: Ints, low: int, high: int, word: int) -> int:
    """The arc from `low` up to `high` that has `word`, or -1."""
    if low == high:
        return -1
    # Words are distinct, which narrows the search to almost nothing in the unigram state.
    last = high - 1
    low, high = max(low, last - (words[last] - word)), min(high, low + 1 + word - words[low])
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (words[np.uint64(low + half)] <= word)
        size -= half
    return low if size == 1 and words[low] == word else -1


@step
def _is_beaten(graph: BackoffGraph, states: Ints, costs: Floats, count: int, place: int) -> bool:
    """Whether another route is at the state of route `place` as cheaply, or can back off to it."""
    for other in range(count):
        state, cost = states[other], costs[other]
        while state != NO_BACKOFF and state != states[place]:
            state, cost = graph.backoff_targets[state], cost + graph.backoff_costs[state]
        wins_tie = states[other] != states[place] or other < place
        if state != NO_BACKOFF and (cost < costs[place] or (cost == costs[place] and wins_tie)):
            return True
    return False


@step
def _store(
    graph: BackoffGraph, states: Ints, costs: Floats, count: int, least: float, row: Ints
) -> bool:
    """Put the unbeaten routes in `row`, by falling state. Returns whether they fit."""
    used = 0
    for place in range(count):
        if count > 1 and _is_beaten(graph, states, costs, count, place):
            continue
        if used == len(row):
            return False
        spot = used
        while spot and row[spot - 2] < states[place]:
            row[spot], row[spot + 1] = row[spot - 2], row[spot - 1]
            spot -= 2
        row[spot] = states[place]
        row[spot + 1] = int(min(costs[place] - least, _LARGEST_LAG - 1) * _LAG_STEPS + 0.5)
        used += 2
    return used > 0


@kernel
def _advance(graph: BackoffGraph, cheapest: bool, rows: Ints, words: Ints) -> tuple[Floats, Ints]:
    logprobs, following = np.empty(len(words), np.float32), np.empty(rows.shape, np.int32)
    room = rows.shape[1] * rows.shape[1]
    states, costs = np.empty(room, np.int32), np.empty(room, np.float64)
    for query in range(len(words)):
        count, least = int(np.int64(0)), np.inf
        for place in range(0, rows.shape[1], 2):
            following[query, place], following[query, place + 1] = NO_BACKOFF, 0
            state, cost = rows[query, place], rows[query, place + 1] / _LAG_STEPS
            while state != NO_BACKOFF:
                low, high = graph.first_arcs[state], graph.first_arcs[state + 1]
                arc = _find_arc(graph.words, low, high, words[query])
                if arc >= 0:
                    states[count], costs[count] = graph.targets[arc], cost + graph.costs[arc]
                    least = min(least, costs[count])
                    count += 1
                    if not cheapest:
                        break
                state, cost = graph.backoff_targets[state], cost + graph.backoff_costs[state]
        fits = _store(graph, states, costs, count, least, following[query])
        logprobs[query] = -least if fits else np.nan
    return logprobs, following
