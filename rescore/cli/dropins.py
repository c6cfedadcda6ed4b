"""`rescore score-grid`, and the command lines of the scripts for a Kaldi recipe's `local/`."""

import os
import subprocess
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import rescore
from rescore.cli.options import CaseOption, UnitOption
from rescore.scoring.options import Unit
from rflm.runtime.errors import InputError

scripts = typer.Typer(rich_markup_mode=None)
# Kaldi's scripts take --min_lmwt for --min-lmwt.
_KALDI_SPELLING = {"token_normalize_func": lambda name: name.replace("_", "-")}


class Switch(StrEnum):
    TRUE = "true"
    FALSE = "false"


def _read_config(context: typer.Context, file: Path | None) -> None:
    """Take the options' defaults from the variables that a shell file sets."""
    if file is None:
        return
    from rflm.runtime.files import open_text

    names = [option.name for option in context.command.params if option.name]
    script = 'unset "$@"; eval "$0" >&2 || exit; for name; do printf "%s\\0" "${!name-}"; done'
    with open_text(file) as stream:
        command = ["bash", "-c", script, stream.read(), *names]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    values = os.fsdecode(done.stdout).split("\0")[:-1]
    if len(values) != len(names):
        raise InputError(f"{file}: failed as a shell script: write lines such as min_lmwt=5")
    pairs = zip(names, values, strict=True)
    context.default_map = {name: value for name, value in pairs if value}


_Data = Annotated[Path, typer.Argument(metavar="DATA", help="Holds text and utt2spk.")]
_Lang = Annotated[Path, typer.Argument(metavar="LANG", help="Holds words.txt.")]
_Decode = Annotated[Path, typer.Argument(metavar="DECODE", help="A Kaldi decode directory.")]
_Lowest = Annotated[int, typer.Option(metavar="N", help="The lowest LM weight.")]
_Highest = Annotated[int, typer.Option(metavar="N", help="The highest LM weight.")]
_Penalties = Annotated[str, typer.Option(metavar="P,P", help="The word penalties.")]
_Stage = Annotated[int, typer.Option(metavar="N", help="Above 0, reuse earlier hypotheses.")]
_Cmd = Annotated[str | None, typer.Option(help="Kaldi's job launcher.  [default: run.pl, if any]")]
_Config = Annotated[
    Path | None,
    typer.Option(callback=_read_config, is_eager=True, help="A shell file that sets options."),
]
_Ignored = Annotated[str | None, typer.Option(help="Accepted, and has no effect.")]


def score_grid(
    data: _Data,
    lang: _Lang,
    decode: _Decode,
    min_lmwt: _Lowest = 7,
    max_lmwt: _Highest = 17,
    word_ins_penalty: _Penalties = "0.0,0.5,1.0",
    unit: UnitOption = Unit.WORD,
    ignore_case: CaseOption = None,
    stats: Annotated[bool, typer.Option(help="Write the best setting's details.")] = True,
    stage: _Stage = 0,
) -> None:
    """Score a decode directory on a grid of weights, writing Kaldi's files."""
    best = rescore.score_grid(
        data,
        lang,
        decode,
        min_lmwt=min_lmwt,
        max_lmwt=max_lmwt,
        word_ins_penalty=word_ins_penalty,
        unit=unit,
        ignore_case=ignore_case,
        stats=stats,
        stage=stage,
    )
    print(best)


