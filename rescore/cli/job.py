"""`rescore run`."""

from typing import Annotated

import typer

import rescore
from rescore.cli.lattices import LetterCaseOption, OldScaleOption, RouteOption
from rescore.cli.options import (
    CaseOption,
    JobsOption,
    JsonOption,
    ScpPipesOption,
    SpeakersOption,
    StyleOption,
    UnitOption,
    WordsOption,
    print_json,
)
from rescore.rescoring.options import BEAM
from rescore.scoring.options import Style, Unit
from rflm.runtime.errors import InputError


def run(
    dev: Annotated[str, typer.Option(metavar="IN", help="The lattices to tune on.")],
    dev_ref: Annotated[str, typer.Option(metavar="TEXT", help="Their references.")],
    test: Annotated[str, typer.Option(metavar="IN", help="The lattices to report on.")],
    test_ref: Annotated[str, typer.Option(metavar="TEXT", help="Their references.")],
    lm: Annotated[
        list[str], typer.Option(metavar="NAME=MODEL", help="A system to try; give one or more.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="For reports, hypotheses and weights.")],
    further_lms: Annotated[
        list[str] | None, typer.Argument(hidden=True, metavar="NAME=MODEL")
    ] = None,
    old_lm: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The first pass's LM, as ARPA, G.fst or G.carpa."),
    ] = None,
    words: WordsOption = None,
    utt2spk: SpeakersOption = None,
    cache: Annotated[
        bool, typer.Option("--cache", help="Also try forests with the speaker's other hypotheses.")
    ] = False,
    dev_utt2spk: Annotated[
        str | None, typer.Option(metavar="FILE", help="The speakers of dev, for --cache.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Rescore without pruning.")] = False,
    beam: Annotated[float, typer.Option(metavar="B", help="The beam of pruning.")] = BEAM,
    old_lm_route: RouteOption = None,
    old_lm_scale: OldScaleOption = 1.0,
    check_old_lm: Annotated[
        bool, typer.Option(help="Stop if the lattices seem to hold a new LM already.")
    ] = True,
    case: LetterCaseOption = None,
    unit: UnitOption = Unit.WORD,
    style: StyleOption = Style.KALDI,
    ignore_case: CaseOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
    json: JsonOption = False,
) -> None:
    """The whole job: rescore, tune on dev, apply to test, compare."""
    models = _named_models([*lm, *(further_lms or ())])
    from rescore.report.job import format_report, report_dict

    results = rescore.run(
        dev=dev,
        dev_ref=dev_ref,
        test=test,
        test_ref=test_ref,
        lm=models,
        out=out,
        old_lm=old_lm,
        words=words,
        utt2spk=utt2spk,
        cache=cache,
        dev_utt2spk=dev_utt2spk,
        exact=exact,
        beam=beam,
        old_lm_route=old_lm_route,
        old_lm_scale=old_lm_scale,
        check_old_lm=check_old_lm,
        case=case,
        unit=unit,
        style=style,
        ignore_case=ignore_case,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    if json:
        print_json(report_dict(results))
    else:
        print(format_report(results), end="")


def _named_models(arguments: list[str]) -> dict[str, str]:
    models: dict[str, str] = {}
    for argument in arguments:
        name, _, model = argument.partition("=")
        if not model:
            raise InputError(f"--lm {argument!r}: give a name and a model, as in forest=exp/forest")
        if name in models:
            raise InputError(f"--lm: two models are named {name!r}: give each a name of its own")
        models[name] = model
    return models
