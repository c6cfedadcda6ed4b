"""Dividing text into what a forest is grown on and what it is judged by.

A forest that is judged on sentences it has counted learns to trust its memory. Some repetition is
natural, so judging text may keep a part of it.
"""

import logging
from typing import NamedTuple

import numpy as np

from rflm.runtime.arrays import Flags, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.text.corpus import Corpus
from rflm.text.vocabulary import END

log = logging.getLogger(__name__)

SHARE_SET_ASIDE = 0.08
MOST_SET_ASIDE = 300_000
RUNS = 12
"""Neighbouring sentences are alike, so text is taken in runs."""
MOST_FOLDED_SHARE = 0.25
MOST_REPEATED, MOST_REPEATED_BY_NATURE, REFUSED_REPEATED = 0.33, 0.75, 0.9
ORDINARY_LENGTH = 200
LONG_SENTENCE = 8
"""In tokens. One this long is seldom said twice."""


class Texts(NamedTuple):
    grown: Corpus
    heldout: Corpus
    fold_heldout: bool
    withheld: Corpus
    """Neither grown on nor judged by, but counted in the end."""

    @property
    def counted(self) -> Corpus:
        """All that the finished model counts, beginning with `grown`."""
        return Corpus.concatenate([self.grown, self.withheld, *[self.heldout] * self.fold_heldout])


def set_aside(corpus: Corpus, name: PathLike) -> Texts:
    """Hold out part of a training text, which errors call `name`."""
    lengths = _lengths(corpus)
    wanted = min(SHARE_SET_ASIDE * len(corpus.tokens), MOST_SET_ASIDE)
    eligible = np.flatnonzero(lengths <= max(wanted / 2, ORDINARY_LENGTH))
    if len(lengths) < 2 or not len(eligible):
        raise InputError(
            f"{name}: has too few lines for a forest to set some aside: "
            "give one sentence a line, or use --kind kn"
        )
    held = np.zeros(len(lengths), bool)
    held[eligible] = _runs(corpus, wanted)[eligible]
    held[eligible[-1]] |= not held.any()
    withheld = _copies_to_withhold(sentence_hashes(corpus), lengths, held, name)
    parts = (~held & ~withheld, held & ~withheld, withheld)
    grown, heldout, rest = map(corpus.select, parts)
    return Texts(grown, heldout, True, rest)


def with_heldout(corpus: Corpus, heldout: Corpus, fold: bool, name: PathLike) -> Texts:
    """Judge by the user's own text, which errors call `name`."""
    judging = new_enough(heldout, sentence_hashes(corpus), name, "or leave out --heldout")
    withheld = ~judging & fold
    most = MOST_FOLDED_SHARE * (len(corpus.tokens) + len(heldout.tokens))
    if fold and len(heldout.tokens) > most and (fewer := judging & _runs(heldout, most)).any():
        # Otherwise the model that is judged would be little like the one that is kept.
        corpus = Corpus.concatenate([corpus, heldout.select(judging & ~fewer)])
        judging = fewer
    return Texts(corpus, heldout.select(judging), fold, heldout.select(withheld))


def new_enough(text: Corpus, known: Ints, name: PathLike, remedy: str = "") -> Flags:
    """The sentences of `text` to judge by, given the hashes of those that were counted."""
    lengths, repeated = _lengths(text), np.isin(sentence_hashes(text), known)
    share = lengths[repeated].sum() / len(text.tokens)
    fault = f"{name}: {share:.0%} of it is also in the training text"
    if share > REFUSED_REPEATED:
        raise InputError(
            f"{fault}, so a forest would learn to trust its memory too much: "
            + ", ".join(filter(None, ("give other text", remedy)))
        )
    if share > MOST_REPEATED:
        log.warning("%s: fitting leaves out the longest of those sentences", fault)
    allowed = MOST_REPEATED / (1 - MOST_REPEATED) * lengths[~repeated].sum()
    return ~_beyond_the_shortest(lengths, repeated, allowed)


def at_most(corpus: Corpus, tokens: int) -> Corpus:
    """The text, or about `tokens` tokens from all over it."""
    if len(corpus.tokens) <= tokens:
        return corpus
    part = corpus.select(_runs(corpus, tokens))
    if tokens / 2 <= len(part.tokens) <= 2 * tokens:
        return part
    # Its lines are too long to choose among.
    return Corpus(np.append(corpus.tokens[:tokens], np.int32(END)), np.array([0, tokens + 1]))


def sentence_hashes(corpus: Corpus) -> Ints:
    """32 bits a sentence, from the sum of a hash of each pair of neighbours. Models store them."""
    mixed = corpus.tokens.astype(np.uint64) << np.uint64(32)
    mixed[:-1] += corpus.tokens[1:].astype(np.uint64)
    mixed[corpus.sentence_starts[1:] - 1] = 0
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.add.reduceat(mixed, corpus.sentence_starts[:-1]).astype(np.uint32)


def _lengths(corpus: Corpus) -> Ints:
    return np.diff(corpus.sentence_starts)


def _runs(corpus: Corpus, tokens: float) -> Flags:
    """Flag about `tokens` tokens, as the sentences that begin in a few evenly spaced runs."""
    period = len(corpus.tokens) / RUNS
    return corpus.sentence_starts[:-1] % period >= period - tokens / RUNS


def _beyond_the_shortest(lengths: Ints, among: Flags, tokens: float) -> Flags:
    """Those of the flagged sentences that are left when `tokens` are taken, shortest first."""
    order = np.flatnonzero(among)[np.argsort(lengths[among], kind="stable")]
    left = np.zeros(len(lengths), bool)
    left[order[np.cumsum(lengths[order]) > tokens]] = True
    return left


def _copies_to_withhold(hashes: Ints, lengths: Ints, held: Flags, name: PathLike) -> Flags:
    """Copies of held-out sentences: among themselves if long, and in the rest if too many."""
    again = held & (lengths >= LONG_SENTENCE)
    again[np.flatnonzero(held)[np.unique(hashes[held], return_index=True)[1]]] = False
    judging = held & ~again
    repeated = judging & np.isin(hashes, hashes[~held])
    # A text that repeats by nature also has sentences that occur once; a copied one has none.
    singles = np.mean(np.unique(hashes, return_counts=True)[1] == 1)
    allowed = min(MOST_REPEATED + singles, MOST_REPEATED_BY_NATURE) * lengths[judging].sum()
    surplus = _beyond_the_shortest(lengths, repeated, allowed)
    if not surplus.any():
        return again
    log.warning(
        "%s: %.0f%% of it repeats other sentences: remove the copies, unless speech will repeat "
        "them too",
        *(name, 100 * lengths[repeated].sum() / lengths[judging].sum()),
    )
    copies = ~held & np.isin(hashes, hashes[surplus])
    # A closed set of a few sentences would leave nothing to grow on.
    return again | copies if lengths[copies].sum() < 0.8 * lengths[~held].sum() else again
