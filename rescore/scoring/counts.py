"""Error counts. They add up, where rates would have to be weighted."""

from dataclasses import asdict, astuple, dataclass
from typing import Any


@dataclass(frozen=True)
class ErrorCounts:
    """The edits of any number of utterances; `sum` and `+` pool them."""

    correct: int = 0
    substitutions: int = 0
    insertions: int = 0
    deletions: int = 0
    utterances: int = 0
    wrong_utterances: int = 0

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        if not isinstance(other, ErrorCounts):
            return NotImplemented
        return ErrorCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __radd__(self, other: int) -> "ErrorCounts":
        return self if other == 0 else NotImplemented

    @property
    def errors(self) -> int:
        return self.substitutions + self.insertions + self.deletions

    @property
    def ref_length(self) -> int:
        return self.correct + self.substitutions + self.deletions

    @property
    def error_rate(self) -> float | None:
        """Errors per hundred reference units; None if the references are empty."""
        return 100 * self.errors / self.ref_length if self.ref_length else None

    def to_dict(self) -> dict[str, Any]:
        totals = {name: getattr(self, name) for name in ("errors", "ref_length", "error_rate")}
        return totals | asdict(self)
