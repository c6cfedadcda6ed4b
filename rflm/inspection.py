"""Looking into a finished model: what it holds, why it predicts a word, and its ARPA form."""

import logging
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from rflm.loading import load_model
from rflm.model import WordModel
from rflm.ngram.arpa_writer import write_arpa
from rflm.ngram.model import NgramModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, refuse_overwriting, require_writable
from rflm.text.corpus import Corpus, split_words
from rflm.text.coverage import require_sentences, warn_of_unknown_words
from rflm.text.reading import read_corpus
from rflm.text.vocabulary import END, START

if TYPE_CHECKING:
    from rflm.forest.classic import ClassicForest
    from rflm.forest.explanation import Explanation
    from rflm.forest.multiscale import Forest

log = logging.getLogger(__name__)


def info(model: PathLike | WordModel) -> dict[str, Any]:
    """A model's kind, settings and size. A model file's checksums are tried too.

    A forest also has `parts`, `groves` and `features`, each a list of records.
    """
    loaded = model if isinstance(model, WordModel) else load_model(model, verify=True)
    facts = {"kind": getattr(loaded, "kind", None), **getattr(loaded, "settings", {})}
    facts.update(loaded.describe())
    if hasattr(loaded, "arrays"):
        facts["bytes"] = sum(array.nbytes for array in loaded.arrays().values())
    if _is_forest(loaded):
        from rflm.forest.survey import survey

        facts = {name: facts[name] for name in facts if name not in ("ngram", "groves")}
        facts.update(survey(loaded))
    return facts


def explain(model: PathLike | WordModel, history: str | Sequence[str], word: str) -> "Explanation":
    """The questions and components behind a forest's probability of `word`, which may be `</s>`.

    `history` is the words of the sentence before it.
    """
    from rflm.forest.explanation import explain_prediction

    earlier = split_words(history if isinstance(history, str) else " ".join(history))
    if split_words(word) != [word]:
        raise InputError(f"the word to explain is {word!r}: give one word")
    loaded = model if isinstance(model, WordModel) else load_model(model)
    if not _is_forest(loaded):
        raise InputError(f"{_name(model)}: has no trees to explain: give a forest")
    ids = loaded.vocabulary.ids([*earlier, word])
    before = ids[int(ids[0] == START) : -1]
    if START in before or END in before or ids[-1] == START:
        raise InputError("the words to explain have <s> or </s> inside them: give one sentence")
    if unknown := [own for own in (*earlier, word) if own not in loaded.vocabulary]:
        log.warning("outside the vocabulary, and read as <unk>: %s", " ".join(unknown))
    return explain_prediction(loaded, before, int(ids[-1]))


def export_arpa(
    model: PathLike | WordModel,
    out: PathLike,
    jobs: int | None = None,
    queries: int = 10_000_000,
    heldout: PathLike | None = None,
) -> dict[str, float]:
    """Write a model as ARPA to `out`, compressed as its suffix says, or to `-`.

    An n-gram model is written exactly, and a forest as a back-off model that approximates it.

    Args:
        queries: The most n-grams to ask a forest about. More take longer and lose less.
        heldout: A text to measure the loss on. It has no effect on the file.

    Returns:
        The perplexities of `heldout`, if given: `forest`, `arpa` and `kneser_ney`, or only `arpa`.
    """
    if queries < 0:
        raise InputError(f"--queries is {queries}: give 0 or more")
    refuse_overwriting(out, [None if isinstance(model, WordModel) else model, heldout])
    if str(out) != "-":
        require_writable(out)
    loaded = model if isinstance(model, WordModel) else load_model(model, jobs)
    text = None if heldout is None else _read_heldout(heldout, loaded, _name(model), jobs)
    compared: dict[str, WordModel]
    if isinstance(loaded, NgramModel):
        exported, compared = loaded, {"arpa": loaded}
    elif _is_forest(loaded):
        from rflm.forest.approximation import approximate

        exported = approximate(loaded, queries, jobs)
        compared = {"forest": loaded, "arpa": exported, "kneser_ney": loaded.ngram}
    else:
        raise InputError(f"{_name(model)}: has no ARPA form: give an n-gram model or a forest")
    write_arpa(exported, out, jobs)
    if text is None:
        return {}
    return {name: math.exp(-own.score(text, jobs).mean()) for name, own in compared.items()}


def _read_heldout(path: PathLike, model: WordModel, name: PathLike, jobs: int | None) -> Corpus:
    corpus, _ = read_corpus(path, model.vocabulary, jobs)
    require_sentences(corpus, path)
    warn_of_unknown_words(corpus, path, name)
    return corpus


def _is_forest(model: WordModel) -> TypeGuard["Forest | ClassicForest"]:
    """By its kind, so that an n-gram model's user need not wait for the forests to be imported."""
    return getattr(model, "kind", None) in ("forest", "classic")


def _name(model: PathLike | WordModel) -> PathLike:
    return "the model" if isinstance(model, WordModel) else model
