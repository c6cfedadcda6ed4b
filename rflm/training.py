"""Training a model from text files."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from rflm.model import WordModel
from rflm.ngram.arpa_writer import write_arpa
from rflm.ngram.kneser_ney import check_order, estimate_kneser_ney
from rflm.ngram.model import NgramModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, refuse_overwriting
from rflm.runtime.threads import thread_count
from rflm.storage import save_model
from rflm.text.corpus import Corpus
from rflm.text.coverage import require_known_words, require_sentences
from rflm.text.reading import read_corpora, read_corpus, read_vocabulary
from rflm.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

DEFAULT_ORDER = 4


@dataclass(frozen=True)
class TrainingJob:
    """What a trainer is given: the texts as ids, and the arguments of `train`."""

    corpus: Corpus
    heldout: Corpus | None
    vocabulary: Vocabulary
    order: int | None
    fold_heldout: bool
    trees: int | None
    seed: int
    jobs: int | None


def _train_kneser_ney(job: TrainingJob) -> NgramModel:
    corpus = job.corpus
    if job.heldout is not None and job.fold_heldout:
        corpus = Corpus.concatenate([corpus, job.heldout])
    elif job.heldout is not None:
        log.info("a Kneser-Ney model uses held-out text only with --fold-heldout")
    return estimate_kneser_ney(corpus, job.vocabulary, job.order or DEFAULT_ORDER, job.jobs)


TRAINERS = {"kn": _train_kneser_ney}


def train(
    text: PathLike,
    model: PathLike,
    kind: str = "kn",
    order: int | None = None,
    heldout: PathLike | None = None,
    fold_heldout: bool = False,
    vocab: PathLike | None = None,
    trees: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> WordModel:
    """Train a model on `text`, a sentence a line; write it to the file `model`; and return it.

    A Kneser-Ney model whose name ends in `.arpa` or `.arpa.gz` is written as ARPA.

    Args:
        kind: `kn` is interpolated modified Kneser-Ney.
        order: The number of words in an n-gram, the predicted one included; 4 by default.
        heldout: Text to prune and fit a forest on.
        fold_heldout: Count the held-out text too, once it has served for that.
        vocab: A word list or a `words.txt`; other words become `<unk>`. By default, the
            vocabulary is the words of the text that is counted.
        trees: The number of trees in a forest.
        seed: The same seed gives the same model, whatever `jobs` is.
        jobs: The number of threads; by default, one a core.
    """
    if kind not in TRAINERS:
        raise InputError(f"--kind is {kind!r}: give one of {', '.join(TRAINERS)}")
    if order is not None:
        check_order(order)
    thread_count(jobs)
    refuse_overwriting(model, [text, heldout, vocab])
    _require_writable(model)
    texts = _read_texts(text, heldout, fold_heldout, vocab, jobs)
    trained = TRAINERS[kind](TrainingJob(*texts, order, fold_heldout, trees, seed, jobs))
    if isinstance(trained, NgramModel) and str(model).endswith((".arpa", ".arpa.gz")):
        write_arpa(trained, model, jobs)
    else:
        save_model(trained, model)
    return trained


def _require_writable(model: PathLike) -> None:
    """Find out before training, which may take long."""
    place = Path(model).resolve()
    if place.is_dir() or str(model) == "-":
        raise InputError(f"{model}: a model is one file: name a file")
    folder = next(parent for parent in place.parents if parent.exists())
    is_device = place.exists() and not place.is_file()
    if not is_device and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{model}: cannot write in {folder}: name another place")


def _read_texts(
    text: PathLike,
    heldout: PathLike | None,
    fold_heldout: bool,
    vocab: PathLike | None,
    jobs: int | None,
) -> tuple[Corpus, Corpus | None, Vocabulary]:
    paths = [text] if heldout is None else [text, heldout]
    counted = paths if fold_heldout else [text]
    fixed = None if vocab is None else read_vocabulary(vocab)
    corpora, vocabulary = read_corpora(counted, fixed, jobs)
    corpora += [read_corpus(path, vocabulary, jobs)[0] for path in paths[len(counted) :]]
    for path, corpus in zip(paths, corpora, strict=True):
        require_sentences(corpus, path)
        require_known_words(corpus, path, vocab or text)
    return corpora[0], None if heldout is None else corpora[1], vocabulary
