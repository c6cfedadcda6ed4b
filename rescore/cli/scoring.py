"""`rescore score` and `rescore compare`."""

from typing import Annotated

import typer

import rescore
from rescore.cli.options import (
    CaseOption,
    JsonOption,
    SpeakersOption,
    StyleOption,
    UnitOption,
    print_json,
)
from rescore.scoring.options import Style, Unit

Reference = Annotated[
    str, typer.Argument(metavar="REF", help="References: a line each, an id and then words.")
]


def score(
    ref: Reference,
    hyp: Annotated[str, typer.Argument(metavar="HYP", help="Hypotheses, likewise; - is stdin.")],
    unit: UnitOption = Unit.WORD,
    style: StyleOption = Style.KALDI,
    ignore_case: CaseOption = None,
    json: JsonOption = False,
) -> None:
    """Count the errors of hypotheses against references."""
    from rescore.report.scores import format_score

    result = rescore.score(ref, hyp, unit=unit, style=style, ignore_case=ignore_case)
    if json:
        print_json(result.to_dict())
    else:
        print(format_score(result))


def compare(
    ref: Reference,
    hyp_a: Annotated[str, typer.Argument(metavar="HYP_A", help="One system's hypotheses.")],
    hyp_b: Annotated[str, typer.Argument(metavar="HYP_B", help="The other's.")],
    utt2spk: SpeakersOption = None,
    unit: UnitOption = Unit.WORD,
    style: StyleOption = Style.KALDI,
    ignore_case: CaseOption = None,
    json: JsonOption = False,
) -> None:
    """Test whether two systems' error rates really differ."""
    from rescore.report.scores import format_comparison

    result = rescore.compare(
        ref, hyp_a, hyp_b, utt2spk=utt2spk, unit=unit, style=style, ignore_case=ignore_case
    )
    if json:
        print_json(result.to_dict())
    else:
        print(format_comparison(result))
