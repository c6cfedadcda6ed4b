"""Scores and comparisons as text."""

from collections.abc import Sequence

from rescore.scoring.bootstrap import Interval
from rescore.scoring.comparison import Comparison, format_p
from rescore.scoring.scores import Score
from rescore.scoring.significance import SignTest


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, and the others, being numbers, to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    )


def format_rate(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.2f}"


def format_interval(interval: Interval | None) -> str:
    return "n/a" if interval is None else f"[{interval[0]:.2f}, {interval[1]:.2f}]"


def format_errors(score: Score) -> str:
    """The first line of a Kaldi `wer_*` file."""
    counts = score.counts
    return (
        f"%{score.options.unit.metric} {format_rate(counts.error_rate)} "
        f"[ {counts.errors} / {counts.ref_length}, {counts.insertions} ins, "
        f"{counts.deletions} del, {counts.substitutions} sub ]"
    )


def format_score(score: Score) -> str:
    """The three lines that Kaldi's `compute-wer` prints, and a fourth if case was ignored."""
    wrong, total = score.counts.wrong_utterances, score.counts.utterances
    return (
        f"{format_errors(score)}\n"
        f"%SER {100 * wrong / total:.2f} [ {wrong} / {total} ]\n"
        f"Scored {total} sentences, {len(score.missing)} not present in hyp."
    ) + ("\nLetter case was ignored." if score.options.ignore_case else "")


def format_tests(comparison: Comparison) -> str:
    """The tests of a difference between A and B, a line each, and then the verdict."""
    bootstrap, pairs = comparison.bootstrap, comparison.mapsswe
    return (
        f"A - B          {comparison.difference:+.2f} points, 95% interval "
        f"{format_interval(bootstrap.difference)}, resampling {bootstrap.blocks} "
        f"{bootstrap.resampled}\n"
        f"matched pairs  {format_p(pairs.p)}, Z = {pairs.z:.3f}, {pairs.segments} segments\n"
        f"sign           {_format_wins(comparison.sign, 'better')}\n"
        f"McNemar        {_format_wins(comparison.mcnemar, 'alone right')}\n"
        f"{comparison.verdict}"
    )


def _format_wins(test: SignTest, winning: str) -> str:
    return (
        f"{format_p(test.p)}, A {winning} on {test.a_better} {test.over}, B on {test.b_better}, "
        f"{test.ties} tied"
    )


def format_comparison(comparison: Comparison) -> str:
    """Both systems' errors with their intervals, and then the tests."""
    a, b, bootstrap = comparison.a, comparison.b, comparison.bootstrap
    return (
        f"A: {comparison.names[0]}\n"
        f"   {format_errors(a)}, 95% interval {format_interval(bootstrap.a)}\n"
        f"B: {comparison.names[1]}\n"
        f"   {format_errors(b)}, 95% interval {format_interval(bootstrap.b)}\n"
        + ("Letter case was ignored.\n" if a.options.ignore_case else "")
        + format_tests(comparison)
    )
