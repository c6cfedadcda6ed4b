"""Building a model from n-grams that are listed in any order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rflm.ngram.model import LOG_TEN, NgramModel
from rflm.ngram.trie import (
    MISSING,
    Trie,
    advance,
    allocate_trie,
    find_children,
    in_slices,
    nodes_of_order,
    set_children,
)
from rflm.runtime.arrays import Floats, Ints
from rflm.storage import read_only
from rflm.text.vocabulary import END, START, Vocabulary

UNLISTED_LOGPROB = np.float32(-100 * LOG_TEN)
"""What a word gets that is not among the unigrams, as in KenLM."""


class NgramList(NamedTuple):
    """N-grams of one order: a row of word ids each, with natural logs."""

    words: Ints
    logprobs: Floats
    backoffs: Floats


def assemble_model(
    vocabulary: Vocabulary,
    lists: Sequence[NgramList],
    settings: dict[str, Any] | None = None,
    jobs: int | None = None,
) -> NgramModel:
    """The back-off model that has `lists[k]` as its n-grams of order k + 1.

    A history that is not itself listed is added, with the probability that backing off gives it.
    Of an n-gram listed twice the more probable entry is kept, and `settings["repeated"]` counts
    the others. Back-offs at the top order are ignored.
    """
    lists = [_typed(listed, order, len(vocabulary)) for order, listed in enumerate(lists, 1)]
    unlisted = np.flatnonzero(np.bincount(lists[0].words[:, 0], minlength=len(vocabulary)) == 0)
    lists[0] = _extended(lists[0], unlisted[:, None], UNLISTED_LOGPROB)
    trie, order = allocate_trie([len(listed.words) for listed in lists]), 1
    while order <= len(lists):
        histories = _find_histories(trie, lists[order - 1].words, jobs)
        orphans = lists[order - 1].words[histories == MISSING]
        if len(orphans):
            lists[order - 2] = _extended(
                lists[order - 2], np.unique(orphans[:, :-1], axis=0), np.nan
            )
            trie, order = allocate_trie([len(listed.words) for listed in lists]), 1
        else:
            _place(trie, order, histories, lists[order - 1])
            order += 1
    repeated = len(trie.words) - int(trie.order_starts[-1])
    trie = _trimmed(trie)
    trie.logprobs[1 + START] = -np.inf
    trie.backoffs[trie.words[: len(trie.backoffs)] == END] = 0
    for order in range(2, len(lists) + 1):
        _link(trie, order, jobs)
    return NgramModel(vocabulary, trie, {**(settings or {}), "repeated": repeated})


def _typed(listed: NgramList, order: int, vocabulary_size: int) -> NgramList:
    words = np.asarray(listed.words, np.int32).reshape(-1, order)
    if words.view(np.uint32).max(initial=0) >= vocabulary_size:
        raise ValueError(f"a word id among the {order}-grams is outside the vocabulary")
    return NgramList(words, *(np.asarray(logs, np.float32) for logs in listed[1:]))


def _extended(listed: NgramList, words: Ints, logprob: float | np.float32) -> NgramList:
    return NgramList(
        np.concatenate((listed.words, words), dtype=np.int32),
        np.pad(listed.logprobs, (0, len(words)), constant_values=logprob),
        np.pad(listed.backoffs, (0, len(words))),
    )


def _frozen(trie: Trie) -> Trie:
    return Trie(*map(read_only, trie))


def _find_histories(trie: Trie, rows: Ints, jobs: int | None) -> Ints:
    """The node of each row less its last word, or `MISSING`."""
    histories, table = np.zeros(len(rows), np.int32), _frozen(trie)

    def descend(part: slice) -> None:
        nodes, lost = histories[part], np.zeros(part.stop - part.start, bool)
        for column in rows[part, :-1].T:
            find_children(table, read_only(nodes.clip(min=0)), read_only(column), nodes)
            lost |= nodes == MISSING
        nodes[lost] = MISSING

    in_slices(descend, len(rows), jobs)
    return histories


def _place(trie: Trie, order: int, histories: Ints, listed: NgramList) -> None:
    """Sort one order into the trie. Dropping repeats moves the end of that order forward."""
    keys = histories.astype(np.int64) << 32
    keys |= listed.words[:, -1]
    logprobs, backoffs = listed.logprobs, listed.backoffs
    below_top = order < len(trie.order_starts) - 2
    if not (keys[1:] > keys[:-1]).all():
        chosen = np.argsort(keys)
        ordered = keys[chosen]
        if (repeats := ordered[1:] == ordered[:-1]).any():
            shared = np.append(repeats, False) | np.append(False, repeats)
            rivals = chosen[shared]
            chosen[shared] = rivals[np.lexsort((rivals, -logprobs[rivals], keys[rivals]))]
            chosen = chosen[np.append(True, ~repeats)]
            ordered = keys[chosen]
        keys, logprobs = ordered, logprobs[chosen]
        backoffs = backoffs[chosen] if below_top else backoffs
    trie.order_starts[order + 1] = trie.order_starts[order] + len(keys)
    lower, nodes = nodes_of_order(trie, order - 1), nodes_of_order(trie, order)
    trie.words[nodes] = keys  # The low half.
    trie.logprobs[nodes] = logprobs
    if below_top:
        trie.backoffs[nodes] = backoffs
    set_children(trie, order, (keys >> 32).astype(np.int32) - np.int32(lower.start))


def _trimmed(trie: Trie) -> Trie:
    histories, nodes = trie.order_starts[-2:]
    return Trie(
        trie.order_starts,
        trie.words[:nodes],
        trie.logprobs[:nodes],
        trie.links[:nodes],
        trie.first_children[: histories + 1],
        trie.backoffs[:histories],
    )


def _link(trie: Trie, order: int, jobs: int | None) -> None:
    """An n-gram's link is the state that its last word leads to from its history's link."""
    lower, nodes = nodes_of_order(trie, order - 1), nodes_of_order(trie, order)
    children = np.diff(trie.first_children[lower.start : lower.stop + 1])
    histories = np.repeat(np.arange(lower.start, lower.stop, dtype=np.int32), children)
    table = _frozen(trie)

    def link(part: slice) -> None:
        shorter = np.empty(part.stop - part.start, np.float32)
        states = read_only(trie.links.take(histories[part]))
        advance(table, states, table.words[nodes][part], shorter, trie.links[nodes][part])
        logprobs = trie.logprobs[nodes][part]
        added = np.flatnonzero(np.isnan(logprobs))
        logprobs[added] = trie.backoffs[histories[part][added]] + shorter[added]

    in_slices(link, len(histories), jobs)
