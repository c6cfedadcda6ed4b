"""Language models for rescoring: train them, store them and score text with them."""

from typing import TYPE_CHECKING

from rflm.runtime.exports import lazy_exports

if TYPE_CHECKING:
    from rflm.evaluation import Perplexity, Scores, perplexity, score
    from rflm.forest.explanation import Explanation
    from rflm.inspection import explain, export_arpa, info
    from rflm.loading import load_model
    from rflm.model import WordModel
    from rflm.ngram.model import NgramModel
    from rflm.runtime.errors import InputError
    from rflm.storage import save_model
    from rflm.text.corpus import Corpus
    from rflm.text.reading import encode_sentences, read_corpus, read_vocabulary
    from rflm.text.vocabulary import Vocabulary
    from rflm.training import adapt, train

__all__ = [
    "Corpus",
    "Explanation",
    "InputError",
    "NgramModel",
    "Perplexity",
    "Scores",
    "Vocabulary",
    "WordModel",
    "adapt",
    "encode_sentences",
    "explain",
    "export_arpa",
    "info",
    "load_model",
    "perplexity",
    "read_corpus",
    "read_vocabulary",
    "save_model",
    "score",
    "train",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Corpus": "rflm.text.corpus",
        "Explanation": "rflm.forest.explanation",
        "InputError": "rflm.runtime.errors",
        "NgramModel": "rflm.ngram.model",
        "Perplexity": "rflm.evaluation",
        "Scores": "rflm.evaluation",
        "Vocabulary": "rflm.text.vocabulary",
        "WordModel": "rflm.model",
        "adapt": "rflm.training",
        "encode_sentences": "rflm.text.reading",
        "explain": "rflm.inspection",
        "export_arpa": "rflm.inspection",
        "info": "rflm.inspection",
        "load_model": "rflm.loading",
        "perplexity": "rflm.evaluation",
        "read_corpus": "rflm.text.reading",
        "read_vocabulary": "rflm.text.reading",
        "save_model": "rflm.storage",
        "score": "rflm.evaluation",
        "train": "rflm.training",
    },
)
