"""Choosing weights on a development set."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rescore.decoding import decode_batches
from rescore.formats.reading import input_files, read_lattices
from rescore.formats.symbols import WordTable, find_word_table
from rescore.formats.transcripts import TableSource, read_transcripts
from rescore.lattice.batch import ACOUSTIC, GRAPH, NEW_LM, OLD_LM, UNKNOWN_WORDS, LatticeBatch
from rescore.scoring.options import ScoringOptions
from rescore.scoring.scores import References, Score
from rescore.tuning.search import Axis, Point, Search
from rescore.tuning.surface import ErrorSurface
from rescore.tuning.weights import Weights
from rflm.runtime.files import PathLike, refuse_overwriting

log = logging.getLogger(__name__)

LM_WEIGHT = Axis("lm_weight", math.log(1.25), 0.001, 10_000, logarithmic=True)
WORD_PENALTY = Axis("word_penalty", 0.5, -1000, 1000)
INTERPOLATE = Axis("interpolate", 0.15, 0, 1)
UNK_COST = Axis("unk_cost", 2, 0, 100)
SCALE_STEP, LARGEST_SCALE = 0.2, 1000
KALDI_GRID = [(float(weight), penalty) for penalty in (0.0, 0.5, 1.0) for weight in range(7, 18)]
# Small enough to share a development set evenly among threads.
BATCH_ARCS = 40_000


@dataclass(frozen=True, eq=False)
class Tuning:
    """The chosen weights, with their result on the development set."""

    weights: Weights
    score: Score
    hypotheses: Mapping[str, str] = field(repr=False)
    surface: Sequence[tuple[Weights, int]] = field(repr=False)
    """Every setting tried, with its errors."""

    def to_dict(self) -> dict[str, Any]:
        return {"weights": self.weights.to_dict(), **self.score.to_dict()}


def tune_batches(
    batches: Sequence[LatticeBatch],
    words: WordTable,
    references: References,
    start: Weights,
    jobs: int | None = None,
    rivals: Sequence[Weights] = (),
) -> Tuning:
    """Tune jointly the LM weight, the word penalty and every cost column that can matter.

    The errors are never more than at `start`, at any of `rivals`, or at any point of Kaldi's grid
    with the other weights as in `start`. The lattices must have passed `check_lattices`.
    """
    axes = _axes(batches)
    names = [axis.name for axis in axes]

    def point_of(weights: Weights) -> Point:
        values = {"unk_cost": 0.0} | weights.values()
        return tuple(values.get(name, 1.0) for name in names)

    def weights_at(point: Sequence[float]) -> Weights:
        return start.with_values(dict(zip(names, point, strict=True)))

    surface = ErrorSurface(batches, words, references, jobs)
    search = Search(axes, lambda points: surface.errors(list(map(weights_at, points))))
    grid = [replace(start, lm_weight=lmwt, word_penalty=wip) for lmwt, wip in KALDI_GRID]
    weights = weights_at(search.minimise([point_of(seed) for seed in (start, *grid, *rivals)]))
    if weights.lm_weight in (LM_WEIGHT.lowest, LM_WEIGHT.highest):
        log.warning(
            "the best LM weight is at its limit, %g: the %s costs do not help on %s",
            weights.lm_weight,
            "graph" if weights.lm_weight < 1 else "acoustic",
            references.source,
        )
    hypotheses = decode_batches(batches, words, weights)
    score = references.score(read_transcripts(hypotheses), check=False)
    tried = [(weights_at(point), errors) for point, errors in search.errors.items()]
    return Tuning(weights, score, hypotheses, tried)


def _axes(batches: Sequence[LatticeBatch]) -> list[Axis]:
    """The graph cost is the unit. A column of zeros gets no axis."""
    live = [name for name in batches[0].costs if any(b.costs[name].any() for b in batches)]
    axes = [LM_WEIGHT, WORD_PENALTY]
    if OLD_LM in live and NEW_LM in live:
        axes.append(INTERPOLATE)
    if UNKNOWN_WORDS in live:
        axes.append(UNK_COST)
    others = [name for name in live if name not in (ACOUSTIC, GRAPH, OLD_LM, NEW_LM, UNKNOWN_WORDS)]
    return axes + [Axis(name, SCALE_STEP, -LARGEST_SCALE, LARGEST_SCALE) for name in others]


def check_lattices(
    batches: Iterable[LatticeBatch], words: WordTable, references: References, source: PathLike
) -> None:
    """Stop if the lattices do not go with the word table and the references; name odd ids."""
    references.require_words()
    references.score(read_transcripts(decode_batches(batches, words, Weights()), str(source)))


def tune(
    source: PathLike,
    ref: TableSource,
    out: PathLike | None = None,
    *,
    words: PathLike | WordTable | None = None,
    unit: str = "word",
    style: str = "kaldi",
    ignore_case: bool | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> Tuning:
    """Find the weights that give the lattices at `source` few errors against `ref`.

    They are saved at `out`, if that is given, for `decode` to apply to another set. Errors are
    counted as `score` counts them, and are never more than at the best point of Kaldi's grid.
    """
    table = find_word_table(source, words)
    if out is not None:
        ref_file = None if isinstance(ref, Mapping) else ref
        refuse_overwriting(out, [*input_files(source), table.file, ref_file])
    references = References(ref, ScoringOptions.parse(unit, style, ignore_case))
    batches = list(
        read_lattices(
            source, alignments=False, allow_scp_pipes=allow_scp_pipes, batch_arcs=BATCH_ARCS
        )
    )
    check_lattices(batches, table, references, source)
    tuning = tune_batches(batches, table, references, Weights(), jobs)
    if out is not None:
        tuning.weights.save(out)
    return tuning
