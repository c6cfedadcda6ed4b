"""The sources of the distributions that a gate mixes."""

from typing import NamedTuple, Protocol

import numpy as np

from rflm.forest.window import Queries
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Floats
from rflm.text.vocabulary import START


class Evidence(NamedTuple):
    probabilities: Floats
    """A row a query, a column a component. Each component sums to 1 over the vocabulary."""
    signs: Floats
    """A row a state: what the gate may know. It never depends on the word being predicted."""


class Source(Protocol):
    name: str

    @property
    def components(self) -> list[str]: ...

    def evidence(self, queries: Queries) -> Evidence: ...


class NgramOrders:
    """The Kneser-Ney model, cut off at each order."""

    name = "n-gram"

    def __init__(self, ngram: NgramModel) -> None:
        self.ngram = ngram

    @property
    def components(self) -> list[str]:
        return [f"order {order}" for order in range(1, self.ngram.order + 1)]

    def evidence(self, queries: Queries) -> Evidence:
        backoffs, successors = self.ngram.history_statistics(queries.states[:, :1])
        signs = np.hstack((backoffs, np.log1p(successors), successors > 0), dtype=np.float32)
        return Evidence(queries.by_order, signs)


def share_or(counts: Floats, totals: Floats, otherwise: Floats) -> Floats:
    """Relative frequencies, with another distribution standing in where nothing was counted."""
    return np.where(totals > 0, counts / np.maximum(totals, 1), otherwise).astype(np.float32)


class SentenceCache:
    """The words of the window but the last, which is seldom said twice running."""

    name = "sentence"

    @property
    def components(self) -> list[str]:
        return ["earlier words"]

    def evidence(self, queries: Queries) -> Evidence:
        earlier = queries.histories[1:]
        lengths = (earlier != START).sum(axis=0)
        counts = (earlier[:, queries.owners] == queries.words).sum(axis=0) * (
            queries.words != START
        )
        shares = share_or(counts, lengths[queries.owners], queries.by_order[:, 0])
        signs = (np.log1p(lengths), lengths == 0, queries.histories[0] == START)
        return Evidence(shares[:, None], np.stack(signs, axis=1, dtype=np.float32))
