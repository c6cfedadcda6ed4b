"""Word posteriors: confusion networks, and timed words with confidences."""

import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from rescore.decoding import networks_of
from rescore.formats.symbols import WordTable, find_word_table
from rescore.lattice.batch import LatticeBatch
from rescore.lattice.confusion import Network
from rescore.tools.source import LatticeSource
from rescore.tuning.weights import Weights, choose_weights
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

DECIMALS = 6


class ConfusionNetwork(NamedTuple):
    """One utterance's competing words."""

    id: str
    text: str
    """The hypothesis of minimum Bayes risk."""
    risk: float
    """A bound on its expected number of word errors."""
    slots: list[list[tuple[str, float]]]
    """Words and their posteriors, the most probable first. An empty string is no word."""


class TimedWord(NamedTuple):
    """One line of a CTM file, in seconds."""

    id: str
    start: float
    duration: float
    word: str
    confidence: float


def posteriors(
    source: PathLike,
    *,
    words: PathLike | WordTable | None = None,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> Iterator[ConfusionNetwork]:
    """Yield the confusion network of each lattice at `source`, with weights as for `decode`."""
    chosen = choose_weights(weights, lm_weight, word_penalty)
    table = find_word_table(source, words)

    def spelled(batch: LatticeBatch) -> list[ConfusionNetwork]:
        pairs = zip(batch.ids, networks_of(batch, chosen), strict=True)
        return [_spell_network(key, network, table) for key, network in pairs]

    lattices = LatticeSource(source, table, jobs, allow_scp_pipes)
    return chain.from_iterable(lattices.map(spelled, "aligning"))


def _spell_network(key: str, network: Network, table: WordTable) -> ConfusionNetwork:
    names = ["", *table.spell(network.words[1:])]
    places, columns = np.nonzero(network.posteriors > 0.5 * 10**-DECIMALS)
    values = network.posteriors[places, columns]
    entries = np.lexsort((-values, places))
    slots: dict[int, list[tuple[str, float]]] = {}
    for place, column, value in zip(
        *(part[entries].tolist() for part in (places, columns, values.round(DECIMALS))), strict=True
    ):
        slots.setdefault(place, []).append((names[column], value))
    worded = [slot for slot in slots.values() if len(slot) > 1 or slot[0][0]]
    text = " ".join(table.spell(network.hypothesis))
    return ConfusionNetwork(key, text, round(network.risk, DECIMALS), worded)


def ctm(
    source: PathLike,
    *,
    frame_shift: float,
    mbr: bool = False,
    words: PathLike | WordTable | None = None,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> Iterator[TimedWord]:
    """Yield the words that `decode` gives with the same arguments, with times and confidences.

    `frame_shift` is the seconds that a frame of the lattices lasts, which they do not record.
    """
    if not 0 < frame_shift < math.inf:
        raise InputError(f"--frame-shift is {frame_shift:g}: give seconds, such as 0.01 or 0.03")
    chosen = choose_weights(weights, lm_weight, word_penalty)
    table = find_word_table(source, words)

    def timed(batch: LatticeBatch) -> Iterator[TimedWord]:
        for lattice, network in enumerate(networks_of(batch, chosen, mbr)):
            spoken = network.spoken
            arcs = slice(*batch.arc_starts[batch.state_starts[lattice : lattice + 2]])
            runs, starts = batch.runs[arcs], batch.alignments.starts
            if len(spoken) and (starts[runs] == starts[runs + 1]).all():
                raise InputError(
                    f"{batch.name(lattice)}: has no alignments, so its words have no times: "
                    "use the decoder's lattices, or `rescore posteriors` for confidences alone"
                )
            spans = _without_overlap((network.spans[spoken] * frame_shift).tolist())
            confidences = network.posteriors[spoken, network.chosen[spoken]].tolist()
            for (start, end), word, confidence in zip(
                spans, table.spell(network.hypothesis), confidences, strict=True
            ):
                yield TimedWord(batch.ids[lattice], start, end - start, word, min(confidence, 1.0))

    lattices = LatticeSource(source, table, jobs, allow_scp_pipes)
    parts = lattices.map(lambda batch: list(timed(batch)), "aligning", alignments=True)
    return chain.from_iterable(parts)


def _without_overlap(spans: list[list[float]]) -> list[list[float]]:
    """Mean times can overlap. Neighbours that do are made to meet half way."""
    for before, after in pairwise(spans):
        if before[1] > after[0]:
            before[1] = after[0] = max(before[0], (before[1] + after[0]) / 2)
            after[1] = max(after)
    return spans
