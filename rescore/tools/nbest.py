"""From lattices to N-best lists."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from rescore.formats.symbols import WordTable, find_word_table
from rescore.lattice.batch import LatticeBatch
from rescore.lattice.nbest import nbest_paths
from rescore.tools.source import LatticeSource
from rescore.tuning.weights import Weights, choose_weights
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

COST_DECIMALS = 4


class RankedHypothesis(NamedTuple):
    """One entry of an N-best list."""

    id: str
    rank: int
    """From 1."""
    text: str
    costs: dict[str, float]
    """The unscaled totals of the best path with these words, by name."""


def nbest(
    source: PathLike,
    n: int = 10,
    *,
    words: PathLike | WordTable | None = None,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> Iterator[RankedHypothesis]:
    """Yield the `n` best distinct word sequences of each lattice, or all if it has fewer.

    The weights are those of `decode`. A lattice without a path gives one empty hypothesis.
    """
    if n < 1:
        raise InputError(f"--n is {n}: give 1 or more")
    chosen = choose_weights(weights, lm_weight, word_penalty)
    table = find_word_table(source, words)

    def ranked(batch: LatticeBatch) -> list[RankedHypothesis]:
        paths, counts = nbest_paths(batch, chosen.of_arcs(batch), n)
        ids, starts = paths.words()
        spelled, bounds = table.spell(ids), starts.tolist()
        totals = {name: paths.totals(name).round(COST_DECIMALS).tolist() for name in batch.costs}
        places = (
            (key, rank)
            for key, count in zip(batch.ids, counts.tolist(), strict=True)
            for rank in range(1, count + 1)
        )
        return [
            RankedHypothesis(
                key,
                rank,
                " ".join(spelled[bounds[path] : bounds[path + 1]]),
                {name: column[path] for name, column in totals.items()},
            )
            for path, (key, rank) in enumerate(places)
        ]

    lattices = LatticeSource(source, table, jobs, allow_scp_pipes)
    return chain.from_iterable(lattices.map(ranked, "searching"))
