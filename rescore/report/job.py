"""A job's results as text, as JSON and as rows of a table."""

from collections.abc import Iterator
from typing import Any

from rescore.job.results import Results
from rescore.job.systems import FIRST_PASS
from rescore.report.scores import format_interval, format_rate, format_table, format_tests
from rescore.scoring.scores import Score

VERSION = 1


def format_report(results: Results) -> str:
    """The error rates, the weights, and then each comparison."""
    comparisons = (
        f"A = {pair.names[0]}, B = {pair.names[1]}\n{format_tests(pair)}"
        for pair in results.comparisons
    )
    sections = [_preamble(results), _rates(results), _weights(results), *comparisons]
    return "\n\n".join(sections) + "\n"


def _preamble(results: Results) -> str:
    first = results.systems[FIRST_PASS]
    options = first.test.options
    return "\n".join(
        [
            f"Tuned on:  {_describe(results.inputs['dev'], first.dev.score)}",
            f"Tested on: {_describe(results.inputs['test'], first.test)}",
            f"Scoring:   {options.style} style"
            + (", ignoring case" if options.ignore_case else ""),
            *(f"Note: {note}" for note in results.notes),
        ]
    )


def _describe(source: object, score: Score) -> str:
    return (
        f"{source} ({score.counts.utterances} utterances, "
        f"{score.ref_length} {score.options.unit.plural})"
    )


def _rates(results: Results) -> str:
    metric = results.systems[FIRST_PASS].test.options.unit.metric
    rows = [["system", f"dev {metric}", f"test {metric}", "95% interval", "ins", "del", "sub"]]
    for name, system in results.systems.items():
        test = system.test.counts
        rates = map(format_rate, (system.dev.score.error_rate, test.error_rate))
        edits = map(str, (test.insertions, test.deletions, test.substitutions))
        rows.append([name, *rates, format_interval(results.interval(name)), *edits])
    return format_table(rows)


def _weights(results: Results) -> str:
    weights = {name: system.dev.weights.values() for name, system in results.systems.items()}
    keys = list(dict.fromkeys(key for values in weights.values() for key in values))
    rows = [
        [name, *(f"{values[key]:g}" if key in values else "-" for key in keys)]
        for name, values in weights.items()
    ]
    return format_table([["system", *keys], *rows])


def report_dict(results: Results) -> dict[str, Any]:
    """Everything in the text report, and the ids that it has no room for."""
    return {
        "version": VERSION,
        "inputs": dict(results.inputs),
        "notes": list(results.notes),
        "baseline": results.baseline,
        "systems": {
            name: {
                "weights": system.dev.weights.to_dict(),
                "dev": system.dev.score.to_dict(),
                "test": system.test.to_dict() | {"interval": results.interval(name)},
            }
            for name, system in results.systems.items()
        },
        "comparisons": [
            pair.to_dict() | {"a": pair.names[0], "b": pair.names[1]}
            for pair in results.comparisons
        ],
    }


def format_rows(results: Results) -> str:
    """The `results.tsv` of a recipe: a header, and then a figure a line."""
    return "system\tset\tmetric\tvalue\n" + "".join(
        f"{name}\t{part}\t{metric}\t{value}\n"
        for name in results.systems
        for part, metric, value in _figures(results, name)
    )


def _figures(results: Results, name: str) -> Iterator[tuple[str, str, str]]:
    system = results.systems[name]
    metric = system.test.options.unit.metric.lower()
    for weight, value in system.dev.weights.values().items():
        yield "dev", weight, f"{value:g}"
    for part, score in (("dev", system.dev.score), ("test", system.test)):
        yield part, metric, format_rate(score.error_rate)
        yield part, "errors", str(score.errors)
    for pair in results.comparisons:
        if pair.names[1] == name:
            yield "test", f"p_vs_{pair.names[0]}", f"{pair.mapsswe.p:.3g}"
