"""The shape of a default forest for a text of a given size.

The figures were chosen on held-out text, at about one million and five million words.
"""

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from rflm.forest.grove import Feature
from rflm.neural.network import Schedule

COARSE, FINE = 0, 1


class GrovePlan(NamedTuple):
    asked: tuple[int, ...]
    """How far back the words lie that its trees ask about."""
    beside: tuple[int, ...]
    """If any: it counts the distinct words that stand here, as Kneser-Ney's lower orders do."""
    smallest_split: int
    trees: int = 0

    @property
    def name(self) -> str:
        return "trees on " + " ".join(f"-{back}" for back in self.asked)

    @property
    def features(self) -> list[Feature]:
        """Only the nearest word is asked about as itself: others would treble a tree's size."""
        clusterings = (FINE,) if self.beside else (COARSE, FINE)
        classes = [Feature(back, own) for own in clusterings for back in self.asked]
        return [Feature(self.asked[0], None), *classes]


class Plan(NamedTuple):
    class_counts: tuple[int, int]
    groves: list[GrovePlan]
    network: Schedule


def plan_forest(tokens: int, words: int, order: int, effort: float, trees: int | None) -> Plan:
    """`words` is the number of distinct words in the text."""
    millions = tokens / 1e6
    fine = int(np.clip(2 * words**0.5, 1, min(words, 400)))
    if trees is None:
        trees = max(1, round(effort * np.clip(36 * millions**-0.3, 8, 36)))
    passes = effort * min(3 * millions**-0.4, 4)
    batch = int(np.clip(tokens // 1000, 32, 512))
    network = Schedule(
        dimensions=64,
        hidden=256,
        batch=batch,
        steps=max(1, round(passes * tokens / batch)),
        dropout=float(np.clip(0.075 * (passes - 1), 0, 0.3)),
    )
    smallest_split = int(max(20 * millions**0.7, 8))
    return Plan((max(1, fine // 6), fine), _plan_groves(order, trees, smallest_split), network)


def _plan_groves(order: int, trees: int, smallest_split: int) -> list[GrovePlan]:
    full = GrovePlan(tuple(range(1, order)), (), smallest_split)
    pair = GrovePlan((1, 2), (3,), smallest_split // 2)
    skipping = GrovePlan(tuple(range(2, min(order, 4))), (1,), smallest_split)
    single = GrovePlan((1,), (2,), max(2, smallest_split // 8))
    turns = [full, pair, full, skipping, pair, single, full, pair, full, skipping]
    possible = [own for own in turns if own.asked and max(own.asked + own.beside) < order]
    chosen = list(islice(cycle(possible), trees))
    return [own._replace(trees=chosen.count(own)) for own in dict.fromkeys(chosen)]
