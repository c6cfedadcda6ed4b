"""Scoring text with any word model."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rflm.loading import load_model
from rflm.model import WordModel
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.files import PathLike
from rflm.text.corpus import Corpus
from rflm.text.coverage import require_sentences, warn_of_unknown_words
from rflm.text.decimals import format_rows
from rflm.text.reading import encode_sentences, read_corpus
from rflm.text.vocabulary import UNKNOWN

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 4096

Text = PathLike | Iterable[str | Sequence[str]]
"""A file's path, or the sentences themselves."""


@dataclass(frozen=True)
class Perplexity:
    """Totals over a text, in natural logs. Tokens are the words and each sentence's `</s>`."""

    sentences: int
    tokens: int
    oovs: int
    logprob: float
    logprob_without_oovs: float

    @property
    def perplexity(self) -> float:
        """With the whole of `<unk>`'s probability for each word outside the vocabulary."""
        return float(np.exp(-self.logprob / self.tokens))

    @property
    def perplexity_without_oovs(self) -> float:
        return float(np.exp(-self.logprob_without_oovs / (self.tokens - self.oovs)))

    def as_dict(self) -> dict[str, Any]:
        names = ("perplexity", "perplexity_without_oovs", "tokens", "oovs", "sentences", "logprob")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Scores:
    """Natural log probabilities. `scores[i]` has those of sentence i's words, then of `</s>`."""

    per_token: Floats
    sentence_starts: Ints

    @property
    def per_sentence(self) -> Floats:
        return np.add.reduceat(self.per_token, self.sentence_starts[:-1])

    def as_text(self, per_token: bool = False) -> Iterator[bytes]:
        """A line a sentence, in pieces: its total, or its tokens' scores separated by tabs."""
        values = self.per_token if per_token else self.per_sentence
        starts = self.sentence_starts if per_token else np.arange(len(self) + 1)
        for first in range(0, len(self), _LINES_AT_ONCE):
            yield format_rows(values, starts[first : first + _LINES_AT_ONCE + 1])

    def __len__(self) -> int:
        return len(self.sentence_starts) - 1

    def __getitem__(self, sentence: int) -> Floats:
        start, stop = self.sentence_starts[:-1][sentence], self.sentence_starts[1:][sentence]
        return self.per_token[start:stop]

    def __iter__(self) -> Iterator[Floats]:
        return map(self.__getitem__, range(len(self)))


def perplexity(
    model: PathLike | WordModel, text: Text, jobs: int | None = None, cache: bool = False
) -> Perplexity:
    """The perplexity of `text`. A written `<unk>` is an ordinary word if the model has one.

    With `cache`, a forest also draws on the earlier sentences of each document.
    """
    loaded, corpus = _prepare(model, text, jobs, cache)
    require_sentences(corpus, _name(text, "the text"))
    logprobs = loaded.score(corpus, jobs)
    oovs = corpus.oov_places if loaded.has_unknown else np.flatnonzero(corpus.tokens == UNKNOWN)
    if len(oovs) and not loaded.has_unknown:
        log.warning("the model has no <unk>, so only the perplexity without OOVs is meaningful")
    return Perplexity(
        corpus.sentence_count,
        len(logprobs),
        len(oovs),
        float(logprobs.sum(dtype=np.float64)),
        float(np.delete(logprobs, oovs).sum(dtype=np.float64)),
    )


def score(
    model: PathLike | WordModel, text: Text, jobs: int | None = None, cache: bool = False
) -> Scores:
    """The log probability of every token of `text`. See `perplexity` for `cache`."""
    loaded, corpus = _prepare(model, text, jobs, cache)
    return Scores(loaded.score(corpus, jobs), corpus.sentence_starts)


def _prepare(
    model: PathLike | WordModel, text: Text, jobs: int | None, cache: bool
) -> tuple[WordModel, Corpus]:
    loaded = model if isinstance(model, WordModel) else load_model(model, jobs)
    if cache:
        loaded = loaded.with_cache()
    if isinstance(text, str | os.PathLike):
        corpus, _ = read_corpus(text, loaded.vocabulary, jobs)
    else:
        corpus = encode_sentences(text, loaded.vocabulary, jobs)
    warn_of_unknown_words(corpus, _name(text, "the text"), _name(model, "the model"))
    return loaded, corpus


def _name(source: object, otherwise: str) -> PathLike:
    return source if isinstance(source, str | os.PathLike) else otherwise
