"""Confusion networks, by minimum-Bayes-risk decoding (Xu, Povey, Mangu and Zhu, 2011).

The whole lattice is aligned to a hypothesis that has an empty slot around every word. Each slot
then takes the word most often aligned to it, until none changes. Each round lowers a bound on the
expected edit distance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rescore.lattice.batch import EPSILON, LatticeBatch
from rescore.lattice.posteriors import arrival_shares
from rescore.lattice.times import state_times
from rescore.sequences import Sequences
from rflm.runtime.arrays import Bytes, Floats, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.kernels import kernel, step

MOST_BYTES, MOST_ROUNDS = 2_000_000_000, 100
_INSERTION = 1 + 1e-5
"""A little over a substitution, so that a word fills an empty slot if there is one."""
_TIE = 1e-9
"""Alignments often tie exactly, and rounding must not choose among them."""
_ALIGNED, _INSERTED, _SKIPPED = range(3)
_MASS, _BEGIN, _END = range(3)


class Network(NamedTuple):
    """Slots in which the words of one lattice compete."""

    words: Ints
    """The id of each column, beginning with `EPSILON`."""
    posteriors: Floats
    """By slot and column. A slot's sum is 1."""
    chosen: Ints
    """The column of the hypothesis in each slot."""
    spans: Floats
    """By slot, the mean first frame and end frame of the chosen word."""
    risk: float
    """The bound on the hypothesis's expected errors."""

    @property
    def spoken(self) -> Ints:
        """The slots in which the hypothesis has a word."""
        return np.flatnonzero(self.chosen)

    @property
    def hypothesis(self) -> Ints:
        return self.words[self.chosen[self.spoken]]


def networks(batch: LatticeBatch, costs: Floats, seeds: Sequences, mbr: bool) -> Iterator[Network]:
    """Each lattice's network around its row of `seeds`, which with `mbr` is improved first."""
    shares, times = arrival_shares(batch, costs), state_times(batch)
    bounds, labels = batch.arc_bounds, np.maximum(batch.words, EPSILON)
    for lattice in range(len(batch)):
        first, last = batch.state_starts[lattice : lattice + 2]
        if first == last:
            slot = np.zeros(1, np.int32)
            yield Network(slot, np.ones((1, 1)), slot, np.zeros((1, 2)), 0.0)
            continue
        arcs = slice(bounds[lattice], bounds[lattice + 1])
        words, columns = np.unique(labels[arcs], return_inverse=True)
        graph = (
            batch.arc_starts[first : last + 1] - arcs.start,
            batch.targets[arcs] - np.int32(first),
            columns,
            shares[arcs],
        )
        hypothesis = np.searchsorted(words, seeds[lattice])
        for _ in range(MOST_ROUNDS):
            slots = np.zeros(2 * len(hypothesis) + 1, np.int64)
            slots[1::2] = hypothesis
            size = (len(slots) + 1) * (len(columns) + 8 * int(last - first) + 24 * len(words))
            if size > MOST_BYTES:
                raise InputError(
                    f"{batch.name(lattice)}: its confusion network needs {size} bytes, over the "
                    f"limit of {MOST_BYTES}: use `rescore prune`, or split the utterance"
                )
            sums, risk = _align(*graph, times[first:last], slots, len(words))
            posteriors, places = sums[_MASS], np.arange(len(slots))
            chosen = posteriors.argmax(axis=1) if mbr else slots
            # In single precision, so that rounding cannot swap two equal words for ever.
            gains = posteriors[places, chosen].astype("f4") > posteriors[places, slots].astype("f4")
            if not gains.any():
                break
            hypothesis = chosen[chosen != EPSILON]
        own = sums[:, places, chosen]
        spans = own[_BEGIN:] / np.maximum(own[_MASS], np.finfo(float).tiny)
        yield Network(words, posteriors, chosen, spans.T, risk)


@step
def _extend(
    before: Floats, word: int, share: float, slots: Ints, after: Floats, moves: Bytes
) -> None:
    """Add one arc's share to its target's expected distances from each prefix of `slots`."""
    insertion = _INSERTION if word != EPSILON else 0.0
    distance, moves[0] = before[0] + insertion, _INSERTED
    after[0] += share * distance
    for slot in range(len(slots)):
        aligned = before[slot] + (slots[slot] != word)
        inserted = before[slot + 1] + insertion
        skipped = distance + (slots[slot] != EPSILON)
        taken = min(aligned, inserted)
        moves[slot + 1] = _SKIPPED if skipped + _TIE < taken else inserted + _TIE < aligned
        distance = min(taken, skipped)
        after[slot + 1] += share * distance


@step
def _retrace(
    after: Floats,
    word: int,
    share: float,
    moves: Bytes,
    span: tuple[int, int],
    before: Floats,
    sums: Floats,
) -> None:
    """Pass an arc's share of the probability at its target back along its `moves`."""
    carried = 0.0
    for place in range(len(after) - 1, -1, -1):
        mass, carried = carried + share * after[place], 0.0
        if mass == 0.0:
            continue
        if moves[place] == _INSERTED:
            before[place] += mass
        elif moves[place] == _SKIPPED:
            sums[_MASS, place - 1, EPSILON] += mass
            carried = mass
        else:
            before[place - 1] += mass
            sums[_MASS, place - 1, word] += mass
            sums[_BEGIN, place - 1, word] += mass * span[0]
            sums[_END, place - 1, word] += mass * span[1]


@kernel
def _align(
    arc_starts: Ints,
    targets: Ints,
    words: Ints,
    shares: Floats,
    times: Ints,
    slots: Ints,
    word_count: int,
) -> tuple[Floats, float]:
    """By slot and word, the probability and its products with the two times; and the risk."""
    table = np.zeros((len(times), len(slots) + 1), np.float64)
    moves = np.empty((len(targets), len(slots) + 1), np.uint8)
    sums = np.zeros((3, len(slots), word_count), np.float64)
    for slot in range(len(slots)):
        table[0, slot + 1] = table[0, slot] + (slots[slot] != EPSILON)
    for state in range(len(times)):
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            _extend(table[state], words[arc], shares[arc], slots, table[targets[arc]], moves[arc])
    risk = table[-1, -1]
    # From here the table holds the probability that the alignment passes through each cell.
    for state in range(len(times) - 1, -1, -1):
        for place in range(len(slots) + 1):
            table[state, place] = state == len(times) - 1 and place == len(slots)
        for arc in range(arc_starts[state], arc_starts[state + 1]):
            after, span = table[targets[arc]], (times[state], times[targets[arc]])
            _retrace(after, words[arc], shares[arc], moves[arc], span, table[state], sums)
    skipped = 0.0
    for slot in range(len(slots) - 1, -1, -1):
        skipped += table[0, slot + 1]
        sums[_MASS, slot, EPSILON] += skipped
    return sums, risk
