"""Rescoring speech recognition output, and measuring what that gains."""

from rflm.runtime.exports import lazy_exports

_HOMES = {
    "Comparison": "rescore.scoring.comparison",
    "ErrorCounts": "rescore.scoring.counts",
    "InputError": "rflm.runtime.errors",
    "Score": "rescore.scoring.scores",
    "compare": "rescore.scoring.comparison",
    "score": "rescore.scoring.scores",
}

__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
