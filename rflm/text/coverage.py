"""Noticing a text and a vocabulary that do not belong together."""

import logging

from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.text.corpus import Corpus

log = logging.getLogger(__name__)

_REFUSED_SHARE = 0.9
_SUSPECT_SHARE = 0.5
_FEWEST_WORDS = 20  # In a shorter text, any share can be chance.


def require_sentences(corpus: Corpus, text: PathLike) -> None:
    if len(corpus.tokens) == 0:
        raise InputError(f"{text}: has no sentences: give one sentence a line")


def require_known_words(corpus: Corpus, text: PathLike, source: PathLike) -> None:
    """Refuse a text that is almost wholly outside the vocabulary that `source` gave."""
    if _word_count(corpus) >= _FEWEST_WORDS and _is_unknown(corpus, _REFUSED_SHARE):
        raise InputError(_mismatch(corpus, text, source))
    warn_of_unknown_words(corpus, text, source)


def warn_of_unknown_words(corpus: Corpus, text: PathLike, source: PathLike) -> None:
    if _is_unknown(corpus, _SUSPECT_SHARE):
        log.warning("%s", _mismatch(corpus, text, source))


def _word_count(corpus: Corpus) -> int:
    return len(corpus.tokens) - corpus.sentence_count


def _is_unknown(corpus: Corpus, share: float) -> bool:
    return len(corpus.oov_places) > share * _word_count(corpus)


def _mismatch(corpus: Corpus, text: PathLike, source: PathLike) -> str:
    return (
        f"{text}: {len(corpus.oov_places)} of its {_word_count(corpus)} words are not in the "
        f"vocabulary of {source}: check that the two have the same letter case and units"
    )
