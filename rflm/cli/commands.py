"""The commands of `rflm`. Each wraps a public function, which is imported only when it runs."""

import json
import sys
from typing import Annotated, Any

from typer import Argument, Option

import rflm
from rflm.runtime.program import new_program

program = new_program("Train language models, and score text with them.")

Model = Annotated[str, Argument(metavar="MODEL", help="A model from `rflm train`, or ARPA.")]
Text = Annotated[str, Argument(metavar="TEXT", help="A sentence a line; - is standard input.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads.  [default: one a core]")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@program.command()
def train(
    text: Text,
    model: Annotated[str, Argument(metavar="MODEL", help="The file to write.")],
    kind: Annotated[str, Option("--kind", metavar="KIND", help="kn: modified Kneser-Ney.")] = "kn",
    order: Annotated[
        int | None, Option(metavar="N", help="Words in an n-gram.  [default: 4]")
    ] = None,
    heldout: Annotated[
        str | None, Option(metavar="TEXT", help="Text to prune and fit a forest on.")
    ] = None,
    fold_heldout: Annotated[
        bool, Option("--fold-heldout", help="Count the held-out text too, at the end.")
    ] = False,
    vocab: Annotated[
        str | None, Option(metavar="FILE", help="A word list or words.txt; other words are <unk>.")
    ] = None,
    trees: Annotated[int | None, Option(metavar="N", help="Trees in a forest.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Train a model on a text."""
    rflm.train(text, model, kind, order, heldout, fold_heldout, vocab, trees, seed, jobs)


@program.command()
def ppl(model: Model, text: Text, as_json: AsJson = False, jobs: Jobs = None) -> None:
    """Print a text's perplexity, with and without unknown words."""
    _print_facts(rflm.perplexity(model, text, jobs).as_dict(), as_json)


@program.command()
def score(
    model: Model,
    text: Text,
    per_token: Annotated[
        bool, Option("--per-token", help="Each word's, tab-separated, with </s> last.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Print each sentence's natural log probability."""
    scores = rflm.score(model, text, jobs)
    sys.stdout.buffer.writelines(scores.as_text(per_token))


@program.command()
def export_arpa(
    model: Model,
    out: Annotated[str, Argument(metavar="OUT", help="A .gz is compressed; - is standard output.")],
    jobs: Jobs = None,
) -> None:
    """Write an n-gram model as an ARPA file."""
    rflm.export_arpa(model, out, jobs)


@program.command()
def info(model: Model, as_json: AsJson = False) -> None:
    """Describe a model, and check that its file is whole."""
    _print_facts(rflm.info(model), as_json)


def _print_facts(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(facts))
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {_shown(value)}")


def _shown(value: Any) -> str:
    if isinstance(value, list):
        nested = any(isinstance(part, list) for part in value)
        return ("; " if nested else " ").join(map(_shown, value))
    return f"{value:.3f}" if isinstance(value, float) else str(value)
