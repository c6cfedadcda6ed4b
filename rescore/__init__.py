"""Rescoring speech recognition output, and measuring what that gains."""

from typing import TYPE_CHECKING

from rflm.runtime.exports import lazy_exports

if TYPE_CHECKING:
    from rescore.applying import apply, convert
    from rescore.decoding import decode
    from rescore.dropins.grid import score_grid
    from rescore.formats.reading import read_lattices
    from rescore.formats.symbols import read_word_table
    from rescore.formats.writing import write_lattices
    from rescore.job.results import Results
    from rescore.job.runner import run
    from rescore.lattice.batch import LatticeBatch
    from rescore.lattice.best_path import best_paths
    from rescore.rescoring.old_lm import load_old_lm
    from rescore.rescoring.options import RescoringOptions
    from rescore.rescoring.rescorer import Rescorer
    from rescore.scoring.comparison import Comparison, compare
    from rescore.scoring.counts import ErrorCounts
    from rescore.scoring.scores import Score, score
    from rescore.tools.confidence import ConfusionNetwork, TimedWord, ctm, posteriors
    from rescore.tools.drawing import draw
    from rescore.tools.nbest import RankedHypothesis, nbest
    from rescore.tools.oracle import Oracle, oracle
    from rescore.tools.pruning import prune
    from rescore.tools.statistics import Statistics, stats
    from rescore.tuning.tuner import Tuning, tune
    from rescore.tuning.weights import Weights
    from rflm.runtime.errors import InputError

__all__ = [
    "Comparison",
    "ConfusionNetwork",
    "ErrorCounts",
    "InputError",
    "LatticeBatch",
    "Oracle",
    "RankedHypothesis",
    "Rescorer",
    "RescoringOptions",
    "Results",
    "Score",
    "Statistics",
    "TimedWord",
    "Tuning",
    "Weights",
    "apply",
    "best_paths",
    "compare",
    "convert",
    "ctm",
    "decode",
    "draw",
    "load_old_lm",
    "nbest",
    "oracle",
    "posteriors",
    "prune",
    "read_lattices",
    "read_word_table",
    "run",
    "score",
    "score_grid",
    "stats",
    "tune",
    "write_lattices",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Comparison": "rescore.scoring.comparison",
        "ConfusionNetwork": "rescore.tools.confidence",
        "ErrorCounts": "rescore.scoring.counts",
        "InputError": "rflm.runtime.errors",
        "LatticeBatch": "rescore.lattice.batch",
        "Oracle": "rescore.tools.oracle",
        "RankedHypothesis": "rescore.tools.nbest",
        "Rescorer": "rescore.rescoring.rescorer",
        "RescoringOptions": "rescore.rescoring.options",
        "Results": "rescore.job.results",
        "Score": "rescore.scoring.scores",
        "Statistics": "rescore.tools.statistics",
        "TimedWord": "rescore.tools.confidence",
        "Tuning": "rescore.tuning.tuner",
        "Weights": "rescore.tuning.weights",
        "apply": "rescore.applying",
        "best_paths": "rescore.lattice.best_path",
        "compare": "rescore.scoring.comparison",
        "convert": "rescore.applying",
        "ctm": "rescore.tools.confidence",
        "decode": "rescore.decoding",
        "draw": "rescore.tools.drawing",
        "load_old_lm": "rescore.rescoring.old_lm",
        "nbest": "rescore.tools.nbest",
        "oracle": "rescore.tools.oracle",
        "posteriors": "rescore.tools.confidence",
        "prune": "rescore.tools.pruning",
        "read_lattices": "rescore.formats.reading",
        "read_word_table": "rescore.formats.symbols",
        "run": "rescore.job.runner",
        "score": "rescore.scoring.scores",
        "score_grid": "rescore.dropins.grid",
        "stats": "rescore.tools.statistics",
        "tune": "rescore.tuning.tuner",
        "write_lattices": "rescore.formats.writing",
    },
)
