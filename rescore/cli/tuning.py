"""`rescore tune` and `rescore decode`."""

from typing import Annotated

import typer

import rescore
from rescore.cli.options import (
    CaseOption,
    JobsOption,
    JsonOption,
    LmWeightOption,
    MbrOption,
    ScpPipesOption,
    StyleOption,
    UnitOption,
    WeightsOption,
    WordPenaltyOption,
    WordsOption,
    print_json,
)
from rescore.scoring.options import Style, Unit

Lattices = Annotated[
    str, typer.Argument(metavar="IN", help="A Kaldi decode directory, archive or rspecifier.")
]


def tune(
    source: Lattices,
    ref: Annotated[str, typer.Option(metavar="TEXT", help="The references, as Kaldi text.")],
    out: Annotated[str, typer.Option(metavar="WEIGHTS", help="The JSON file to write.")],
    words: WordsOption = None,
    unit: UnitOption = Unit.WORD,
    style: StyleOption = Style.KALDI,
    ignore_case: CaseOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
    json: JsonOption = False,
) -> None:
    """Find the LM weight and word penalty on a development set."""
    from rescore.report.scores import format_errors

    result = rescore.tune(
        source,
        ref,
        out,
        words=words,
        unit=unit,
        style=style,
        ignore_case=ignore_case,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    if out == "-":
        return
    if json:
        print_json(result.to_dict())
    else:
        print(f"{format_errors(result.score)} at {result.weights}")


def decode(
    source: Lattices,
    words: WordsOption = None,
    weights: WeightsOption = None,
    lm_weight: LmWeightOption = None,
    word_penalty: WordPenaltyOption = None,
    mbr: MbrOption = False,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Print each lattice's best hypothesis, as Kaldi text."""
    from rescore.formats.transcripts import write_transcripts

    hypotheses = rescore.decode(
        source,
        words=words,
        weights=weights,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        mbr=mbr,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    write_transcripts("-", hypotheses)
