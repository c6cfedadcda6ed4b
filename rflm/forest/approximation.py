"""A back-off model that approximates a forest, built from the bigrams up.

It has every n-gram of the forest's Kneser-Ney model. After the commonest histories the forest is
asked about those words and about the likeliest others, of which the ones that backing off would
misjudge are added. The other histories keep their discounted counts, over the new lower orders.
"""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rflm.forest.classic import ClassicForest
from rflm.forest.multiscale import Forest
from rflm.forest.short_histories import ShortHistories
from rflm.ngram.assembly import NgramList, assemble_model
from rflm.ngram.model import NgramModel
from rflm.ngram.trie import ROOT, list_ngrams, nodes_of_order
from rflm.runtime.arrays import Flags, Floats, Ints
from rflm.runtime.progress import track
from rflm.runtime.threads import ordered_map

FOREST_SHARE = 0.8
"""Of a probability that the forest is asked for. The rest is Kneser-Ney's."""
LEAST_GAIN = 0.003
"""What a new n-gram must save, in nats on a text as long as the training text."""
HISTORY_COST = 10
"""Taking a history down the trees costs as much as asking about this many words."""
FEWEST_GUESSES, MOST_GUESSES_PER_USE = 4, 40
"""Guesses, the words asked about for being likely, go to histories in proportion to their use."""
LOWER_ORDER_SHARE = {"forest": 0.6, "classic": 0.05}
"""Of the queries that are left. A classic tree has little to say without a whole history."""
_NEGLIGIBLE = 1e-5
_COST_AT_ONCE = 1 << 15


class _Entries(NamedTuple):
    """N-grams after a run of histories, sorted, and those histories' back-off weights."""

    rows: Ints
    logprobs: Floats
    counted: Flags
    """Whether the Kneser-Ney model has each."""
    backoffs: Floats


def approximate(
    forest: Forest | ClassicForest, queries: int, jobs: int | None = None
) -> NgramModel:
    """The back-off model, for the work of asking `forest` about at most `queries` n-grams."""
    ngram, teacher = forest.ngram, ShortHistories(forest)
    unigrams = ngram.trie.logprobs[nodes_of_order(ngram.trie, 1)]
    lists = [NgramList(ngram.ngrams(1), unigrams, np.zeros_like(unigrams))]
    counted: Flags = np.ones(len(unigrams), bool)
    with threadpool_limits(1):
        for order in range(2, ngram.order + 1):
            if not ngram.ngram_counts[order - 1]:
                break
            allowed = queries * LOWER_ORDER_SHARE[forest.kind] if order < ngram.order else queries
            level = _Level(teacher, assemble_model(ngram.vocabulary, lists, jobs=jobs), allowed)
            queries -= int(level.costs.sum())
            runs = level.runs()
            parts = track(ordered_map(level.entries, runs, jobs), f"{order}-grams", len(runs))
            entries = _Entries(*map(np.concatenate, zip(*parts, strict=True)))
            del level
            lists[-1].backoffs[counted] = entries.backoffs
            lists.append(NgramList(entries.rows, entries.logprobs, np.zeros_like(entries.logprobs)))
            counted = entries.counted
    return assemble_model(ngram.vocabulary, lists, jobs=jobs)


