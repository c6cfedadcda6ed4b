"""A tree's questions, and the way down them.

Nodes are rows in depth-first order, so a node's left child is the next row and its subtree is a
range of rows. A question is a small hash table from the values seen in the node to their sides.
"""

from typing import NamedTuple

import numpy as np

from rflm.forest.hashing import draw
from rflm.runtime.arrays import Ints, signed, unsigned
from rflm.runtime.kernels import kernel, prefetch, step
from rflm.storage import read_only

FEATURE, RIGHT, TABLE, TOKENS = 0, 1, 2, 3
"""The columns of a node: what it asks about, its right child, its first slot, its size as grown."""

LEAF = -1
LEFT_SIDE, RIGHT_SIDE, UNSEEN = 0, 1, 2
EMPTY = 0
TOGETHER = 64


class Tree(NamedTuple):
    nodes: Ints
    """int32 rows, with one after the last node to end its table."""
    slots: Ints
    """uint32: 2 (value + 1) + side, or EMPTY."""

    @property
    def size(self) -> int:
        return len(self.nodes) - 1


@step
def table_size(values: int) -> int:
    return values + values // 2 + 1


@step
def _home_slot(start: int, end: int, value: int) -> int:
    return start + ((((value * 0x9E3779B1) & 0xFFFFFFFF) * (end - start)) >> 32)


@step
def _find_slot(slots: Ints, start: int, end: int, value: int) -> int:
    """The slot of the table [start, end) that holds `value`, or the empty one where it belongs."""
    slot = _home_slot(start, end, value)
    while slots[unsigned(slot)] != EMPTY and slots[unsigned(slot)] >> 1 != value + 1:
        slot = slot + 1 if slot + 1 < end else start
    return slot


@step
def write_question(slots: Ints, start: int, values: Ints, sides: Ints, count: int) -> int:
    """Store the sides of the first `count` values from slot `start` on. Returns the table's end."""
    end = start + table_size(count)
    for slot in range(start, end):
        slots[slot] = EMPTY
    for place in range(count):
        value = signed(values[place])
        slots[_find_slot(slots, start, end, value)] = 2 * (value + 1) + sides[place]
    return end


@step
def answer(nodes: Ints, slots: Ints, node: int, value: int) -> int:
    """LEFT_SIDE, RIGHT_SIDE, or UNSEEN for a value that the node did not meet in training."""
    start, end = signed(nodes[node, TABLE]), signed(nodes[node + 1, TABLE])
    entry = slots[unsigned(_find_slot(slots, start, end, signed(value)))]
    return UNSEEN if entry == EMPTY else entry & 1


@step
def child_for(nodes: Ints, slots: Ints, node: int, value: int, seed: int) -> int:
    """The child that `value` leads to. With seed 0, an unseen value stays at `node`."""
    side = answer(nodes, slots, node, value)
    if side == UNSEEN:
        if seed == 0:
            return node
        share = (draw(seed + node, signed(value)) * nodes[node, TOKENS]) >> 32
        side = LEFT_SIDE if share < nodes[node + 1, TOKENS] else RIGHT_SIDE
    return node + 1 + side * (nodes[node, RIGHT] - node - 1)


@step
def _fetch_question(nodes: Ints, slots: Ints, node: int, value: int) -> None:
    start, end = signed(nodes[node, TABLE]), signed(nodes[node + 1, TABLE])
    prefetch(slots[_home_slot(start, end, signed(value)) :])
    prefetch(nodes[nodes[node, RIGHT]])


@kernel
def _descend(nodes: Ints, slots: Ints, columns: Ints, seed: int, reached: Ints) -> None:
    """Take a few histories down together, so that their waits for memory overlap."""
    moving = np.empty(TOGETHER, np.int64)
    for first in range(0, len(reached), TOGETHER):
        count = min(TOGETHER, len(reached) - first)
        for place in range(count):
            moving[place], reached[first + place] = first + place, 0
        while count and nodes[0, FEATURE] != LEAF:
            for row in moving[:count]:
                node = signed(reached[row])
                _fetch_question(nodes, slots, node, columns[nodes[node, FEATURE], row])
            still = 0
            for row in moving[:count]:
                node = signed(reached[row])
                child = child_for(nodes, slots, node, columns[nodes[node, FEATURE], row], seed)
                reached[row], moving[still] = child, row
                still += (child != node) & (nodes[child, FEATURE] != LEAF)
            count = still


def descend(tree: Tree, columns: Ints, seed: int = 0) -> Ints:
    """The node at which each history ends. `columns` has a row a feature and a column a history.

    With seed 0 a history stops at a question that has not seen its value. Otherwise it goes on to
    a child drawn by the children's sizes, always the same one for the same value.
    """
    reached = np.empty(columns.shape[1], np.int32)
    _descend(tree.nodes, tree.slots, read_only(columns), seed, reached)
    return reached
