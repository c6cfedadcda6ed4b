"""Training a model from text files."""

import logging
from typing import TYPE_CHECKING, Any

from rflm.loading import load_model
from rflm.model import WordModel
from rflm.ngram.arpa_writer import write_arpa
from rflm.ngram.kneser_ney import check_order, estimate_kneser_ney
from rflm.ngram.model import NgramModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import COMPRESSION_SUFFIXES, PathLike, refuse_overwriting, require_writable
from rflm.runtime.threads import thread_count
from rflm.storage import save_model
from rflm.text.corpus import Corpus
from rflm.text.coverage import require_known_words, require_sentences
from rflm.text.reading import read_corpora, read_corpus, read_vocabulary
from rflm.text.splitting import set_aside, with_heldout
from rflm.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from rflm.forest.classic import ClassicForest
    from rflm.forest.multiscale import Forest

log = logging.getLogger(__name__)

KINDS = ("forest", "classic", "kn")
CLASSIC_TREES = 100
MOST_FOREST_ORDER = 16
MOST_TREES = 10_000
MOST_EFFORT = 100


def train(
    text: PathLike,
    model: PathLike,
    kind: str = "forest",
    order: int = 4,
    heldout: PathLike | None = None,
    fold_heldout: bool = False,
    vocab: PathLike | None = None,
    trees: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    effort: float = 1.0,
    sample: float = 1.0,
    randomise: bool = True,
) -> WordModel:
    """Train a model on `text`, a sentence a line; write it to the file `model`; and return it.

    A Kneser-Ney model whose name ends in `.arpa`, compressed or not, is written as ARPA.

    Args:
        kind: `forest` is the most accurate; `classic` is the forest of Xu and Jelinek; `kn` is
            interpolated modified Kneser-Ney.
        order: The number of words in an n-gram, the predicted one included.
        heldout: Text to prune and fit a forest on. By default some of `text` is set aside for
            that, and counted afterwards.
        fold_heldout: Count the held-out text too, once it has served for that.
        vocab: A word list or a `words.txt`; other words become `<unk>`. By default, the
            vocabulary is the words of the text that is counted.
        trees: The number of trees in a forest; by default 100 for `classic`.
        seed: The same seed gives the same model, whatever `jobs` is.
        jobs: The number of threads; by default, one a core.
        effort: Scales the default forest's trees and training time, for accuracy.
        sample: The share of the n-gram types that each classic tree is grown on.
        randomise: False gives the one classic tree that tries every position at every node.
    """
    _check_settings(kind, order, trees, seed, effort, sample, randomise)
    thread_count(jobs)
    refuse_overwriting(model, [text, heldout, vocab])
    require_writable(model)
    as_arpa = _names_arpa(model)
    if as_arpa and kind != "kn":
        raise InputError(f"{model}: ARPA cannot hold a forest: add --kind kn, or name another file")
    corpus, held, vocabulary = _read_texts(text, heldout, fold_heldout, vocab, jobs)
    trained: NgramModel | ClassicForest | Forest
    if kind == "kn":
        if held is not None and fold_heldout:
            corpus = Corpus.concatenate([corpus, held])
        elif held is not None:
            log.info("a Kneser-Ney model uses held-out text only with --fold-heldout")
        trained = estimate_kneser_ney(corpus, vocabulary, order, jobs)
    else:
        if held is None or heldout is None:
            texts = set_aside(corpus, text)
        else:
            texts = with_heldout(corpus, held, fold_heldout, heldout)
        if len(texts.grown.tokens) == texts.grown.sentence_count:
            raise InputError(f"{text}: has too few words for a forest: use --kind kn")
        shared: dict[str, Any] = {"order": order, "seed": seed, "jobs": jobs}
        if kind == "classic":
            from rflm.forest.classic_training import train_classic

            shared["trees"] = trees or (CLASSIC_TREES if randomise else 1)
            trained = train_classic(texts, vocabulary, sample=sample, randomise=randomise, **shared)
        else:
            from rflm.forest.multiscale_training import train_forest

            trained = train_forest(texts, vocabulary, trees=trees, effort=effort, **shared)
    if as_arpa and isinstance(trained, NgramModel):
        write_arpa(trained, model, jobs)
    else:
        save_model(trained, model)
    return trained


def adapt(
    model: PathLike | WordModel,
    text: PathLike,
    out: PathLike,
    seed: int = 0,
    jobs: int | None = None,
) -> WordModel:
    """Refit a forest's gates on `text`, from the domain of use; write it to `out`; and return it.

    Nothing is counted, so `text` must not be part of what the model was trained on.
    """
    from rflm.forest.multiscale import Forest

    _check_seed(seed)
    file = None if isinstance(model, WordModel) else model
    refuse_overwriting(out, [file, text])
    require_writable(out)
    if _names_arpa(out):
        raise InputError(f"{out}: ARPA cannot hold a forest: name another file")
    forest = model if file is None else load_model(file, jobs)
    name = file or "the model"
    if not isinstance(forest, Forest):
        raise InputError(f"{name}: has no gate to adapt: train a model with --kind forest")
    corpus, _ = read_corpus(text, forest.vocabulary, jobs)
    require_sentences(corpus, text)
    require_known_words(corpus, text, name)
    adapted = forest.adapted(corpus, text, seed, jobs)
    save_model(adapted, out)
    return adapted


def _check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed is {seed}: give 0 or more")


def _check_settings(
    kind: str,
    order: int,
    trees: int | None,
    seed: int,
    effort: float,
    sample: float,
    randomise: bool,
) -> None:
    if kind not in KINDS:
        raise InputError(f"--kind is {kind!r}: give one of {', '.join(KINDS)}")
    check_order(order)
    _check_seed(seed)
    if kind != "kn" and not 2 <= order <= MOST_FOREST_ORDER:
        raise InputError(f"--order is {order}: give a forest 2 to {MOST_FOREST_ORDER}")
    if trees is not None and not 1 <= trees <= MOST_TREES:
        raise InputError(f"--trees is {trees}: give 1 to {MOST_TREES}")
    if not 0 < effort <= MOST_EFFORT:
        raise InputError(f"--effort is {effort}: give more than 0 and at most {MOST_EFFORT}")
    if not 0 < sample <= 1:
        raise InputError(f"--sample is {sample}: give more than 0 and at most 1")
    if effort != 1 and kind != "forest":
        raise InputError("--effort goes with --kind forest: leave it out")
    if (sample != 1 or not randomise) and kind != "classic":
        raise InputError("--sample and --no-randomise go with --kind classic: add that")
    if not randomise and sample == 1 and (trees or 1) > 1:
        raise InputError("with --no-randomise every tree would be the same: leave out --trees")


def _names_arpa(path: PathLike) -> bool:
    return str(path).lower().endswith(tuple(f".arpa{own}" for own in ("", *COMPRESSION_SUFFIXES)))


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