class _Level:
    """The making of the order above `lower`. Histories are numbered from 0 in the trie's order."""

    def __init__(self, teacher: ShortHistories, lower: NgramModel, allowed: float) -> None:
        self.teacher, self.ngram, self.lower = teacher, teacher.ngram, lower
        trie = self.ngram.trie
        self.nodes = nodes = nodes_of_order(trie, lower.order)
        self.firsts = trie.first_children[nodes.start : nodes.stop + 1]
        self.successors = np.diff(self.firsts)
        # Each successor gives about one count to the back-off weight, so this is about the
        # history's count; and new text meets a history less often than it was counted.
        self.uses = np.maximum(self.successors * np.exp(-trie.backoffs[nodes]) - 0.8, 0)
        self.shorter = _states_after(lower, self.ngram.ngrams(lower.order)[:, 1:])
        self.guesses, self.costs = self._share_out(allowed)
        self.likeliest = _likeliest_first(lower)

    def _share_out(self, allowed: float) -> tuple[Ints, Ints]:
        """For each history, how many likely words to ask about, and the cost of its questions."""
        firsts = self.lower.trie.first_children
        # Among the unigrams is <s>, which never follows a word.
        choices = firsts[self.shorter + 1] - firsts[self.shorter] - (self.shorter == ROOT)

        def plan(per_use: float) -> tuple[Ints, Ints, Ints]:
            asked = np.flatnonzero(self.uses >= FEWEST_GUESSES / per_use)
            guesses = np.minimum(per_use * self.uses[asked], choices[asked]).astype(np.int32)
            return asked, guesses, HISTORY_COST + self.successors[asked] + guesses

        # At the first of these rates no history is asked about.
        rates = np.geomspace(FEWEST_GUESSES / (1 + self.uses.max()), MOST_GUESSES_PER_USE, 1000)
        affordable = bisect_right(rates.tolist(), allowed, key=lambda rate: plan(rate)[2].sum())
        guesses, costs = np.zeros((2, len(self.uses)), np.int32)
        asked, guesses[asked], costs[asked] = plan(float(rates[affordable - 1]))
        return guesses, costs

    def runs(self) -> list[slice]:
        """The histories, in runs of about the same work."""
        batches = np.cumsum(self.costs + self.successors / 4) // _COST_AT_ONCE
        bounds = [0, *(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(batches)]
        return [slice(start, stop) for start, stop in pairwise(bounds)]

    def entries(self, run: slice) -> _Entries:
        nodes = np.arange(run.start, run.stop) + self.nodes.start
        rows = list_ngrams(self.ngram.trie, self.lower.order, nodes[0], nodes[-1] + 1)
        owners, words, counted = self._candidates(run)
        shorter = _probabilities(self.lower, self.shorter[run][owners], words)
        wanted = self._interpolated(nodes[owners], words, shorter)
        asked = self.costs[run] > 0
        if (own := asked[owners]).any():
            places = (np.cumsum(asked) - 1)[owners[own]]
            answers = self.teacher.probabilities(nodes[asked], rows[asked], places, words[own])
            wanted[own] += FOREST_SHARE * (answers - wanted[own])
        # What a word would get if only the counted n-grams were kept.
        _, weights = _normalised(owners[counted], wanted[counted], shorter[counted], len(nodes))
        backed_off = weights[owners] * shorter
        gains = wanted * np.log(wanted / backed_off) - wanted + backed_off
        kept = counted | (self.uses[run][owners] * gains > LEAST_GAIN)
        final, weights = _normalised(owners[kept], wanted[kept], shorter[kept], len(nodes))
        return _Entries(
            np.column_stack((rows[owners[kept]], words[kept])),
            np.log(final).astype(np.float32),
            counted[kept],
            np.log(weights).astype(np.float32),
        )

    def _candidates(self, run: slice) -> tuple[Ints, Ints, Flags]:
        """Distinct (history in the run, word) in order, and whether each was counted.

        A guess is stored after the shorter history, so every n-gram's suffix is in the model.
        """
        histories, guesses = np.arange(run.stop - run.start), self.guesses[run]
        known = self.ngram.trie.words[self.firsts[run.start] : self.firsts[run.stop]]
        starts = (
            self.lower.trie.first_children[self.shorter[run]] - self.lower.trie.order_starts[-2]
        )
        places = np.arange(guesses.sum()) + np.repeat(starts - guesses.cumsum() + guesses, guesses)
        keys = np.concatenate(
            (
                np.repeat(histories << 32, self.successors[run]) + known,
                np.repeat(histories << 32, guesses) + self.likeliest[places],
            )
        )
        keys, sources = np.unique(keys, return_index=True)
        return keys >> 32, keys.astype(np.int32), sources < len(known)

    def _interpolated(self, nodes: Ints, words: Ints, shorter: Floats) -> Floats:
        """Kneser-Ney's probabilities, with `shorter` in place of its own lower order."""
        trie = self.ngram.trie
        weights = np.exp(trie.backoffs[nodes], dtype=np.float64)
        replaced = weights * _probabilities(self.ngram, trie.links[nodes], words)
        discounted = np.maximum(_probabilities(self.ngram, nodes, words) - replaced, 0)
        return discounted + weights * shorter


def _probabilities(model: NgramModel, nodes: Ints, words: Ints) -> Floats:
    return np.exp(model.advance(nodes, words)[0], dtype=np.float64)


def _states_after(model: NgramModel, rows: Ints) -> Ints:
    states: Ints = np.full(len(rows), ROOT, np.int32)
    for words in rows.T:
        _, states = model.advance(states, words)
    return states.reshape(-1)


def _likeliest_first(model: NgramModel) -> Ints:
    """The last words of the top order's n-grams, each history's by falling probability."""
    trie = model.trie
    histories, nodes = nodes_of_order(trie, model.order - 1), nodes_of_order(trie, model.order)
    sizes = np.diff(trie.first_children[histories.start : histories.stop + 1])
    keys = np.repeat(np.arange(len(sizes)) << 32, sizes)
    # The bits of floats that are not negative are in the order of their values.
    keys += np.abs(trie.logprobs[nodes]).view(np.int32)
    return trie.words[nodes][np.argsort(keys, kind="stable")]


def _normalised(owners: Ints, wanted: Floats, shorter: Floats, size: int) -> tuple[Floats, Floats]:
    """The probabilities to store, and the back-off weights that bring each history's sum to 1."""
    stored = np.bincount(owners, wanted, size)
    left, left_below = 1 - stored, 1 - np.bincount(owners, shorter, size)
    # Where a history has nearly every word, the ratio of the remainders would be rounding error.
    weights = np.where(
        left_below > _NEGLIGIBLE,
        np.maximum(left, _NEGLIGIBLE) / np.maximum(left_below, _NEGLIGIBLE),
        1,
    )
    return wanted * (1 - weights * left_below)[owners] / stored[owners], weights
