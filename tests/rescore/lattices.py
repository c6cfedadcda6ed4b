"""Random lattices and models, and what brute force says about them."""

import math
import random
from functools import cache
from itertools import product

import numpy as np
import pytest

from rescore.formats.reading import read_lattices
from rescore.formats.symbols import WordTable
from rescore.lattice.batch import ACOUSTIC, GRAPH, concatenate
from rflm import Vocabulary, WordModel

WORDS = ["A", "B", "C", "D"]
TABLE = WordTable(["<eps>", *WORDS, "#0", "<s>", "</s>"])
TABLE_TEXT = "".join(f"{word} {number}\n" for number, word in enumerate(TABLE.words))


def random_lattice(rng, states=7):
    """Rows of (source, target or None, word, graph, acoustic, frames), beginning at the start.

    It is numbered in any order, and has epsilons, repeated word sequences and dead ends.
    """
    names = rng.sample(range(states + 3), states + 2)

    def row(source, target):
        frames = tuple(rng.randint(1, 3000) for _ in range(rng.randint(0, 3)))
        word = 0 if target is None else rng.randint(0, len(WORDS))
        costs = rng.randint(-8, 40) / 8, rng.randint(-80, 400) / 8
        return names[source], None if target is None else names[target], word, *costs, frames

    rows = [row(state, state + 1) for state in range(states - 1)] + [row(states - 1, None)]
    rows += [row(*sorted(rng.sample(range(states), 2))) for _ in range(states)]
    rows += [row(rng.randrange(states - 1), None), row(1, states), row(states + 1, 1)]
    return rows[:1] + rng.sample(rows[1:], len(rows) - 1)


def random_lattices(seed, count=8, states=7):
    rng = random.Random(seed)
    return {f"utt{number}": random_lattice(rng, states) for number in range(count)}


def sausage(length, words=(1, 2, 3, 4), seed=0):
    """Every word at every place, at nearly equal costs."""
    rng = random.Random(seed)
    arcs = [(n, n + 1, word, 0, rng.random(), ()) for n in range(length) for word in words]
    return [*arcs, (length, None, 0, 0, 0, ())]


def as_text(lattices):
    lines = []
    for key, rows in lattices.items():
        lines.append(f"{key} ")
        for source, target, word, graph, acoustic, frames in rows:
            arc = "" if target is None else f"{target}\t{word}\t"
            lines.append(f"{source}\t{arc}{graph},{acoustic},{'_'.join(map(str, frames))}")
        lines.append("")
    return "\n".join(lines) + "\n"


def read_all(source, **options):
    return concatenate(list(read_lattices(source, **options)))


def batch_of(lattices, folder):
    (folder / "lattices.txt").write_text(as_text(lattices))
    return read_all(folder / "lattices.txt")


def paths_of_rows(rows):
    """Every path as (words, frames, graph, acoustic), sorted."""

    def onward(state):
        for source, target, word, graph, acoustic, frames in rows:
            if source == state:
                for rest in [((), (), 0, 0)] if target is None else onward(target):
                    words = (word,) * (word > 0) + rest[0]
                    yield words, frames + rest[1], graph + rest[2], acoustic + rest[3]

    return sorted(onward(rows[0][0])) if rows else []


def paths_of(batch, lattice, columns=(GRAPH, ACOUSTIC)):
    """The same for one lattice of a batch, with a total for each of `columns`."""
    first, last = batch.state_starts[lattice : lattice + 2].tolist()
    starts, frames = batch.alignments

    @cache
    def onward(state):
        if state == last - 1:
            return [((), (), *[0.0] * len(columns))]
        paths = []
        for arc in range(*batch.arc_starts[state : state + 2]):
            word, run = int(batch.words[arc]), batch.runs[arc]
            own = (word,) * (word > 0), tuple(frames[starts[run] : starts[run + 1]].tolist())
            own += tuple(float(batch.costs[name][arc]) for name in columns)
            assert state < batch.targets[arc] < last
            assert (word == -1) == (batch.targets[arc] == last - 1)
            rests = onward(int(batch.targets[arc]))
            paths += [tuple(a + b for a, b in zip(own, rest, strict=True)) for rest in rests]
        assert paths
        return paths

    return sorted(onward(first)) if last > first else []


