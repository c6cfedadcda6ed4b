"""Noticing a text and a vocabulary that do not belong together."""

import logging

from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.text.corpus import Corpus

log = logging.getLogger(__name__)

_REFUSED_SHARE = 0.9
_SUSPECT_SHARE = 0.5
_FEWEST_WORDS = 20  # In a shorter text, any share can be chance.


def check_coverage(corpus: Corpus, text: PathLike, source: PathLike) -> None:
    """Refuse a text that is empty, or almost wholly outside the vocabulary that `source` gave."""
    if len(corpus.tokens) == 0:
        raise InputError(f"{text}: has no sentences: give one sentence a line")
    words, outside = len(corpus.tokens) - corpus.sentence_count, len(corpus.oov_places)
    message = (
        f"{text}: {outside} of its {words} words are not in the vocabulary of {source}: "
        "check that the two have the same letter case and units"
    )
    if words >= _FEWEST_WORDS and outside > _REFUSED_SHARE * words:
        raise InputError(message)
    if outside > _SUSPECT_SHARE * words:
        log.warning("%s", message)
