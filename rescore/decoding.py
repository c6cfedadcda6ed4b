"""From lattices to hypotheses."""

import logging
from collections.abc import Iterable, Iterator

from rescore.formats.symbols import WordTable, find_word_table
from rescore.lattice.batch import LatticeBatch
from rescore.lattice.best_path import best_paths
from rescore.lattice.confusion import Network, networks
from rescore.sequences import Sequences
from rescore.tools.source import LatticeSource
from rescore.tuning.weights import Weights, choose_weights
from rflm.runtime.files import PathLike

log = logging.getLogger(__name__)


def decode_batches(
    batches: Iterable[LatticeBatch], words: WordTable, weights: Weights
) -> dict[str, str]:
    """The words of each lattice's best path; none for a lattice without a path."""
    hypotheses: dict[str, str] = {}
    for batch in batches:
        words.check(batch)
        hypotheses |= _hypotheses(batch, words, weights, mbr=False)
    return hypotheses


def networks_of(batch: LatticeBatch, weights: Weights, mbr: bool = True) -> Iterator[Network]:
    """Confusion networks around the hypotheses of minimum Bayes risk, or else the best paths."""
    return networks(batch, weights.of_arcs(batch), best_words(batch, weights), mbr)


def best_words(batch: LatticeBatch, weights: Weights) -> Sequences:
    """The word ids of each lattice's best path."""
    paths = best_paths(batch, weights.of_columns(batch.costs), weights.word_penalty)
    return Sequences(*paths.words())


def _hypotheses(
    batch: LatticeBatch, words: WordTable, weights: Weights, mbr: bool
) -> dict[str, str]:
    if mbr:
        spoken = [network.hypothesis for network in networks_of(batch, weights)]
    else:
        best = best_words(batch, weights)
        spoken = [best[row] for row in range(len(best))]
    return {key: " ".join(words.spell(ids)) for key, ids in zip(batch.ids, spoken, strict=True)}


def decode(
    source: PathLike,
    *,
    words: PathLike | WordTable | None = None,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    mbr: bool = False,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> dict[str, str]:
    """The best hypothesis of each lattice at `source`, by utterance id and in order.

    Give either `weights`, as `tune` finds them, or Kaldi's LMWT and WIP as `lm_weight` (10 by
    default) and `word_penalty` (0). `words` is the `words.txt`, if it does not lie by the lattices.
    `mbr` asks for the words with the fewest expected errors instead of the most probable path.
    """
    weights = choose_weights(weights, lm_weight, word_penalty)
    if weights.interpolate is not None:
        log.info(
            "these weights are for lattices from `rescore apply --lm-weight %g --interpolate %g%s`",
            weights.lm_weight,
            weights.interpolate,
            "" if weights.unk_cost is None else f" --unk-cost {weights.unk_cost:g}",
        )
    table = find_word_table(source, words)
    lattices = LatticeSource(source, table, jobs, allow_scp_pipes)
    parts = lattices.map(lambda batch: _hypotheses(batch, table, weights, mbr), "decoding")
    return {key: text for part in parts for key, text in part.items()}
