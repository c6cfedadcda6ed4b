"""What a forest of either kind consists of: its parts, its trees and what they ask about."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from rflm.forest.classic import ClassicForest
from rflm.forest.grove import Feature, routing_seed
from rflm.forest.multiscale import Forest
from rflm.forest.tree import FEATURE, LEAF, TOKENS, Tree

Records = list[dict[str, Any]]

_PARTS = {"ngram": "Kneser-Ney model", "classes": "word classes"}


class PlacedTree(NamedTuple):
    grove: str
    features: list[Feature]
    tree: Tree
    seed: int
    """What `descend` takes for it."""


def trees_of(forest: Forest | ClassicForest) -> list[PlacedTree]:
    if isinstance(forest, ClassicForest):
        words = [Feature(back, None) for back in range(1, forest.order)]
        return [PlacedTree("trees", words, own.tree, 0) for own in forest.trees]
    return [
        PlacedTree(grove.name, grove.features, own.tree, routing_seed(number))
        for grove in forest.groves
        for number, own in enumerate(grove.trees)
    ]


def survey(forest: Forest | ClassicForest) -> dict[str, Any]:
    """The facts that `rflm info` gives in place of a forest's nested settings."""
    trees = trees_of(forest)
    return {
        "tokens": forest.ngram.settings["tokens"],
        "ngrams": forest.ngram.ngram_counts,
        "parts": _parts(forest),
        "groves": _groves(trees),
        "features": _features(trees),
    }


def _parts(forest: Forest | ClassicForest) -> Records:
    sizes: Counter[str] = Counter()
    for name, array in forest.arrays().items():
        part, *_ = steps = name.split("/")
        if part == "trees":
            part = "trees' questions" if steps[-1] in Tree._fields else "trees' counts"
        sizes[_PARTS.get(part, part)] += array.nbytes
    return [
        {"part": part, "bytes": size, "share": size / sizes.total()}
        for part, size in sizes.most_common()
    ]


def _groves(trees: list[PlacedTree]) -> Records:
    records = []
    for name in dict.fromkeys(own.grove for own in trees):
        members = [own.tree for own in trees if own.grove == name]
        leaves = sum((tree.size + 1) // 2 for tree in members)
        records.append({"grove": name, "trees": len(members), "leaves": leaves})
    return records


def _features(trees: list[PlacedTree]) -> Records:
    questions: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for _, features, tree, _ in trees:
        nodes = tree.nodes[:-1]
        inner = nodes[nodes[:, FEATURE] != LEAF]
        counts = np.bincount(inner[:, FEATURE], minlength=len(features))
        passing = np.bincount(inner[:, FEATURE], inner[:, TOKENS], len(features))
        for feature, count, size in zip(features, counts, passing, strict=True):
            questions[str(feature)] += int(count)
            tokens[str(feature)] += int(size)
    return [
        {
            "feature": feature,
            "questions": questions[feature],
            "share": questions[feature] / max(questions.total(), 1),
            "share_by_tokens": size / max(tokens.total(), 1),
        }
        for feature, size in tokens.most_common()
    ]
