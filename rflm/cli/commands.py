"""The commands of `rflm`. Each wraps a public function, which is imported only when it runs."""

import json
import sys
from typing import Annotated, Any

from typer import Argument, Option

import rflm
from rflm.runtime.program import new_program
from rflm.tables import format_facts

program = new_program("Train language models, and score text with them.")

Model = Annotated[str, Argument(metavar="MODEL", help="A model from `rflm train`, or ARPA.")]
Text = Annotated[str, Argument(metavar="TEXT", help="A sentence a line; - is standard input.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads.  [default: one a core]")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same model.")]
Cache = Annotated[bool, Option("--cache", help="Draw on each document's earlier sentences.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@program.command()
def train(
    text: Text,
    model: Annotated[str, Argument(metavar="MODEL", help="The file to write.")],
    kind: Annotated[
        str,
        Option("--kind", metavar="KIND", help="forest, classic (the papers') or kn (Kneser-Ney)."),
    ] = "forest",
    order: Annotated[int, Option(metavar="N", help="Words in an n-gram.")] = 4,
    heldout: Annotated[
        str | None,
        Option(metavar="TEXT", help="Text to fit a forest on.  [default: set some aside]"),
    ] = None,
    fold_heldout: Annotated[
        bool, Option("--fold-heldout", help="Count the held-out text too, at the end.")
    ] = False,
    vocab: Annotated[
        str | None, Option(metavar="FILE", help="A word list or words.txt; other words are <unk>.")
    ] = None,
    trees: Annotated[int | None, Option(metavar="N", help="Trees in a forest.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    effort: Annotated[
        float, Option(metavar="X", help="Scales a forest's size and training time.")
    ] = 1.0,
    sample: Annotated[
        float, Option(metavar="X", help="The share of the n-grams that a classic tree grows on.")
    ] = 1.0,
    randomise: Annotated[bool, Option(help="Turn off for a single, plain classic tree.")] = True,
) -> None:
    """Train a model on a text."""
    fixed = (text, model, kind, order, heldout, fold_heldout, vocab, trees, seed, jobs)
    rflm.train(*fixed, effort=effort, sample=sample, randomise=randomise)


@program.command()
def adapt(
    model: Annotated[str, Argument(metavar="MODEL", help="A default forest.")],
    text: Text,
    out: Annotated[str, Argument(metavar="OUT", help="The file to write.")],
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Refit a forest's gate on a little text from the domain of use."""
    rflm.adapt(model, text, out, seed, jobs)


@program.command()
def ppl(
    model: Model, text: Text, as_json: AsJson = False, jobs: Jobs = None, cache: Cache = False
) -> None:
    """Print a text's perplexity, with and without unknown words."""
    _print_facts(rflm.perplexity(model, text, jobs, cache).as_dict(), as_json)


@program.command()
def score(
    model: Model,
    text: Text,
    per_token: Annotated[
        bool, Option("--per-token", help="Each word's, tab-separated, with </s> last.")
    ] = False,
    jobs: Jobs = None,
    cache: Cache = False,
) -> None:
    """Print each sentence's natural log probability."""
    scores = rflm.score(model, text, jobs, cache)
    sys.stdout.buffer.writelines(scores.as_text(per_token))


@program.command()
def export_arpa(
    model: Model,
    out: Annotated[str, Argument(metavar="OUT", help="A .gz is compressed; - is standard output.")],
    jobs: Jobs = None,
    queries: Annotated[
        int, Option(metavar="N", help="The most n-grams to ask a forest about. Bounds the time.")
    ] = 10_000_000,
    heldout: Annotated[
        str | None,
        Option(metavar="TEXT", help="Print its perplexity under forest, ARPA and Kneser-Ney."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write an n-gram model, or an approximation of a forest, as an ARPA file."""
    if perplexities := rflm.export_arpa(model, out, jobs, queries, heldout):
        _print_facts(perplexities, as_json, to_stderr=out == "-")


@program.command()
def info(
    model: Model,
    as_json: AsJson = False,
    explain: Annotated[
        str | None,
        Option(metavar="WORDS", help="Show how a forest predicts the last of these words."),
    ] = None,
    tree: Annotated[
        int, Option(metavar="N", help="The tree whose path --explain prints; JSON has them all.")
    ] = 1,
) -> None:
    """Describe a model and check that its file is whole, or explain one prediction."""
    if explain is None:
        _print_facts(rflm.info(model), as_json)
        return
    from rflm.text.corpus import split_words

    *history, word = split_words(explain) or [""]
    explanation = rflm.explain(model, history, word)
    print(json.dumps(explanation.as_dict()) if as_json else explanation.as_text(tree))


def _print_facts(facts: dict[str, Any], as_json: bool, to_stderr: bool = False) -> None:
    text = json.dumps(facts) if as_json else format_facts(facts)
    print(text, file=sys.stderr if to_stderr else sys.stdout)
