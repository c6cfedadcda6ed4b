"""The default forest's test perplexity without some of its parts, as rows of results.tsv.

Nothing is trained again but the gate, which is fitted on the held-out text for each set of parts.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from mixtures import best_weights, perplexity, record
from threadpoolctl import threadpool_limits

import rflm
from rflm.forest.components import Evidence, SentenceCache, Source
from rflm.forest.grove import SIZES
from rflm.forest.mixture import Examples, Mixture
from rflm.forest.multiscale import Forest


def subsets(forest: Forest) -> Iterator[tuple[str, list[Source]]]:
    def without(dropped: list[Source]) -> list[Source]:
        return [source for source in forest.sources if source not in dropped]

    orders = forest.sources[0]
    sentence = [source for source in forest.sources if isinstance(source, SentenceCache)]
    for grove in forest.groves:
        yield "without_" + grove.name.replace(" ", "_"), without([grove])
    yield "without_any_trees", without(forest.groves)
    yield "without_the_network", without([forest.network])
    yield "without_the_sentence_cache", without(sentence)
    yield "Kneser-Ney_and_trees", [orders, *forest.groves]
    yield "Kneser-Ney_and_network", [orders, forest.network]
    yield "Kneser-Ney_orders_and_gate", [orders]


def leaves_only(forest: Forest, examples: Examples) -> Examples:
    """Each grove read at its smallest size alone. The columns go through the sizes in turn."""
    smallest = slice(len(SIZES) - 1, None, len(SIZES))
    return examples | {
        grove.name: Evidence(*(columns[:, smallest] for columns in examples[grove.name]))
        for grove in forest.groves
    }


def side_by_side(mixture: Mixture, examples: Examples) -> Evidence:
    parts = [examples[source.name] for source in mixture.sources]
    return Evidence(*map(np.hstack, zip(*parts, strict=True)))


def gated(mixture: Mixture, examples: Examples) -> np.ndarray:
    probabilities, signs = side_by_side(mixture, examples)
    return (mixture.gate.weights(signs) * probabilities).sum(axis=1)


def variants(forest: Forest, heldout: Examples, test: Examples) -> Iterator[tuple[str, np.ndarray]]:
    """The name of each variant, and its probability of each test token."""

    def refitted(sources: list[Source], fitting: Examples) -> Mixture:
        mixture = Mixture(forest.ngram, forest.window, sources)
        mixture.gate = mixture.fitted_gate(fitting, forest.settings["seed"])
        return mixture

    yield "the_default_forest", gated(forest, test)
    yield "with_--cache", gated(forest.with_cache(), test)
    yield "Kneser-Ney_with_a_cache", gated(forest.with_cache().baseline, test)
    for name, sources in subsets(forest):
        yield name, gated(refitted(sources, heldout), test)
    mixture = refitted(forest.sources, leaves_only(forest, heldout))
    yield "without_multiple_sizes", gated(mixture, leaves_only(forest, test))
    weights = best_weights(side_by_side(forest, heldout).probabilities)
    yield "without_the_gate", side_by_side(forest, test).probabilities @ weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("heldout")
    parser.add_argument("test")
    options = parser.parse_args()
    forest = rflm.load_model(options.model)
    heldout, test = (
        forest.with_cache().examples(rflm.read_corpus(path, forest.vocabulary)[0])
        for path in (options.heldout, options.test)
    )
    for name, probabilities in variants(forest, heldout, test):
        record(f"ablation/{name}", "test", "perplexity", perplexity(probabilities))
    baseline = rflm.perplexity(forest.ngram, options.test).perplexity
    record("ablation/Kneser-Ney", "test", "perplexity", baseline)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
