"""How a forest of either kind comes to one probability."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rflm.forest.classic import ClassicForest, has_history
from rflm.forest.grove import Feature, feature_columns
from rflm.forest.multiscale import Forest
from rflm.forest.survey import PlacedTree, trees_of
from rflm.forest.tree import (
    EMPTY,
    FEATURE,
    LEAF,
    LEFT_SIDE,
    RIGHT,
    RIGHT_SIDE,
    TABLE,
    TOKENS,
    descend,
)
from rflm.forest.window import Queries
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.tables import format_facts, format_table
from rflm.text.vocabulary import START

EXAMPLES = 3
COMPONENTS_SHOWN = 8
QUESTIONS_SHOWN = 24


@dataclass(frozen=True)
class Component:
    source: str
    name: str
    probability: float
    weight: float

    @property
    def contribution(self) -> float:
        return self.weight * self.probability


@dataclass(frozen=True)
class Question:
    feature: str
    word: str
    """The history's word at the position asked about."""
    value: int
    """That word's id, or its class."""
    side: str | None
    """`left` or `right`; None where an unseen value stops in a classic tree."""
    unseen: bool
    size: int
    """The training tokens in the node that asks."""
    left: list[str]
    """The commonest words on that side. A class is named by its commonest word."""
    right: list[str]


@dataclass(frozen=True)
class TreePath:
    grove: str
    questions: list[Question]
    size: int
    """The training tokens in the node where the history ends."""


@dataclass(frozen=True)
class Explanation:
    """`probability` is the sum of the components' probabilities times their weights."""

    history: list[str]
    word: str
    probability: float
    kneser_ney: float
    components: list[Component]
    paths: list[TreePath]
    """One a tree."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def as_text(self, tree: int = 1) -> str:
        """A summary, with the path through one tree. Trees are numbered from 1."""
        if not 1 <= tree <= len(self.paths):
            raise InputError(f"--tree is {tree}: give 1 to {len(self.paths)}")
        facts = {
            "history": ["<s>", *self.history],
            "word": self.word,
            "probability": f"{self.probability:.6g}",
            "kneser_ney": f"{self.kneser_ney:.6g}",
            "sources": self._sources(),
            "components": self._leading_components(),
            "groves": self._groves(),
        }
        return f"{format_facts(facts)}\n\n{_format_path(self.paths[tree - 1], tree)}"

    def _summed(self, components: list[Component]) -> dict[str, float]:
        weight = sum(own.weight for own in components)
        total = sum(own.contribution for own in components)
        return {"weight": weight, "probability": total / weight, "share": total / self.probability}

    def _sources(self) -> list[dict[str, Any]]:
        return [
            {"source": name, **self._summed([own for own in self.components if own.source == name])}
            for name in dict.fromkeys(own.source for own in self.components)
        ]

    def _leading_components(self) -> list[dict[str, Any]]:
        ranked = sorted(self.components, key=lambda own: -own.contribution)
        rows = {f"{own.source}: {own.name}": [own] for own in ranked[:COMPONENTS_SHOWN]}
        if others := ranked[COMPONENTS_SHOWN:]:
            rows[f"the other {len(others)}"] = others
        return [{"component": name, **self._summed(own)} for name, own in rows.items()]

    def _groves(self) -> list[dict[str, Any]]:
        records = []
        for name in dict.fromkeys(path.grove for path in self.paths):
            numbers = [number for number, path in enumerate(self.paths, 1) if path.grove == name]
            paths = self.paths[numbers[0] - 1 : numbers[-1]]
            records.append(
                {
                    "grove": name,
                    "trees": f"{numbers[0]}-{numbers[-1]}",
                    "median_depth": int(np.median([len(path.questions) for path in paths])),
                    "median_final_size": int(np.median([path.size for path in paths])),
                    "paths_with_an_unseen_value": sum(
                        any(own.unseen for own in path.questions) for path in paths
                    ),
                }
            )
        return records


def _format_path(path: TreePath, number: int) -> str:
    heading = f"tree {number}: {len(path.questions)} questions lead to a node of size {path.size:,}"
    records = [
        {
            "size": own.size,
            "feature": own.feature,
            "word": own.word,
            "side": (own.side or "stops") + " (unseen)" * own.unseen,
            "left": own.left,
            "right": own.right,
        }
        for own in path.questions
    ]
    if not records:
        return heading
    lines = format_table(records).split("\n")
    if len(records) > QUESTIONS_SHOWN:
        half = QUESTIONS_SHOWN // 2
        lines[1 + half : -half] = [f"... {len(records) - QUESTIONS_SHOWN} more"]
    return "\n".join([heading, *lines])


def explain_prediction(forest: Forest | ClassicForest, history: Ints, word: int) -> Explanation:
    """`history` is the sentence's earlier words."""
    state = forest.start([None])
    for earlier in history:
        _, state = forest.advance(state, np.array([earlier], np.int32))
    queries = forest.queries(state, np.array([word], np.int32))
    reader = _PathReader(forest, queries.histories)
    return Explanation(
        [reader.spellings[earlier] for earlier in history],
        reader.spellings[word],
        float(forest.probabilities(queries)[0]),
        float(queries.by_order[0, -1]),
        _components(forest, queries),
        [reader.path(tree) for tree in trees_of(forest)],
    )


