"""Arguments that several commands share, and their way of printing."""

import json
from typing import Annotated, Any

import typer

from rescore.scoring.options import Style, Unit

UnitOption = Annotated[
    Unit, typer.Option(help="Count words, characters, or CJK characters and other words.")
]
StyleOption = Annotated[Style, typer.Option(help="Align as compute-wer does, or as sclite does.")]
CaseOption = Annotated[
    bool | None,
    typer.Option(
        "--ignore-case/--match-case",
        help="By default case matters, and sides that are mostly in different case are refused.",
        show_default=False,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SpeakersOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Test and resample speakers instead of utterances."),
]
WordsOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The words.txt, if it does not lie by the lattices."),
]
JobsOption = Annotated[int | None, typer.Option(metavar="N", help="Threads.  [default: all cores]")]
ScpPipesOption = Annotated[
    bool, typer.Option("--allow-scp-pipes", help="Run the commands that an scp file holds.")
]


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2))
