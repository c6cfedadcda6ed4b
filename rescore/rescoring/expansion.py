"""History expansion: splitting lattice states until each arc has one cost under a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from rescore.lattice.assemble import NO_STATE, Graph, labelled, lay_out
from rescore.lattice.batch import EPSILON, LatticeBatch, offsets
from rescore.lattice.growth import with_room
from rescore.lattice.pruning import ROUNDING, backward_costs
from rescore.rescoring import frontier
from rescore.rescoring.rows import RowTable
from rflm.runtime.arrays import Floats, Ints
from rflm.text.corpus import Corpus

LARGEST_COST = 99 * float(np.log(10))
"""The cost of a word that a model holds impossible: ARPA's log of zero."""

_NO_QUESTION = -1


class Stepper(Protocol):
    """As much of `rflm.WordModel` as expansion uses."""

    def start(self, contexts: Sequence[Corpus | None]) -> Ints: ...
    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]: ...
    def merge_keys(self, states: Ints) -> Ints: ...


@dataclass(frozen=True)
class Beams:
    """How far a pruned expansion goes."""

    arcs: float
    """An arc is scored if the best path through it may be this close to the best of all."""
    histories: Sequence[float]
    """The same for a history to stay apart, by the last words that it shares with a better one."""
    most_histories: int
    """At any one state."""
    widening: Floats | float = 1.0
    """A factor on the beams of each lattice."""


@dataclass(frozen=True)
class Guide:
    """The costs that steer a pruned expansion."""

    fixed: Floats
    """float64: what each arc costs besides the model's cost."""
    estimates: Floats
    """float64: a guess at `share` times the model's cost, for looking ahead. Zero on epsilons."""
    share: float


class TooManyArcs(Exception):
    """An expansion went past its limit."""


def expand(
    batch: LatticeBatch,
    model: Stepper,
    model_words: Ints,
    starts: Ints,
    column: str,
    pruning: tuple[Beams, Guide] | None = None,
    most_arcs: float = np.inf,
) -> LatticeBatch:
    """`batch` with `model`'s costs as `column`. A NaN from the model is passed on.

    Args:
        model_words: The model's id for each lattice word id, and last its id for the sentence end.
        starts: The model's state at the start of each lattice.
        pruning: Without it every path is kept and gets its exact cost.
        most_arcs: Raise `TooManyArcs` rather than make more than this, over the whole batch.
    """
    if len(batch.words) == 0:
        return batch.with_costs({column: np.zeros(0)})
    search = _Search(batch, _Answers(model, starts, len(batch.words), pruning is not None), pruning)
    return search.run(model_words, column, most_arcs)