@scripts.command(context_settings=_KALDI_SPELLING)
def score(
    data: _Data,
    lang: _Lang,
    decode: _Decode,
    min_lmwt: _Lowest = 7,
    max_lmwt: _Highest = 17,
    word_ins_penalty: _Penalties = "0.0,0.5,1.0",
    unit: UnitOption = Unit.WORD,
    ignore_case: Annotated[Switch | None, typer.Option(help="Whether to ignore case.")] = None,
    stats: Annotated[Switch, typer.Option(help="Write the best setting's details.")] = Switch.TRUE,
    stage: _Stage = 0,
    decode_mbr: Annotated[Switch, typer.Option(help="Only false is supported.")] = Switch.FALSE,
    cmd: _Cmd = None,
    config: _Config = None,
    beam: _Ignored = None,
    iteration: Annotated[str | None, typer.Option("--iter", help="Likewise.")] = None,
) -> None:
    """Score a decode directory, in place of Kaldi's score_kaldi.sh or score_kaldi_cer.sh."""
    from rescore.dropins.jobs import find_launcher, run_jobs

    if decode_mbr is Switch.TRUE:
        raise InputError(
            "--decode-mbr true is not supported: leave it out to score best paths, "
            "or use Kaldi's steps/score_kaldi.sh"
        )
    decode.stat()
    arguments = [
        *("score-grid", str(data), str(lang), str(decode), f"--unit={unit}", f"--stage={stage}"),
        *(f"--min-lmwt={min_lmwt}", f"--max-lmwt={max_lmwt}"),
        f"--word-ins-penalty={word_ins_penalty}",
        "--stats" if stats is Switch.TRUE else "--no-stats",
    ]
    if ignore_case is not None:
        arguments.append("--ignore-case" if ignore_case is Switch.TRUE else "--match-case")
    metric, scoring = "wer" if unit is Unit.WORD else "cer", decode / "scoring_kaldi"
    log = scoring / "log" / f"score_{metric}.log"
    try:
        warnings = run_jobs(find_launcher(cmd), log, arguments)
    except InputError as error:
        ours, kaldis = "--ignore-case, or --match-case", "--ignore-case true, or false"
        raise InputError(str(error).replace(ours, kaldis)) from None
    for line in warnings:
        typer.echo(f"rescore: {line}", err=True)
    print((scoring / f"best_{metric}").read_text(), end="")


@scripts.command(context_settings=_KALDI_SPELLING)
def lmrescore(
    old_lang: Annotated[Path, typer.Argument(help="Holds G.fst and words.txt.")],
    new_lm: Annotated[Path, typer.Argument(help="A model, ARPA, or a lang with G.carpa.")],
    data: _Data,
    in_decode: Annotated[Path, typer.Argument(help="The first pass's decode directory.")],
    out_decode: Annotated[Path, typer.Argument(help="The decode directory to write.")],
    exact: Annotated[
        Switch | None, typer.Option(help="Keep every path.  [default: true for a lang directory]")
    ] = None,
    apply_opts: Annotated[str, typer.Option(help="More options for rescore apply.")] = "",
    skip_scoring: Annotated[Switch, typer.Option(help="Only rescore.")] = Switch.FALSE,
    scoring_opts: Annotated[str, typer.Option(help="Options for local/score.sh.")] = "",
    cmd: _Cmd = None,
    config: _Config = None,
    stage: Annotated[int, typer.Option(metavar="N", help="Above 1, only score.")] = 1,
) -> None:
    """Rescore a decode directory, in place of Kaldi's lmrescore_const_arpa.sh."""
    from rescore.dropins.jobs import find_launcher, split_options
    from rescore.dropins.lmrescore import apply_in_jobs, find_new_lm

    launcher = find_launcher(cmd)
    scorer = ["local/score.sh", *split_options(scoring_opts, "--scoring-opts")]
    if skip_scoring is Switch.FALSE and not os.access(scorer[0], os.X_OK):
        raise InputError(
            "local/score.sh is missing or not executable: link it to score_kaldi.sh, "
            "or pass --skip-scoring true"
        )
    model, lang = find_new_lm(old_lang, new_lm)
    options = [f"--lm={model}", f"--old-lm={old_lang / 'G.fst'}", f"--words={lang / 'words.txt'}"]
    if exact is Switch.TRUE or (exact is None and model != new_lm):
        options.append("--exact")
    else:
        options.append("--beam=8")  # Scoring goes on to weights far from the one pruned at.
    # A launcher reserves one core for a job.
    options += ["--jobs=1"] if launcher else []
    options += split_options(apply_opts, "--apply-opts")
    if stage <= 1:
        apply_in_jobs(in_decode, out_decode, options, launcher)
    if skip_scoring is Switch.FALSE:
        scorer += ["--cmd", cmd] if cmd else []
        line = ["bash", "-c", '"$0" "$@"', *scorer, str(data), str(lang), str(out_decode)]
        raise typer.Exit(subprocess.run(line, check=False).returncode)
