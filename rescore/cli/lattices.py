"""`rescore apply` and `rescore convert`."""

from typing import Annotated

import typer

import rescore
from rescore.cli.options import JobsOption, ScpPipesOption, WordsOption
from rescore.rescoring.options import (
    BEAM,
    LM_WEIGHT,
    MAX_ARCS,
    MAX_EXACT_ARCS,
    MAX_HISTORIES,
    Case,
    Format,
    Route,
)

_In = Annotated[
    str, typer.Argument(metavar="IN", help="A Kaldi decode directory, rspecifier or archive.")
]
_Out = Annotated[
    str, typer.Argument(metavar="OUT", help="A wspecifier, or a path that takes the form of IN.")
]
RouteOption = Annotated[
    Route | None,
    typer.Option(
        help="cheapest after a decoder, backoff after an earlier rescoring."
        "  [default: cheapest; backoff for a G.carpa]"
    ),
]
OldScaleOption = Annotated[
    float, typer.Option(metavar="S", help="The old LM's factor in the graph costs; 0 for none.")
]
LetterCaseOption = Annotated[
    Case | None, typer.Option(help="The case of the LM, if the lattices have another.")
]


def apply(
    source: _In,
    out: _Out,
    lm: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The new LM: one of ours, ARPA or G.carpa.")
    ] = None,
    old_lm: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The LM to take out, as ARPA, G.fst or G.carpa."),
    ] = None,
    words: WordsOption = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Keep every path, with its exact cost.")
    ] = False,
    lm_weight: Annotated[
        float, typer.Option(metavar="W", help="The LM weight to prune at.")
    ] = LM_WEIGHT,
    beam: Annotated[
        float, typer.Option(metavar="B", help="Keep the paths within this of the best.")
    ] = BEAM,
    max_arcs: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="A larger lattice gets a tighter beam; with --exact, a larger result is refused."
            f"  [default: {MAX_ARCS}; {MAX_EXACT_ARCS} with --exact]",
        ),
    ] = None,
    max_histories: Annotated[
        int, typer.Option(metavar="N", help="The most histories kept apart at one state.")
    ] = MAX_HISTORIES,
    interpolate: Annotated[
        float, typer.Option(metavar="X", help="The new LM's share against the old.")
    ] = 1.0,
    old_lm_route: RouteOption = None,
    old_lm_scale: OldScaleOption = 1.0,
    check_old_lm: Annotated[
        bool, typer.Option(help="Stop if the lattices seem to hold the new LM already.")
    ] = True,
    unk_cost: Annotated[
        float | None,
        typer.Option(
            metavar="C",
            help="Added for a word that the new LM lacks.  [default: the log of their number]",
        ),
    ] = None,
    case: LetterCaseOption = None,
    cache: Annotated[
        bool, typer.Option("--cache", help="Let a forest draw on the speaker's other hypotheses.")
    ] = False,
    utt2spk: Annotated[
        str | None, typer.Option(metavar="FILE", help="Speakers or recordings, for --cache.")
    ] = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Replace the language model of lattices."""
    rescore.apply(
        source,
        out,
        lm=lm,
        old_lm=old_lm,
        words=words,
        exact=exact,
        lm_weight=lm_weight,
        beam=beam,
        max_arcs=max_arcs,
        max_histories=max_histories,
        interpolate=interpolate,
        old_lm_route=old_lm_route,
        old_lm_scale=old_lm_scale,
        check_old_lm=check_old_lm,
        unk_cost=unk_cost,
        case=case,
        cache=cache,
        utt2spk=utt2spk,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )


def convert(
    source: _In,
    out: _Out,
    to: Annotated[Format, typer.Option(help="The format to write.")],
    words: Annotated[
        str | None, typer.Option(metavar="FILE", help="A words.txt to check the word ids against.")
    ] = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Write lattices in another format."""
    rescore.convert(source, out, to=to, words=words, jobs=jobs, allow_scp_pipes=allow_scp_pipes)
