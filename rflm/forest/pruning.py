"""Cutting a tree back to what held-out text supports."""

import math
from typing import NamedTuple

import numpy as np

from rflm.forest.counts import Counts, keys_below
from rflm.forest.events import Events
from rflm.forest.likelihood import LEAST_GAIN
from rflm.forest.tree import FEATURE, LEAF, RIGHT, TABLE, TOKENS, Tree
from rflm.runtime.arrays import Flags, Floats, Ints, signed
from rflm.runtime.kernels import kernel, step
from rflm.storage import read_only


@step
def leaf_probability(
    count: int, tokens: int, mass: float, discounts: Floats, lower: float
) -> float:
    """(c - D(c) + mass * P_lower) / N: a leaf smoothed as Kneser-Ney smooths a history."""
    kept = count - discounts[min(count, 3) - 1] if count else 0.0
    return (kept + mass * lower) / tokens


class Judges(NamedTuple):
    """Held-out tokens, and what a Kneser-Ney model that has not seen them says of each."""

    events: Events
    lower: Floats
    """The probability one order down."""
    full: Floats
    discounts: Floats


@kernel
def _potentials(
    tree: Tree, counts: Counts, masses: Floats, judges: Judges, reached: Ints, potentials: Floats
) -> None:
    """How much more likely each node's held-out tokens are in the grown tree than in the node."""
    nodes, (low_keys, directory) = tree.nodes, counts
    size = len(masses)
    as_grown, products = np.zeros(size), np.ones(size)
    for event, last in enumerate(reached):
        base = judges.events.words[event] * size
        start = keys_below(low_keys, directory, base, signed(0), len(low_keys))
        end = keys_below(low_keys, directory, base + size, start, len(low_keys))
        node = 0
        while True:
            tokens, mass, lower = nodes[node, TOKENS], masses[node], judges.lower[event]
            probability = leaf_probability(end - start, tokens, mass, judges.discounts, lower)
            # Logarithms are slow, so one is taken only when a product is about to vanish.
            products[node] *= probability
            if products[node] < 1e-200:
                potentials[node] -= math.log(products[node])
                products[node] = 1
            if node == last:
                break
            right = nodes[node, RIGHT]
            middle = keys_below(low_keys, directory, base + right, start, end)
            node, start, end = (node + 1, start, middle) if last < right else (right, middle, end)
        as_grown[last] += math.log(
            probability if nodes[last, FEATURE] == LEAF else judges.full[event]
        )
    for node in range(size - 1, -1, -1):
        if nodes[node, FEATURE] != LEAF:
            as_grown[node] += as_grown[node + 1] + as_grown[nodes[node, RIGHT]]
        potentials[node] += as_grown[node] - math.log(products[node])


@kernel
def _copy_uncut(tree: Tree, cut: Flags, nodes: Ints, slots: Ints, homes: Ints) -> tuple[int, int]:
    """Copy the nodes that are not below a cut. Returns how many nodes and slots that makes."""
    old = tree.nodes
    below_cut = np.zeros(len(cut), np.bool_)
    kept = used = 0
    for node in range(len(cut)):
        if old[node, FEATURE] != LEAF:
            below_cut[node + 1] = below_cut[old[node, RIGHT]] = below_cut[node] or cut[node]
        if not below_cut[node]:
            nodes[kept, FEATURE] = LEAF if cut[node] else old[node, FEATURE]
            nodes[kept, RIGHT] = 0 if cut[node] else old[node, RIGHT]
            nodes[kept, TABLE], nodes[kept, TOKENS] = used, old[node, TOKENS]
            kept += 1
            if not cut[node]:
                for slot in range(old[node, TABLE], old[node + 1, TABLE]):
                    slots[used] = tree.slots[slot]
                    used += 1
        homes[node] = kept - 1
    for node in range(kept):
        nodes[node, RIGHT] = homes[nodes[node, RIGHT]]
    nodes[kept, FEATURE], nodes[kept, RIGHT] = LEAF, 0
    nodes[kept, TABLE], nodes[kept, TOKENS] = used, 0
    return kept, used


def prune(
    tree: Tree, counts: Counts, masses: Floats, judges: Judges, reached: Ints
) -> tuple[Tree, Ints]:
    """The pruned tree, and the node of it that each old node has become part of.

    A node is cut unless its subtree, as grown, beats it. Comparing with the subtree as already
    pruned would fit the held-out text more closely, and makes the forest worse on other text.
    """
    potentials = np.zeros(tree.size)
    _potentials(tree, counts, masses, judges, reached, potentials)
    cut = (potentials < LEAST_GAIN) | (tree.nodes[:-1, FEATURE] == LEAF)
    nodes, slots = np.empty_like(tree.nodes), np.empty_like(tree.slots)
    homes = np.empty(tree.size, np.int32)
    kept, used = _copy_uncut(tree, cut, nodes, slots, homes)
    return Tree(read_only(nodes[: kept + 1].copy()), read_only(slots[:used].copy())), homes
