"""The fewest errors that any rescoring of some lattices could reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rescore.formats.symbols import WordTable, find_word_table
from rescore.formats.transcripts import TableSource, canonical, read_transcripts
from rescore.lattice.batch import LatticeBatch
from rescore.lattice.oracle import oracle_words
from rescore.scoring.options import ScoringOptions
from rescore.scoring.scores import References, Score
from rescore.tools.source import LatticeSource
from rflm.runtime.files import PathLike


@dataclass(frozen=True, eq=False)
class Oracle:
    """The paths closest to the references, and their errors."""

    score: Score
    hypotheses: Mapping[str, str] = field(repr=False)


def oracle(
    source: PathLike,
    ref: TableSource,
    *,
    words: PathLike | WordTable | None = None,
    ignore_case: bool | None = None,
    jobs: int | None = None,
    allow_scp_pipes: bool = False,
) -> Oracle:
    """Find the path of each lattice at `source` with the fewest word errors against `ref`.

    Utterances on one side only, and letter case, are treated as `score` treats them.
    """
    table = find_word_table(source, words)
    references = References(ref, ScoringOptions(ignore_case=ignore_case))
    unit_of_word = references.table.spell(table.words).values
    row_of = {key: row for row, key in enumerate(references.ids)}

    def closest(batch: LatticeBatch) -> dict[str, str]:
        rows = np.array([row_of.get(canonical(key), -1) for key in batch.ids])
        paths = oracle_words(batch, references.units.take(rows), unit_of_word)
        return {key: " ".join(table.spell(paths[row])) for row, key in enumerate(batch.ids)}

    parts = LatticeSource(source, table, jobs, allow_scp_pipes).map(closest, "aligning")
    hypotheses = {key: text for part in parts for key, text in part.items()}
    return Oracle(references.score(read_transcripts(hypotheses, str(source))), hypotheses)
