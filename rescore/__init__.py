"""Rescoring speech recognition output, and measuring what that gains."""

from typing import TYPE_CHECKING

from rflm.runtime.exports import lazy_exports

if TYPE_CHECKING:
    from rescore.decoding import decode
    from rescore.formats.reading import read_lattices
    from rescore.formats.symbols import read_word_table
    from rescore.lattice.batch import LatticeBatch
    from rescore.lattice.best_path import best_paths
    from rescore.scoring.comparison import Comparison, compare
    from rescore.scoring.counts import ErrorCounts
    from rescore.scoring.scores import Score, score
    from rescore.tuning.tuner import Tuning, tune
    from rescore.tuning.weights import Weights
    from rflm.runtime.errors import InputError

__all__ = [
    "Comparison",
    "ErrorCounts",
    "InputError",
    "LatticeBatch",
    "Score",
    "Tuning",
    "Weights",
    "best_paths",
    "compare",
    "decode",
    "read_lattices",
    "read_word_table",
    "score",
    "tune",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Comparison": "rescore.scoring.comparison",
        "ErrorCounts": "rescore.scoring.counts",
        "InputError": "rflm.runtime.errors",
        "LatticeBatch": "rescore.lattice.batch",
        "Score": "rescore.scoring.scores",
        "Tuning": "rescore.tuning.tuner",
        "Weights": "rescore.tuning.weights",
        "best_paths": "rescore.lattice.best_path",
        "compare": "rescore.scoring.comparison",
        "decode": "rescore.decoding",
        "read_lattices": "rescore.formats.reading",
        "read_word_table": "rescore.formats.symbols",
        "score": "rescore.scoring.scores",
        "tune": "rescore.tuning.tuner",
    },
)
