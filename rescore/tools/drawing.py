"""One lattice as a picture, in Graphviz's DOT language."""

import numpy as np

from rescore.formats.reading import read_lattices
from rescore.formats.symbols import WordTable, find_word_table
from rescore.formats.transcripts import canonical
from rescore.lattice.batch import EPSILON, FINAL, LatticeBatch
from rescore.lattice.best_path import best_paths
from rescore.lattice.posteriors import arc_posteriors
from rescore.lattice.pruning import limit_arcs
from rescore.tuning.weights import Weights, choose_weights
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_MARKS = {EPSILON: "ε", FINAL: "(end)"}


def draw(
    source: PathLike,
    utterance: str,
    *,
    max_arcs: int = 100,
    words: PathLike | WordTable | None = None,
    weights: PathLike | Weights | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    allow_scp_pipes: bool = False,
) -> str:
    """The DOT text of one utterance's lattice, with each arc's word and posterior.

    The best path is bold. The lattice is pruned to `max_arcs`, or to that path if it is longer.
    """
    if max_arcs < 1:
        raise InputError(f"--max-arcs is {max_arcs}: give 1 or more")
    chosen = choose_weights(weights, lm_weight, word_penalty)
    table = find_word_table(source, words)
    whole = _find(source, utterance, allow_scp_pipes)
    table.check(whole)
    costs = chosen.of_arcs(whole)
    on_best = np.zeros(len(costs), bool)
    on_best[best_paths(whole, chosen.of_columns(whole.costs), chosen.word_penalty).arcs] = True
    marked = whole.with_costs({"posterior": arc_posteriors(whole, costs), "on_best": on_best})
    shown = limit_arcs(marked, costs, max_arcs)
    title = f"{utterance}: {len(shown.words)} of {len(whole.words)} arcs"
    lines = [
        "digraph lattice {",
        f'  rankdir=LR; label="{title.translate(_ESCAPES)}";',
        "  node [shape=point, width=0.1];",
    ]
    degrees = np.diff(shown.arc_starts)
    for arc, state in enumerate(np.repeat(np.arange(len(degrees)), degrees)):
        word = int(shown.words[arc])
        name = (_MARKS.get(word) or table.words[word]).translate(_ESCAPES)
        label = f"{name} {shown.costs['posterior'][arc]:.2f}"
        style = "style=bold" if shown.costs["on_best"][arc] else "color=gray"
        lines.append(f'  {state} -> {shown.targets[arc]} [label="{label}", {style}];')
    return "\n".join([*lines, "}"])


def _find(source: PathLike, utterance: str, allow_scp_pipes: bool) -> LatticeBatch:
    found, example = None, ""
    # Read to the end, so that a damaged archive or a repeated id is still an error.
    for batch in read_lattices(source, alignments=False, allow_scp_pipes=allow_scp_pipes):
        example = example or batch.ids[0]
        for lattice, key in enumerate(batch.ids):
            if canonical(key) == canonical(utterance):
                found = batch.part(lattice, lattice + 1)
    if found is None:
        raise InputError(f"{source}: has no utterance {utterance}: give an id such as {example}")
    return found