class _Answers:
    """Asks a model once for each distinct history and word, and numbers the histories."""

    def __init__(self, model: Stepper, starts: Ints, arcs: int, merging: bool) -> None:
        self._model, self._merging = model, merging
        self._states = RowTable(starts.shape[1], arcs // 2)
        self._keys: RowTable | None = None
        self._questions = RowTable(2, arcs)
        self.histories = np.empty(0, frontier.HISTORY)
        self.costs, self.following = np.empty(0, np.float32), np.empty(0, np.int32)
        self.start_histories = self._number(starts)

    def ask(self, questions: Ints) -> Ints:
        """For each row of history and word, its place in `costs` and `following`."""
        known = self._questions.count
        places = self._questions.add(questions)
        new = self._questions.rows[known : self._questions.count]
        if len(new):
            states = self._states.rows.take(new[:, 0], axis=0)
            logprobs, following = self._model.advance(states, new[:, 1].copy())
            self.costs = with_room(self.costs, known, len(new))
            self.following = with_room(self.following, known, len(new))
            self.costs[known : known + len(new)] = np.minimum(-logprobs, LARGEST_COST)
            self.following[known : known + len(new)] = self._number(following)
        return places

    def _number(self, states: Ints) -> Ints:
        known = self._states.count
        numbers = self._states.add(states)
        new = self._states.rows[known : self._states.count]
        self.histories = with_room(self.histories, known, len(new))
        if len(new):
            self.histories["key"][known : known + len(new)] = self._key_numbers(new, known)
        return numbers

    def _key_numbers(self, states: Ints, first: int) -> Ints:
        keys = self._model.merge_keys(states) if self._merging else states
        if keys is states and self._keys is None:
            return np.arange(first, first + len(states))
        self._keys = self._keys or RowTable(keys.shape[1], len(self._states.rows))
        return self._keys.add(keys)


class _Search:
    """Advances through all lattices of a batch together, a level at a time; see `frontier`."""

    def __init__(
        self, batch: LatticeBatch, answers: _Answers, pruning: tuple[Beams, Guide] | None
    ) -> None:
        self._batch, self._answers = batch, answers
        no_costs = np.zeros(len(batch.words))
        beams, self._guide = pruning or (Beams(np.inf, (), 0), Guide(no_costs, no_costs, 0.0))
        self._beams = (
            beams.arcs + ROUNDING,
            np.array(beams.histories, np.float64) + ROUNDING,
            beams.most_histories,
        )
        costs = self._guide.fixed + self._guide.estimates
        remaining = backward_costs(batch.arc_starts, batch.targets, costs)
        self._states = frontier.find_levels(
            batch.state_starts, batch.arc_starts, batch.targets, batch.words, remaining
        )
        widening = np.broadcast_to(beams.widening, len(batch))
        self._states["widening"] = np.repeat(widening, np.diff(batch.state_starts))
        self._floors = np.full(len(remaining), np.inf)
        self._links = np.empty(0, frontier.LINK)
        self._questions = np.empty((0, 2), np.int32)
        self._link_count = self._node_count = 0
        self._make_room(len(batch.words) + len(batch))
        self._enter()

    def run(self, model_words: Ints, column: str, most_arcs: float) -> LatticeBatch:
        batch, answers = self._batch, self._answers
        asked = np.where(batch.words == EPSILON, _NO_QUESTION, model_words.take(batch.words))
        for level, due in enumerate(self._levels()):
            first = self._link_count
            self._expand(due, asked, most_arcs + len(batch))
            asking = first + np.flatnonzero(
                self._questions[first : self._link_count, 1] != _NO_QUESTION
            )
            places = answers.ask(self._questions.take(asking, axis=0))
            frontier.deliver(
                asking,
                places,
                answers.costs,
                answers.following,
                self._guide.share,
                level,
                batch.targets,
                batch.words,
                self._states,
                self._floors,
                self._links,
            )
        return self._result(column)

    def _enter(self) -> None:
        """Link `i` leads into lattice `i` from nowhere."""
        count = self._link_count = len(self._batch)
        entries = self._links[:count]
        entries[:] = 0
        entries["source"] = entries["target"] = NO_STATE
        entries["history"], entries["previous"] = self._answers.start_histories, frontier.NO_LINK
        lattices = np.flatnonzero(np.diff(self._batch.state_starts))
        firsts = self._batch.state_starts[lattices]
        self._states["arrivals"][firsts] = lattices
        self._floors[firsts] = self._states["remaining"][firsts]

    def _levels(self) -> list[Ints]:
        """The states of each level, in order, without the lattices' ends."""
        states = np.flatnonzero(np.diff(self._batch.arc_starts))
        levels = self._states["level"][states]
        # numpy sorts 16-bit integers by radix, several times faster than wider ones.
        states = states[np.argsort(levels.astype(np.min_scalar_type(levels.max())), kind="stable")]
        return [states[low:high] for low, high in pairwise(offsets(np.bincount(levels)).tolist())]

    def _make_room(self, more: int) -> None:
        self._links = with_room(self._links, self._link_count, more)
        self._questions = with_room(self._questions, self._link_count, more)
        self._rivals = np.empty(len(self._links), frontier.RIVAL)

    def _expand(self, due: Ints, asked: Ints, most_links: float) -> None:
        batch = self._batch
        while True:
            done, needed, self._link_count, self._node_count = frontier.expand_states(
                due,
                batch.arc_starts,
                batch.targets,
                batch.words,
                asked,
                self._guide.fixed,
                self._guide.estimates,
                self._states,
                self._floors,
                self._answers.histories,
                self._rivals,
                self._links,
                self._link_count,
                self._node_count,
                self._questions,
                *self._beams,
            )
            if self._link_count + needed > most_links:
                raise TooManyArcs
            if done == len(due):
                return
            due = due[done:]
            self._make_room(needed)

    def _result(self, column: str) -> LatticeBatch:
        links = self._links[: self._link_count]
        targets = links["target"].copy()
        starts = targets[: len(self._batch)]
        layout = lay_out(Graph(starts, links["source"].copy(), targets, self._node_count))
        expanded = labelled(layout, self._batch, links["arc"][layout.arcs])
        return expanded.with_costs({column: links["cost"][layout.arcs]})
