"""Arguments that several commands share, and their way of printing."""

import json
from collections.abc import Iterable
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
WeightsOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="Weights that `rescore tune` wrote.")
]
LmWeightOption = Annotated[
    float | None, typer.Option(metavar="W", help="Kaldi's LMWT.  [default: 10]")
]
WordPenaltyOption = Annotated[
    float | None, typer.Option(metavar="P", help="Kaldi's WIP.  [default: 0]")
]
MbrOption = Annotated[
    bool,
    typer.Option("--mbr", help="Minimise the expected word errors, as lattice-mbr-decode does."),
]
JobsOption = Annotated[int | None, typer.Option(metavar="N", help="Threads.  [default: all cores]")]
ScpPipesOption = Annotated[
    bool, typer.Option("--allow-scp-pipes", help="Run the commands that an scp file holds.")
]


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2))


def print_lines(lines: Iterable[str]) -> None:
    """Print in UTF-8 whatever the locale, as the lines come."""
    from rflm.runtime.files import write_bytes

    with write_bytes("-") as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def print_json_lines(records: Iterable[dict[str, Any]]) -> None:
    print_lines(map(json.JSONEncoder(ensure_ascii=False).encode, records))
