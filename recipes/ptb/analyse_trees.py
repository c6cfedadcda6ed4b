"""Analyses of one classic forest from its trees' own probabilities, as rows of results.tsv.

Each tree has its own random numbers, so disjoint groups of them are forests of different seeds.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from mixtures import best_weights, perplexity, record
from threadpoolctl import threadpool_limits

import rflm
from rflm.forest.classic import ClassicForest, has_history
from rflm.forest.window import Queries

GROUP_SIZES = (1, 2, 5, 10, 20, 50, 100)
WEIGHTED_SIZES = (10, 100)


def by_tree(forest: ClassicForest, text: rflm.Corpus, counts_only: bool = False) -> np.ndarray:
    """A row a token, a column a tree. `counts_only` leaves out what smoothing adds."""

    def ask(queries: Queries) -> np.ndarray:
        if counts_only:
            queries = queries._replace(by_order=np.zeros_like(queries.by_order))
        return np.stack(list(forest.tree_probabilities(queries)), axis=1, dtype=np.float32)

    return np.concatenate(list(forest.map_queries(ask, text)))


def sizes_within(sizes: tuple[int, ...], trees: int) -> list[int]:
    return sorted({size for size in sizes if size < trees} | {trees})


def number_of_trees(system: str, probabilities: np.ndarray) -> None:
    trees = probabilities.shape[1]
    for size in sizes_within(GROUP_SIZES, trees):
        groups = [
            perplexity(probabilities[:, first : first + size].mean(axis=1))
            for first in range(0, trees - size + 1, size)
        ]
        name = f"{system}/trees={size}"
        record(name, "test", "perplexity", np.mean(groups))
        if len(groups) > 1:
            record(name, "test", "seeds", len(groups))
            record(name, "test", "perplexity_sd", np.std(groups, ddof=1))
            record(name, "test", "perplexity_min", min(groups))
            record(name, "test", "perplexity_max", max(groups))


def tree_weights(system: str, probabilities: np.ndarray) -> None:
    """The forest has counted the held-out text, so weights cannot be fitted on that.

    Each half of the test text is scored with the other half's weights. Weights fitted on all of it
    are no result, only a bound on what any fixed weights could gain.
    """
    for size in sizes_within(WEIGHTED_SIZES, probabilities.shape[1]):
        own = np.ascontiguousarray(probabilities[:, :size])
        first, second = np.array_split(own, 2)
        mixed = {
            "equal": own.mean(axis=1),
            "other-half": np.append(first @ best_weights(second), second @ best_weights(first)),
            "bound": own @ best_weights(own),
        }
        for name, found in mixed.items():
            record(f"{system}/trees={size}/weights={name}", "test", "perplexity", perplexity(found))


def times_seen(system: str, forest: ClassicForest, text: rflm.Corpus, found: np.ndarray) -> None:
    """A tree has seen an event if the history's leaf has counted the word.

    Sentences' first words are left out, since the trees are not asked about them.
    """
    trees = len(forest.trees)
    seen = (by_tree(forest, text, counts_only=True) > 0).sum(axis=1)
    batches = forest.map_queries(lambda own: has_history(own.histories)[own.owners], text)
    asked = np.concatenate(list(batches))
    systems = {system: found.mean(axis=1), f"{system}/kn": np.exp(forest.ngram.score(text))}
    tops = sorted({-1, 0, trees // 10, trees // 2, 9 * trees // 10, trees - 1, trees})
    for below, top in pairwise(tops):
        chosen = asked & (below < seen) & (seen <= top)
        if chosen.any():
            subset = f"test/seen={top}" if top == below + 1 else f"test/seen={below + 1}-{top}"
            record(system, subset, "percent_of_tokens", 100 * chosen.sum() / asked.sum())
            for name, probabilities in systems.items():
                record(name, subset, "perplexity", perplexity(probabilities[chosen]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text")
    parser.add_argument("--curve-only", action="store_true", help="only the number of trees")
    parser.add_argument("--first", type=int, help="only print the perplexity of this many trees")
    options = parser.parse_args()
    forest, system = rflm.load_model(options.model), options.model.name
    if options.first:
        smaller = ClassicForest(forest.ngram, forest.trees[: options.first], forest.settings)
        print(f"{rflm.perplexity(smaller, options.text).perplexity:.6g}")
        return
    text, _ = rflm.read_corpus(options.text, forest.vocabulary)
    probabilities = by_tree(forest, text)
    number_of_trees(system, probabilities)
    if not options.curve_only:
        tree_weights(system, probabilities)
        times_seen(system, forest, text, probabilities)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
