"""What a job found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rescore.scoring.bootstrap import Interval
from rescore.scoring.comparison import Comparison
from rescore.scoring.scores import Score
from rescore.tuning.tuner import Tuning


@dataclass(frozen=True, eq=False)
class SystemResult:
    """One system: tuned on the development set, and scored on the test set."""

    dev: Tuning
    test: Score
    hypotheses: Mapping[str, str] = field(repr=False)
    """Of the test set."""


@dataclass(frozen=True, eq=False)
class Results:
    """Every system by name, beginning with `first-pass`."""

    systems: Mapping[str, SystemResult]
    baseline: str | None
    """The name of the n-gram system that the others are compared with."""
    comparisons: Sequence[Comparison]
    """On the test set. A is the first pass or the baseline, and B the system set against it."""
    inputs: Mapping[str, object]
    """The files and settings that the job was given."""
    notes: Sequence[str]
    """What a reader must know before trusting the figures."""

    def interval(self, name: str) -> Interval | None:
        """The 95% interval of a system's error rate on the test set."""
        for comparison in self.comparisons:
            if name in comparison.names:
                bootstrap = comparison.bootstrap
                return bootstrap.a if name == comparison.names[0] else bootstrap.b
        raise KeyError(name)
