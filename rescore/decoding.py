"""From lattices to hypotheses."""

import logging
from collections.abc import Iterable

from rescore.formats.reading import read_lattices
from rescore.formats.symbols import WordTable, find_word_table
from rescore.lattice.batch import LatticeBatch
from rescore.lattice.best_path import best_paths
from rescore.sequences import Sequences
from rescore.tuning.weights import Weights, choose_weights
from rflm.runtime.files import PathLike

log = logging.getLogger(__name__)


def decode_batches(
    batches: Iterable[LatticeBatch], words: WordTable, weights: Weights
) -> dict[str, str]:
    """The words of each lattice's best path; none for a lattice without a path."""
    hypotheses = {}
    for batch in batches:
        words.check(batch)
        paths = best_paths(batch, weights.of_columns(batch.costs), weights.word_penalty)
        spoken = Sequences(*paths.words())
        for row, key in enumerate(batch.ids):
            hypotheses[key] = " ".join(words.spell(spoken[row]))
    return hypotheses


def decode(
    source: PathLike,
    *,
    words: PathLike | WordTable | None = None,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    allow_scp_pipes: bool = False,
) -> dict[str, str]:
    """The best hypothesis of each lattice at `source`, by utterance id and in order.

    Give either `weights`, as `tune` finds them, or Kaldi's LMWT and WIP as `lm_weight` (10 by
    default) and `word_penalty` (0). `words` is the `words.txt`, if it does not lie by the lattices.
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
    batches = read_lattices(source, alignments=False, allow_scp_pipes=allow_scp_pipes)
    return decode_batches(batches, table, weights)
