"""The cheapest distinct word sequences of each lattice.

A best-first search over pairs of a state and the words so far, guided by the exact cost to the end.
A pair is expanded once, however many alignments reach it. A state is expanded for its N cheapest
word sequences only, since any ending of a later one has N better rivals. So the search takes at
most N steps an arc, even where costs tie.
"""

from itertools import pairwise

import numpy as np

from rescore.lattice.batch import EPSILON, LatticeBatch, offsets
from rescore.lattice.best_path import Paths
from rescore.lattice.pruning import backward_costs
from rflm.runtime.arrays import Floats, Ints, Records, signed
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel, step

FIRST_ROOM, MOST_STEPS = 1 << 12, 1 << 24
"""Steps in the search of one lattice. Both are powers of two."""

# `slack` is the excess of the best complete path that begins so, and `prefix` names its words.
_STEP = np.dtype([("slack", "f8"), ("arc", "i4"), ("parent", "i4"), ("prefix", "i8")])
_STATE_KEY = 1 << 31
_SCATTER = 0x2545F4914F6CDD1D


def nbest_paths(batch: LatticeBatch, costs: Floats, n: int) -> tuple[Paths, Ints]:
    """The best path of each lattice's `n` best word sequences, and how many each lattice has.

    `costs` has a float64 for each arc. A lattice without a path gets one empty path.
    """
    remaining = backward_costs(batch.arc_starts, batch.targets, costs)
    graph = batch.arc_starts, batch.targets, batch.words, costs, remaining
    found: list[tuple[Ints, Ints, Floats]] = []
    bounds = batch.state_starts.tolist()
    for lattice, (first, last) in enumerate(pairwise(bounds)):
        if first == last:
            found.append((np.empty(0, np.int32), np.zeros(1, np.int64), np.full(1, np.inf)))
            continue
        room = FIRST_ROOM
        while True:
            steps = np.empty(room, _STEP)
            ends = _search(first, last, *graph, min(n, MOST_STEPS), steps)
            if len(ends):
                break
            if room >= MOST_STEPS:
                raise InputError(
                    f"{batch.name(lattice)}: its {n} best take over {MOST_STEPS} steps, the limit: "
                    "lower --n, or use `rescore prune`"
                )
            room *= 4
        found.append((*_trace(steps, ends), remaining[first] + steps["slack"][ends]))
    arcs, lengths, totals = (np.concatenate(column) for column in zip(*found, strict=True))
    return Paths(batch, offsets(lengths), arcs, totals), np.array([len(own[1]) for own in found])


@step
def _precedes(steps: Records, one: int, other: int) -> bool:
    """At a tie the later step goes first, which finishes a path before it begins another."""
    mine, theirs = steps[one]["slack"], steps[other]["slack"]
    return mine < theirs or (mine == theirs and one > other)


@step
def _push(heap: Ints, size: int, steps: Records, new: int) -> None:
    while size > 0 and _precedes(steps, new, heap[(size - 1) // 2]):
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = new


@step
def _pop(heap: Ints, size: int, steps: Records) -> int:
    """Take the first step from a heap, which is left with `size` of them."""
    top, moved, place = heap[0], heap[size], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _precedes(steps, heap[child + 1], heap[child]):
            child += 1
        if _precedes(steps, moved, heap[child]):
            break
        heap[place], place = heap[child], child
    heap[place] = moved
    return top


@step
def _intern(keys: Ints, key: int) -> tuple[int, bool]:
    """A number above 0 that stands for `key`, which is not 0, and whether the key is new."""
    slot = ((key * _SCATTER) >> 36) & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    is_new = keys[slot] == 0
    keys[slot] = key
    return slot + 1, is_new


@kernel
def _search(
    first: int,
    last: int,
    arc_starts: Ints,
    targets: Ints,
    words: Ints,
    costs: Floats,
    remaining: Floats,
    n: int,
    steps: Records,
) -> Ints:
    """The last step of each of the best paths, in order; none if `steps` is too short."""
    heap, ends = np.zeros(len(steps), np.int64), np.empty(min(n, len(steps)), np.int64)
    keys, visits = np.zeros(4 * len(steps), np.int64), np.zeros(last - first, np.int64)
    steps[0]["slack"] = 0.0
    used, size = signed(1), signed(1)
    while size > 0 and visits[-1] < n:
        size -= 1
        taken = _pop(heap, size, steps)
        state, prefix = first, 0
        if taken > 0:
            arc = steps[taken]["arc"]
            state, prefix = targets[arc], steps[steps[taken]["parent"]]["prefix"]
            if words[arc] > EPSILON:
                prefix = _intern(keys, prefix << 32 | words[arc])[0]
        if visits[state - first] == n or not _intern(keys, prefix << 32 | _STATE_KEY | state)[1]:
            continue
        steps[taken]["prefix"] = prefix
        if state == last - 1:
            ends[visits[-1]] = taken
        visits[state - first] += 1
        if used + arc_starts[state + 1] - arc_starts[state] > len(steps):
            return ends[:0]
        for arc in range(arc_starts[state + 1] - 1, arc_starts[state] - 1, -1):
            excess = costs[arc] + remaining[targets[arc]] - remaining[state]
            new = steps[used]
            new["slack"], new["arc"], new["parent"] = steps[taken]["slack"] + excess, arc, taken
            _push(heap, size, steps, used)
            used, size = used + 1, size + 1
    return ends[: visits[-1]]


@kernel
def _trace(steps: Records, ends: Ints) -> tuple[Ints, Ints]:
    """The arcs of the paths that finish at `ends`, and the length of each."""
    lengths, total = np.zeros(len(ends), np.int64), 0
    for path in range(len(ends)):
        taken = ends[path]
        while taken > 0:
            taken, total = steps[taken]["parent"], total + 1
            lengths[path] += 1
    arcs = np.empty(total, np.int32)
    for path in range(len(ends) - 1, -1, -1):
        taken = ends[path]
        while taken > 0:
            total -= 1
            arcs[total], taken = steps[taken]["arc"], steps[taken]["parent"]
    return arcs, lengths
