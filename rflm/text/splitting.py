"""Taking part of a text, in runs of sentences, since neighbouring sentences are alike."""

import numpy as np

from rflm.runtime.arrays import Flags, Ints
from rflm.text.corpus import Corpus

SHARE_SET_ASIDE = 0.08
MOST_SET_ASIDE = 300_000
RUNS = 12


def _runs(corpus: Corpus, tokens: float) -> Flags:
    """Flag about `tokens` tokens, as the sentences that begin in a few evenly spaced runs."""
    period = len(corpus.tokens) / RUNS
    return corpus.sentence_starts[:-1] % period >= period - tokens / RUNS


def set_aside(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """A text to train on and a text to hold out, from two sentences or more."""
    held = _runs(corpus, min(SHARE_SET_ASIDE * len(corpus.tokens), MOST_SET_ASIDE))
    held[-1] |= not held.any()
    return corpus.select(~held), corpus.select(held)


def at_most(corpus: Corpus, tokens: int) -> Corpus:
    """The text, or about `tokens` tokens from all over it."""
    return corpus if len(corpus.tokens) <= tokens else corpus.select(_runs(corpus, tokens))


def share_also_in(part: Corpus, whole: Corpus) -> float:
    """The share of `part`'s tokens whose sentence `whole` has too."""
    repeated = np.isin(_sentence_hashes(part), _sentence_hashes(whole))
    return float(np.diff(part.sentence_starts)[repeated].sum() / len(part.tokens))


def _sentence_hashes(corpus: Corpus) -> Ints:
    """The sum of a hash of each pair of neighbours, which wraps around at 64 bits."""
    mixed = corpus.tokens.astype(np.uint64) << np.uint64(32)
    mixed[:-1] += corpus.tokens[1:].astype(np.uint64)
    mixed[corpus.sentence_starts[1:] - 1] = 0
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.add.reduceat(mixed, corpus.sentence_starts[:-1])
