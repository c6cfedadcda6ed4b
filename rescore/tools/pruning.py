"""Making stored lattices smaller."""

from rescore.formats.provenance import read_provenance
from rescore.formats.writing import LatticeWriter, Piece
from rescore.lattice import pruning
from rescore.lattice.batch import LatticeBatch
from rescore.tools.source import LatticeSource
from rescore.tuning.weights import Weights, choose_weights
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike


def prune(
    source: PathLike,
    out: PathLike,
    *,
    beam: float,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> int:
    """Write only the arcs on paths within `beam` of the best, and return the number of lattices.

    The weights are those of `decode`. They choose the arcs, whose costs are written unchanged.
    """
    if not beam >= 0:
        raise InputError(f"--beam is {beam:g}: give 0 or more")
    chosen = choose_weights(weights, lm_weight, word_penalty)
    protect = [] if weights is None or isinstance(weights, Weights) else [weights]
    writer = LatticeWriter(out, source, protect=protect)

    def encode(batch: LatticeBatch) -> list[Piece]:
        return writer.encode(pruning.prune(batch, chosen.of_arcs(batch), beam))

    lattices = LatticeSource(source, None, jobs, allow_scp_pipes)
    return writer.write(lattices.map(encode, "pruning", alignments=True), read_provenance(source))
