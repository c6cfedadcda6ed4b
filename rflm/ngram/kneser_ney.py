"""Interpolated modified Kneser-Ney smoothing, after Chen and Goodman."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from rflm.ngram.counting import Counts, count_ngrams
from rflm.ngram.model import NgramModel
from rflm.ngram.trie import (
    MAX_ORDER,
    ROOT,
    Trie,
    allocate_trie,
    nodes_of_order,
    set_children,
    tally,
)
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel
from rflm.runtime.threads import ordered_map
from rflm.text.corpus import Corpus
from rflm.text.vocabulary import END, START, Vocabulary

log = logging.getLogger(__name__)

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
_HISTORIES_AT_ONCE = 1 << 15


def modified_discounts(counts_of_counts: Sequence[int] | Ints) -> Floats:
    """The discounts of counts 1, 2 and more, given how many types occur 1, 2, 3 and 4 times.

    With Y = n1 / (n1 + 2 n2), Dk = k - (k + 1) Y n(k+1) / nk. Where that is undefined or not
    positive, as on a tiny text or one with no rare words, they are `FALLBACK_DISCOUNTS`.
    """
    types = np.array(counts_of_counts[:4], float)
    if types[:3].all():
        counts = np.arange(1, 4)
        ratio = types[0] / (types[0] + 2 * types[1])
        discounts = counts - (counts + 1) * ratio * types[1:] / types[:3]
        if (discounts > 0).all():
            return discounts
    return np.array(FALLBACK_DISCOUNTS)


def check_order(order: int) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"--order is {order}: give 1 to {MAX_ORDER}")


def estimate_kneser_ney(
    corpus: Corpus, vocabulary: Vocabulary, order: int, jobs: int | None = None
) -> NgramModel:
    """The model of every n-gram in `corpus`, with no cut-offs. It is the same for any `jobs`."""
    check_order(order)
    if len(corpus.tokens) == 0:
        raise InputError("the training text has no sentences: give one sentence a line")
    levels = count_ngrams(corpus, len(vocabulary), order)
    trie = allocate_trie([len(level.words) for level in levels])
    # Until the last step `trie.logprobs` holds plain probabilities. Below the unigrams lies the
    # uniform distribution over all words but <s>.
    trie.logprobs[ROOT] = 1 / (len(vocabulary) - 1)
    discounts, fell_back = [], []
    for length in range(1, order + 1):
        level = levels.pop(0)
        counts = _adjusted_counts(level, levels[0] if levels else None)
        if length == 1:
            counts[START] = 0
        types = [int(np.count_nonzero(counts == count)) for count in range(1, 5)]
        discounts.append(modified_discounts(types))
        if len(counts) and tuple(discounts[-1]) == FALLBACK_DISCOUNTS:
            fell_back.append(length)
        _fill_order(trie, length, level._replace(counts=counts), discounts[-1], jobs)
    if fell_back:
        log.warning(
            "too few rare n-grams of order %s to estimate discounts from: using 0.5, 1 and 1.5",
            ", ".join(map(str, fell_back)),
        )
    np.log(trie.logprobs, out=trie.logprobs)
    np.log(trie.backoffs, out=trie.backoffs)
    trie.logprobs[1 + START] = -np.inf
    trie.logprobs[ROOT] = trie.backoffs[ROOT] = 0
    settings = {"discounts": np.array(discounts).tolist(), "tokens": len(corpus.tokens)}
    return NgramModel(vocabulary, trie, settings)


def _adjusted_counts(level: Counts, higher: Counts | None) -> Ints:
    """Below the top order, count the distinct words before an n-gram, unless it opens with <s>."""
    if higher is None:
        return level.counts
    counts = np.zeros_like(level.counts)
    tally(higher.suffixes, counts)
    np.copyto(counts, level.counts, where=counts == 0)
    return counts


def _fill_order(
    trie: Trie, length: int, level: Counts, discounts: Floats, jobs: int | None
) -> None:
    lower, nodes = nodes_of_order(trie, length - 1), nodes_of_order(trie, length)
    trie.words[nodes] = level.words
    set_children(trie, length, level.histories)
    interpolate = partial(_interpolate, trie, length, level, np.append(0.0, discounts))
    for _ in ordered_map(interpolate, range(lower.start, lower.stop, _HISTORIES_AT_ONCE), jobs):
        pass


@kernel
def _interpolate(trie: Trie, length: int, level: Counts, discounts: Floats, first: int) -> None:
    """P(w | h) = (c(h w) - D(c(h w))) / c(h) + weight(h) P(w | h less its first word),

    where weight(h) is the discounted share of c(h), for a run of histories from `first`.
    """
    lower_start, start = trie.order_starts[length - 1], trie.order_starts[length]
    stop = min(first + _HISTORIES_AT_ONCE, start)
    _, words, probabilities, links, firsts, weights = trie
    suffixes, counts = level.suffixes, level.counts
    for node in range(firsts[first], firsts[stop]):
        suffix = lower_start + suffixes[node - start]
        probabilities[node] = probabilities[suffix]
        # Every n-gram below the top order has a successor, and so is a state, unless it ends.
        links[node] = suffix * (words[node] != END)
    for history in range(first, stop):
        total, discounted = 0, 0.0
        for node in range(firsts[history], firsts[history + 1]):
            count = counts[node - start]
            total += count
            discounted += discounts[min(count, 3)]
        weights[history] = discounted / total if total else 1.0
        for node in range(firsts[history], firsts[history + 1]):
            count = counts[node - start]
            kept = count - discounts[min(count, 3)]
            probabilities[node] = (kept + discounted * probabilities[node]) / total
