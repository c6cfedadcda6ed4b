"""Noticing references and hypotheses that were written in different letter case."""

import logging

from rescore.formats.transcripts import Transcripts, canonical
from rescore.scoring.units import fold_case
from rflm.runtime.errors import InputError

log = logging.getLogger(__name__)

REFUSED_SHARE = 0.5
NOTED_SHARE = 0.02


def check_letter_case(refs: Transcripts, hyps: Transcripts) -> None:
    """Stop if most hypothesis words are in the references only in another case; warn if some are.

    Words in scripts without case are left out, or they would hide the Latin words among them.
    """
    known = set(map(canonical, refs.word_counts()))
    by_folded = {fold_case(word): word for word in sorted(known)}
    cased = {word: count for word, count in hyps.word_counts().items() if word != word.swapcase()}
    recased = {
        word: count
        for word, count in cased.items()
        if canonical(word) not in known and fold_case(word) in by_folded
    }
    affected = sum(recased.values())
    if affected <= NOTED_SHARE * sum(cased.values()):
        return
    commonest = max(recased, key=recased.__getitem__)
    message = (
        f"{hyps.source}: {affected} words differ from those of {refs.source} in letter case, "
        f"such as {commonest!r} for {by_folded[fold_case(commonest)]!r}: "
        "give --ignore-case, or --match-case if these are errors"
    )
    if affected > REFUSED_SHARE * sum(cased.values()):
        raise InputError(message)
    log.warning(message)
