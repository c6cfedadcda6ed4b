"""The language model whose costs the lattices hold."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rescore.formats import openfst
from rescore.formats.grammar_fst import Fst, parse_fst
from rescore.formats.symbols import WordTable
from rescore.lattice.batch import EPSILON, offsets
from rescore.rescoring.expansion import Stepper
from rescore.rescoring.grammar import (
    MOST_BACKOFFS,
    NO_BACKOFF,
    BackoffGraph,
    Grammar,
    backoff_depth,
)
from rescore.rescoring.lexicon import Lexicon, real_words
from rescore.rescoring.models import load_lm, route_of
from rescore.rescoring.options import Case, Route
from rflm.model import WordModel
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_bytes
from rflm.text.vocabulary import END, SPECIAL_WORDS, START, UNKNOWN

_BACKOFF = -1


@dataclass(frozen=True)
class OldLm:
    name: str
    model: Stepper
    lexicon: Lexicon


def load_old_lm(
    source: PathLike | WordModel,
    words: WordTable,
    route: Route | None = None,
    case: Case | None = None,
    jobs: int | None = None,
) -> OldLm:
    """Open a `G.fst`, a `G.carpa`, an ARPA file or one of our models, for lattices over `words`."""
    route = route_of(source, route)
    if isinstance(source, WordModel):
        return _of_model(source, "the old LM", words, route, case)
    if Path(source).is_file():  # A pipe can be read only once, and is taken for ARPA.
        with open_bytes(source) as stream:
            if (opening := stream.read(len(openfst.MAGIC))) == openfst.MAGIC:
                fst = parse_fst(opening + stream.read(), str(source))
                return _of_fst(fst, str(source), words, route)
    return _of_model(load_lm(source, words, jobs), str(source), words, route, case)


def _of_model(
    model: WordModel, name: str, words: WordTable, route: Route, case: Case | None
) -> OldLm:
    lexicon = Lexicon.of(words, model.vocabulary, case)
    if not isinstance(model, NgramModel):
        if route == Route.CHEAPEST:
            raise InputError(f"{name}: no decoder can have used it: pass --old-lm-route backoff")
        return OldLm(name, model, lexicon)
    if not model.has_unknown and route == Route.CHEAPEST:
        # No decoder could have put such a word out, so it must find no route.
        lexicon.ids[lexicon.ids == UNKNOWN] = len(model.vocabulary)
    return OldLm(name, Grammar.cheapest_of(model) if route == Route.CHEAPEST else model, lexicon)


def _of_fst(fst: Fst, name: str, table: WordTable, route: Route) -> OldLm:
    """Word id `i` of the table becomes `i + len(SPECIAL_WORDS)`, which leaves room for `END`."""
    words = _arc_words(fst, table, name)
    costs, start = fst.costs.copy(), fst.start
    # Without --disambig-symbol, arpa2fst keeps <s> and </s> as arcs.
    opening = np.flatnonzero((words == START) & (fst.sources == start))
    start = int(fst.targets[opening[0]]) if len(opening) else start
    costs[words == END] += fst.final_costs[fst.targets[words == END]]
    finals = np.flatnonzero(fst.final_costs < np.inf).astype(np.int32)
    sources = np.concatenate((finals, fst.sources))
    words = np.concatenate((np.full(len(finals), END, np.int32), words))
    costs = np.concatenate((fst.final_costs[finals], costs))
    targets = np.concatenate((finals, fst.targets))

    usable = np.flatnonzero((words != UNKNOWN) & (costs < np.inf))
    keys = (sources[usable].astype(np.int64) << 32) + words[usable]
    order = np.argsort(keys, kind="stable")
    arcs = usable[order]
    backoffs, arcs = arcs[words[arcs] == _BACKOFF], arcs[words[arcs] != _BACKOFF]
    count = len(fst.final_costs)
    graph = BackoffGraph(
        offsets(np.bincount(sources[arcs], minlength=count)).astype(np.int32),
        words[arcs],
        costs[arcs],
        targets[arcs],
        np.full(count, NO_BACKOFF, np.int32),
        np.zeros(count, np.float32),
    )
    graph.backoff_targets[sources[backoffs]] = targets[backoffs]
    graph.backoff_costs[sources[backoffs]] = costs[backoffs]
    if not np.diff(keys[order]).all() or backoff_depth(graph) == MOST_BACKOFFS:
        raise InputError(
            f"{name}: is not a back-off grammar, with one arc a word and one back-off arc a state: "
            "pass the G.fst of the first pass, not its HCLG.fst or L.fst"
        )
    ids = np.append(np.arange(len(table.words)) + len(SPECIAL_WORDS), END).astype(np.int32)
    present = np.zeros(len(table.words) + len(SPECIAL_WORDS), np.bool_)
    present[graph.words] = True
    lexicon = Lexicon(table, ids, real_words(table, ~present[ids]))
    return OldLm(name, Grammar(graph, start, route == Route.CHEAPEST), lexicon)


def _arc_words(fst: Fst, table: WordTable, name: str) -> Ints:
    """Each arc's word, or `_BACKOFF`; `UNKNOWN` for a word that no lattice can have."""
    special = {"#0": _BACKOFF, "<s>": START, "</s>": END}
    if fst.symbols is None:
        if (largest := fst.labels.max(initial=0)) >= len(table.words):
            raise InputError(
                f"{name}: has word id {largest}, which {table.file} lacks: "
                "pass the G.fst and the words.txt of one lang directory"
            )
        words = np.arange(len(table.words), dtype=np.int32) + len(SPECIAL_WORDS)
        for spelling in special.keys() & table.words:
            words[table.words.index(spelling)] = special[spelling]
        words[EPSILON] = _BACKOFF
        return words[fst.labels]
    numbers = {word: n + len(SPECIAL_WORDS) for n, word in enumerate(table.words) if word} | special
    labels, places = np.unique(fst.labels, return_inverse=True)
    found = [numbers.get(fst.symbols.get(label, ""), UNKNOWN) for label in labels.tolist()]
    return np.where(labels == EPSILON, _BACKOFF, found).astype(np.int32)[places]