def _components(forest: Forest | ClassicForest, queries: Queries) -> list[Component]:
    if isinstance(forest, ClassicForest):
        return [
            Component("trees", f"tree {number}", float(found[0]), 1 / len(forest.trees))
            for number, found in enumerate(forest.tree_probabilities(queries), 1)
        ]
    probabilities, signs = forest.evidence(queries)
    numbers = zip(probabilities[0].tolist(), forest.gate.weights(signs)[0].tolist(), strict=True)
    return [Component(*names, *own) for names, own in zip(forest.components, numbers, strict=True)]


class _PathReader:
    """Puts the questions that one history meets into words."""

    def __init__(self, forest: Forest | ClassicForest, histories: Ints) -> None:
        self.spellings, self.histories = forest.vocabulary.words, histories
        size = len(self.spellings)
        self.classes = forest.classes if isinstance(forest, Forest) else np.empty((0, size), int)
        self.uses_trees = isinstance(forest, Forest) or bool(has_history(histories)[0])
        commonness = forest.ngram.trie.logprobs[1 : 1 + size].copy()
        commonness[START] = 0
        self.commonest = np.argsort(-commonness, kind="stable")
        # For each kind of feature, the rank of each value's commonest word.
        self.ranks: dict[int | None, Ints] = {None: np.argsort(self.commonest)}
        for clustering, classes in enumerate(self.classes):
            self.ranks[clustering] = np.full(classes.max() + 1, size - 1)
            np.minimum.at(self.ranks[clustering], classes, self.ranks[None])

    def path(self, placed: PlacedTree) -> TreePath:
        grove, features, (nodes, slots), seed = placed
        values = feature_columns(features, self.classes, self.histories)
        last = int(descend(placed.tree, values, seed)[0]) if self.uses_trees else 0
        questions, node = [], 0
        while self.uses_trees and nodes[node, FEATURE] != LEAF:
            table = slots[nodes[node, TABLE] : nodes[node + 1, TABLE]]
            asked, right = nodes[node, FEATURE], int(nodes[node, RIGHT])
            side = None if node == last else "left" if last < right else "right"
            size = int(nodes[node, TOKENS])
            questions.append(
                self._question(features[asked], int(values[asked, 0]), table, side, size)
            )
            if side is None:
                break
            node = node + 1 if side == "left" else right
        return TreePath(grove, questions, int(nodes[last, TOKENS]))

    def _question(
        self, feature: Feature, value: int, table: Ints, side: str | None, size: int
    ) -> Question:
        entries = table[table != EMPTY].astype(np.int64)
        values, sides = (entries >> 1) - 1, entries & 1
        ranks = self.ranks[feature.clustering][values]
        left, right = (
            [
                self.spellings[word]
                for word in self.commonest[np.sort(ranks[sides == own])[:EXAMPLES]]
            ]
            for own in (LEFT_SIDE, RIGHT_SIDE)
        )
        word = self.spellings[self.histories[feature.back - 1, 0]]
        return Question(str(feature), word, value, side, value not in values, size, left, right)
