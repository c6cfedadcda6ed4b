"""Kneser-Ney and back-off written from their definitions, over dictionaries of word tuples."""

import math
from collections import Counter

import numpy as np
from hypothesis import strategies as st

from rflm import Vocabulary, encode_sentences
from rflm.ngram.kneser_ney import estimate_kneser_ney

WORDS = ["a", "b", "c", "<unk>"]
VOCABULARY = Vocabulary.from_words([*WORDS, "unseen"])
PREDICTED = [word for word in VOCABULARY.words if word != "<s>"]
texts = st.lists(st.lists(st.sampled_from(WORDS), max_size=8), min_size=1, max_size=25)
histories = st.lists(st.sampled_from([*WORDS, "unseen"]), max_size=7)


def estimate(sentences, order, vocabulary=VOCABULARY, jobs=1):
    return estimate_kneser_ney(encode_sentences(sentences, vocabulary), vocabulary, order, jobs)


def state_after(model, history):
    state = model.start([None])
    for word in model.vocabulary.ids(history):
        state = model.advance(state, np.array([word], np.int32))[1]
    return state


class KneserNey:
    def __init__(self, sentences, order):
        self.order = order
        raw = Counter()
        for sentence in sentences:
            padded = ("<s>", *sentence, "</s>")
            for end in range(2, len(padded) + 1):
                raw.update(padded[start:end] for start in range(max(end - order, 0), end))
        self.counts = Counter(ngram[1:] for ngram in raw if len(ngram) > 1)
        for ngram, count in raw.items():
            if len(ngram) == order or ngram[0] == "<s>":
                self.counts[ngram] = count

    def discounts(self, length):
        n = Counter(count for ngram, count in self.counts.items() if len(ngram) == length)
        if n[1] and n[2] and n[3]:
            y = n[1] / (n[1] + 2 * n[2])
            found = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def probability(self, history, word):
        history = history[max(len(history) - self.order + 1, 0) :]
        lower = self.probability(history[1:], word) if history else 1 / len(PREDICTED)
        counts = [self.counts[(*history, other)] for other in PREDICTED]
        if not any(counts):
            return lower
        discounts, own = self.discounts(len(history) + 1), self.counts[(*history, word)]
        spare = sum(discounts[min(count, 3)] for count in counts)
        return (own - discounts[min(own, 3)] + spare * lower) / sum(counts)


def backoff_logprob(entries, order, history, word):
    """The natural log probability by `entries`, which maps an n-gram to its two log10s."""
    history = history[max(len(history) - order + 1, 0) :]
    if (*history, word) in entries:
        return entries[(*history, word)][0] * math.log(10)
    weight = entries.get(history, (0, 0))[1] * math.log(10)
    return weight + backoff_logprob(entries, order, history[1:], word)
