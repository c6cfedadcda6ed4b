"""Training the classic forest."""

import numpy as np

from rflm.forest.classic import ClassicForest, ClassicTree, has_history
from rflm.forest.counts import (
    LeafEvents,
    by_leaf,
    discounted_mass,
    index_counts,
    leaf_statistics,
    node_statistics,
)
from rflm.forest.events import (
    Events,
    histories_before,
    select,
    split_sample,
    stable_order,
    word_events,
)
from rflm.forest.growing import grow_tree
from rflm.forest.pruning import Judges, prune
from rflm.forest.tree import FEATURE, LEAF, TOKENS, Tree, descend
from rflm.ngram.kneser_ney import estimate_kneser_ney
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.progress import track
from rflm.runtime.threads import ordered_map
from rflm.storage import read_only
from rflm.text.corpus import Corpus
from rflm.text.splitting import Texts
from rflm.text.vocabulary import Vocabulary


def train_classic(
    texts: Texts,
    vocabulary: Vocabulary,
    *,
    order: int = 4,
    trees: int = 100,
    seed: int = 0,
    sample: float = 1.0,
    randomise: bool = True,
    jobs: int | None = None,
) -> ClassicForest:
    """Grow each tree on a share `sample` of the n-gram types, and prune it on held-out text.

    The leaves then count all of `texts.counted`.
    """
    corpus, heldout, fold_heldout, withheld = texts
    ngram = estimate_kneser_ney(corpus, vocabulary, order, jobs)
    events, extra = _tree_events(corpus, order), _tree_events(withheld, order)
    judges = _judges(heldout, ngram)
    guides = judges.events
    if fold_heldout:
        ngram = estimate_kneser_ney(texts.counted, vocabulary, order, jobs)
    discounts = np.array(ngram.settings["discounts"][-1])

    def make_tree(number: int) -> ClassicTree:
        random = np.random.default_rng([seed, number])
        tree_seed = int(random.integers(1, 1 << 32)) if randomise else 0
        own, rest = split_sample(events, sample, random)
        tree, leaves, reached = grow_tree(own, tree_seed, guides=guides)
        filed = by_leaf([(leaves, own.words, own.counts)])
        masses = discounted_mass(node_statistics(tree, filed), judges.discounts)
        counts = index_counts(tree, filed, len(vocabulary))
        tree, homes = prune(tree, counts, masses, judges, reached)
        parts = [(homes[filed.leaves], filed.words, filed.counts)]
        parts += [(descend(tree, more.columns), more.words, more.counts) for more in (rest, extra)]
        if fold_heldout:
            parts.append((homes[reached], guides.words, guides.counts))
        return _fill_leaves(tree, parts, discounts, len(vocabulary))

    grown = list(track(ordered_map(make_tree, range(trees), jobs), "growing trees", trees))
    settings = {
        "seed": seed,
        "fold_heldout": fold_heldout,
        "sample": sample,
        "randomise": randomise,
    }
    return ClassicForest(ngram, grown, settings)


def _tree_events(corpus: Corpus, order: int) -> Events:
    events = word_events(corpus.tokens, order - 1)
    return select(events, np.flatnonzero(has_history(events.columns)))


def _judges(heldout: Corpus, ngram: NgramModel) -> Judges:
    places = stable_order(heldout.tokens)
    places = places[has_history(histories_before(heldout.tokens, places, ngram.order - 1))]
    history = histories_before(heldout.tokens, places, ngram.order - 1)
    events = Events(history, heldout.tokens[places], np.ones(len(places), np.int32))
    by_order, _ = ngram.advance_by_order(ngram.states_before(heldout)[places], events.words)
    discounts = np.array(ngram.settings["discounts"][-1])
    return Judges(events, np.exp(by_order[:, -2]), np.exp(by_order[:, -1]), discounts)


def _fill_leaves(
    tree: Tree, parts: list[tuple[Ints, Ints, Ints]], discounts: Floats, vocabulary_size: int
) -> ClassicTree:
    """Count the (node reached, word, count) events of `parts` that came as far as a leaf."""
    is_leaf = tree.nodes[:, FEATURE] == LEAF
    filed = by_leaf(parts)
    if not (arrived := is_leaf[filed.leaves]).all():
        filed = LeafEvents(*(read_only(column[arrived]) for column in filed))
    statistics = leaf_statistics(tree, filed)
    nodes = tree.nodes.copy()
    np.copyto(nodes[:-1, TOKENS], statistics[:, 0], where=is_leaf[:-1])
    return ClassicTree(
        read_only(nodes),
        tree.slots,
        *index_counts(tree, filed, vocabulary_size),
        read_only(discounted_mass(statistics, discounts)),
    )