def all_paths(batch):
    return {key: paths_of(batch, number) for number, key in enumerate(batch.ids)}


def assert_same_paths(found, expected, tolerance=1e-3):
    """Paths are matched by words, frames and acoustic cost, which rescoring leaves alone."""
    found, expected = (sorted(p, key=lambda p: (p[:2], p[3], p[2])) for p in (found, expected))
    assert [path[:2] for path in found] == [path[:2] for path in expected]
    assert [cost for path in found for cost in path[2:]] == pytest.approx(
        [cost for path in expected for cost in path[2:]], abs=tolerance
    )


class RandomArpa:
    """An unnormalised back-off model, in which backing off is often the cheaper way."""

    def __init__(self, seed, order=3, words=WORDS):
        rng = random.Random(seed)
        self.order = order
        self.entries = {}
        for length in range(1, order + 1):
            for ngram in product(["<s>", "</s>", *words], repeat=length):
                placed = "<s>" not in ngram[1:] and "</s>" not in ngram[:-1]
                if length == 1 or (placed and ngram[:-1] in self.entries and rng.random() < 0.6):
                    is_history = length < order and ngram[-1] != "</s>"
                    backoff = round(rng.uniform(-0.8, 0.2), 3) if is_history else 0
                    self.entries[ngram] = round(rng.uniform(-2, -0.1), 3), backoff

    def write(self, path):
        orders = [[g for g in self.entries if len(g) == n] for n in range(1, self.order + 1)]
        lines = ["\\data\\", *(f"ngram {n}={len(ngrams)}" for n, ngrams in enumerate(orders, 1))]
        for n, ngrams in enumerate(orders, 1):
            lines += ["", f"\\{n}-grams:"]
            for ngram in ngrams:
                logprob, backoff = self.entries[ngram]
                lines.append(f"{logprob}\t{' '.join(ngram)}" + f"\t{backoff}" * (backoff != 0))
        path.write_text("\n".join([*lines, "", "\\end\\", ""]))
        return path

    def cost(self, word_ids, route="backoff"):
        sentence = (*(TABLE.words[word] for word in word_ids), "</s>")

        @cache
        def best(history, place):
            if place == len(sentence):
                return 0.0
            ngram, ways = (*history, sentence[place]), []
            if ngram in self.entries:
                following = ngram[1:] if len(ngram) == self.order else ngram
                ways.append(self.entries[ngram][0] + best(following, place + 1))
            if history and (route == "cheapest" or not ways):
                ways.append(self.entries.get(history, (0, 0))[1] + best(history[1:], place))
            return max(ways)

        return -best(("<s>",)[: self.order - 1], 0) * math.log(10)


class WideModel(WordModel):
    """Every cost depends on the whole history, and that of a state's key on most of it."""

    vocabulary = Vocabulary.from_words(WORDS)

    def __init__(self, width=12, key_width=2):
        self.width, self.key_width = width, key_width
        self.asked = []

    def start(self, contexts):
        states = np.zeros((len(contexts), self.width), np.int32)
        states[:, 0] = [0 if context is None else context.tokens[0] for context in contexts]
        return states

    def advance(self, states, words):
        self.asked.append(np.column_stack((states, words)))
        following = np.ascontiguousarray(np.column_stack((words, states[:, :-1])))
        waves = np.sin(np.cumsum(following * np.arange(1.7, self.width + 1), axis=1))
        return waves @ 0.5 ** np.arange(self.width) - 2, following

    def merge_keys(self, states):
        return states[:, : self.key_width]

    def cost(self, word_ids, context=None):
        states, total = self.start([context]), 0.0
        for word in self.vocabulary.ids([*(TABLE.words[word] for word in word_ids), "</s>"]):
            logprobs, states = self.advance(states, np.array([word]))
            total -= logprobs[0]
        return total
