"""Training the default forest."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rflm.forest.classes import word_classes
from rflm.forest.counts import by_leaf
from rflm.forest.events import (
    Events,
    count_distinct,
    first_occurrences,
    histories_before,
    split_sample,
    stable_order,
    word_events,
)
from rflm.forest.grove import CountedTree, Grove, count_in, feature_columns, routing_seed
from rflm.forest.growing import grow_tree
from rflm.forest.multiscale import Forest
from rflm.forest.plan import FINE, GrovePlan, Plan, plan_forest
from rflm.forest.tree import Tree, descend
from rflm.neural.network import Network, train_network
from rflm.ngram.kneser_ney import estimate_kneser_ney
from rflm.runtime.arrays import Ints
from rflm.runtime.progress import bars
from rflm.runtime.threads import ordered_map, thread_count
from rflm.storage import read_only
from rflm.text.corpus import Corpus
from rflm.text.splitting import Texts, sentence_hashes
from rflm.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

MOST_EVENTS_GROWN = 20_000_000
"""With more n-gram types than this, a tree is grown on its own sample and then counts them all."""
CLASS_SPREAD = 3.0
"""The network's time grows with the size of a class, so none may pass this times the mean."""
NETWORK, TREES = "training the network", "growing trees"


class _GroveEvents(NamedTuple):
    """A grove's events, whose columns are the words of the history."""

    trained: Events
    folded: Events
    """What the held-out text adds, once the gate has been fitted on it."""


class _Versions(NamedTuple):
    unfolded: CountedTree
    final: CountedTree


def train_forest(
    texts: Texts,
    vocabulary: Vocabulary,
    *,
    order: int = 4,
    trees: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    jobs: int | None = None,
) -> Forest:
    """Grow the trees and the network, fit the gates, and then count all of `texts.counted`."""
    corpus, heldout, fold_heldout, _ = texts
    tokens = corpus.tokens
    counted = texts.counted
    plan = plan_forest(
        len(tokens), int(np.count_nonzero(np.bincount(tokens))), order, effort, trees
    )
    settings = {"seed": seed, "effort": effort, "fold_heldout": fold_heldout}
    log.info("finding word classes")
    classes = _find_classes(tokens, len(vocabulary), plan, jobs)
    # BLAS on one thread adds in one order, so the model is the same on any number of cores.
    with threadpool_limits(1):
        log.info("growing %d trees and the network", sum(own.trees for own in plan.groves))
        network, grown = _train_parts(counted.tokens, len(tokens), classes, plan, seed, jobs)

        def assemble(text: Corpus, version: Callable[[_Versions], CountedTree]) -> Forest:
            groves = [
                Grove(own.name, own.features, classes, list(map(version, versions)))
                for own, versions in zip(plan.groves, grown, strict=True)
            ]
            ngram = estimate_kneser_ney(text, vocabulary, order, jobs)
            sentences = np.unique(sentence_hashes(text))
            return Forest(ngram, classes, groves, network, sentences, settings)

        log.info("fitting the gate")
        forest = assemble(corpus, lambda versions: versions.unfolded)
        gates = forest.fitted_gates(heldout, seed, jobs)
    if fold_heldout:
        del forest
        forest = assemble(counted, lambda versions: versions.final)
    forest.gates = gates
    return forest


def _find_classes(tokens: Ints, vocabulary_size: int, plan: Plan, jobs: int | None) -> Ints:
    bigrams = word_events(tokens, 1)
    find = partial(word_classes, bigrams, vocabulary_size, spread=CLASS_SPREAD)
    return read_only(np.stack(list(ordered_map(find, plan.class_counts, jobs))))


def _train_parts(
    tokens: Ints, trained: int, classes: Ints, plan: Plan, seed: int, jobs: int | None
) -> tuple[Network, list[list[_Versions]]]:
    """Train on `tokens[:trained]`. The network takes one thread, and the trees all the others."""
    totals = {NETWORK: float(plan.network.steps), TREES: sum(own.trees for own in plan.groves)}
    pool = ThreadPoolExecutor(thread_count(jobs))
    try:
        with bars(totals) as advance:
            random, report = np.random.default_rng(seed), partial(advance, NETWORK, 1)
            network = pool.submit(
                train_network, tokens[:trained], classes[FINE], plan.network, random, report
            )
            grown: list[list[_Versions]] = []
            for place, own in enumerate(plan.groves):
                events = pool.submit(_grove_events, tokens, trained, own).result()
                grow = partial(_grow, events, own, classes, (seed, place))
                grown.append([])
                for versions in pool.map(grow, range(own.trees)):
                    grown[-1].append(versions)
                    advance(TREES, 1)
            return network.result(), grown
    finally:
        pool.shutdown(cancel_futures=True)


def _grove_events(tokens: Ints, trained: int, plan: GrovePlan) -> _GroveEvents:
    places = stable_order(tokens)
    histories = histories_before(tokens, places, max(plan.asked + plan.beside))
    if plan.beside:
        # The order is stable, so a type that both texts have is the training text's.
        firsts, _ = first_occurrences(histories, tokens[places])
        places, histories = places[firsts], histories.take(firsts, axis=1)
        histories[np.array(plan.beside) - 1] = 0
    parts = (np.flatnonzero(places < trained), np.flatnonzero(places >= trained))
    asked = histories[: max(plan.asked)]
    return _GroveEvents(*(count_distinct(asked.take(own, 1), tokens[places[own]]) for own in parts))


def _grow(
    events: _GroveEvents, plan: GrovePlan, classes: Ints, seeds: tuple[int, int], number: int
) -> _Versions:
    def route(tree: Tree, own: Events) -> tuple[Ints, Ints, Ints]:
        columns = feature_columns(plan.features, classes, own.columns)
        return descend(tree, columns, routing_seed(number)), own.words, own.counts

    def count(tree: Tree, parts: list[tuple[Ints, Ints, Ints]]) -> CountedTree:
        return count_in(tree, by_leaf(parts), classes.shape[1])

    random = np.random.default_rng([*seeds, number])
    own, rest = split_sample(events.trained, MOST_EVENTS_GROWN / len(events.trained.words), random)
    own = own._replace(columns=feature_columns(plan.features, classes, own.columns))
    tree, leaves, _ = grow_tree(own, int(random.integers(1, 1 << 32)), plan.smallest_split)
    # As grown, it lies in arrays with room for any tree.
    tree = Tree(*(read_only(array.copy()) for array in tree))
    parts = [(leaves, own.words, own.counts), route(tree, rest)]
    unfolded = count(tree, parts)
    if not len(events.folded.words):
        return _Versions(unfolded, unfolded)
    return _Versions(unfolded, count(tree, [*parts, route(tree, events.folded)]))
