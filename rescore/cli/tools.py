"""The lattice tools."""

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
    WeightsOption,
    WordPenaltyOption,
    WordsOption,
    print_json,
    print_json_lines,
    print_lines,
)
from rescore.cli.tuning import Lattices


def oracle(
    source: Lattices,
    ref: Annotated[str, typer.Option(metavar="TEXT", help="The references, as Kaldi text.")],
    words: WordsOption = None,
    ignore_case: CaseOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
    json: JsonOption = False,
) -> None:
    """Count the word errors of the paths that are closest to the references."""
    from rescore.report.scores import format_score

    result = rescore.oracle(
        source,
        ref,
        words=words,
        ignore_case=ignore_case,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    if json:
        print_json(result.score.to_dict())
    else:
        print(format_score(result.score))


def nbest(
    source: Lattices,
    n: Annotated[int, typer.Option("--n", "-n", metavar="N", help="The longest list.")] = 10,
    words: WordsOption = None,
    weights: WeightsOption = None,
    lm_weight: LmWeightOption = None,
    word_penalty: WordPenaltyOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Print each lattice's best distinct word sequences, as JSON Lines."""
    hypotheses = rescore.nbest(
        source,
        n,
        words=words,
        weights=weights,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    print_json_lines(hypothesis._asdict() for hypothesis in hypotheses)


def prune(
    source: Lattices,
    out: Annotated[
        str,
        typer.Argument(metavar="OUT", help="A wspecifier, or a path that takes the form of IN."),
    ],
    beam: Annotated[
        float, typer.Option(metavar="B", help="Keep the paths within this of the best.")
    ],
    weights: WeightsOption = None,
    lm_weight: LmWeightOption = None,
    word_penalty: WordPenaltyOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Drop the arcs that lie on no good path."""
    rescore.prune(
        source,
        out,
        beam=beam,
        weights=weights,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )


def stats(
    source: Lattices,
    per_utterance: Annotated[
        bool, typer.Option("--per-utterance", help="Print a line of JSON for each lattice.")
    ] = False,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
    json: JsonOption = False,
) -> None:
    """Count states, arcs and frames, and give the lattices' depth."""
    from rescore.report.scores import format_rate, format_table

    result = rescore.stats(source, jobs=jobs, allow_scp_pipes=allow_scp_pipes)
    if per_utterance:
        print_json_lines({"id": key, **size.to_dict()} for key, size in result.by_utterance.items())
    elif json:
        print_json(result.total.to_dict())
    else:
        counts = [(name, str(count)) for name, count in result.total._asdict().items()]
        print(format_table([*counts, ("depth", format_rate(result.total.depth))]))


def posteriors(
    source: Lattices,
    words: WordsOption = None,
    weights: WeightsOption = None,
    lm_weight: LmWeightOption = None,
    word_penalty: WordPenaltyOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Print each lattice's confusion network, with word posteriors, as JSON Lines."""
    networks = rescore.posteriors(
        source,
        words=words,
        weights=weights,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    print_json_lines(network._asdict() for network in networks)


def ctm(
    source: Lattices,
    frame_shift: Annotated[
        float, typer.Option(metavar="SECONDS", help="Usually 0.01, or 0.03 for a chain model.")
    ],
    mbr: MbrOption = False,
    words: WordsOption = None,
    weights: WeightsOption = None,
    lm_weight: LmWeightOption = None,
    word_penalty: WordPenaltyOption = None,
    jobs: JobsOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Print the best hypotheses as CTM, with a confidence for each word."""
    timed = rescore.ctm(
        source,
        frame_shift=frame_shift,
        mbr=mbr,
        words=words,
        weights=weights,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        jobs=jobs,
        allow_scp_pipes=allow_scp_pipes,
    )
    print_lines("{} 1 {:.3f} {:.3f} {} {:.4f}".format(*word) for word in timed)


def draw(
    source: Lattices,
    utterance: Annotated[str, typer.Argument(metavar="ID", help="The utterance to draw.")],
    max_arcs: Annotated[int, typer.Option(metavar="N", help="Prune to this many arcs.")] = 100,
    words: WordsOption = None,
    weights: WeightsOption = None,
    lm_weight: LmWeightOption = None,
    word_penalty: WordPenaltyOption = None,
    allow_scp_pipes: ScpPipesOption = False,
) -> None:
    """Print one lattice as a Graphviz drawing."""
    drawing = rescore.draw(
        source,
        utterance,
        max_arcs=max_arcs,
        words=words,
        weights=weights,
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        allow_scp_pipes=allow_scp_pipes,
    )
    print_lines([drawing])
