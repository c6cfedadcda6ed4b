"""The default forest: groves, the Kneser-Ney orders and a network, mixed by a gate."""

import logging
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rflm.adaptive.cache import DocumentCache
from rflm.forest.components import NgramOrders, SentenceCache
from rflm.forest.grove import CountedTree, Feature, Grove
from rflm.forest.mixture import Mixture
from rflm.neural.gate import FEWEST_TOKENS, Gate
from rflm.neural.network import WINDOW, Network, Weights
from rflm.ngram.model import NgramModel
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.runtime.threads import ordered_map
from rflm.storage import Arrays, nest, unnest
from rflm.text.corpus import Corpus
from rflm.text.splitting import at_most, new_enough

log = logging.getLogger(__name__)

MOST_GATE_TOKENS = 400_000


class Forest(Mixture):
    """It holds three gates: its own, one that adds the caches, and one for its cached baseline."""

    kind: ClassVar[str] = "forest"

    def __init__(
        self,
        ngram: NgramModel,
        classes: Ints,
        groves: list[Grove],
        network: Network,
        sentences: Ints,
        settings: dict[str, Any],
    ) -> None:
        """`sentences` has the hash of each counted sentence. The gates are set afterwards."""
        super().__init__(ngram, WINDOW, [NgramOrders(ngram), *groves, SentenceCache(), network])
        self.classes, self.groves, self.network = classes, groves, network
        self.sentences = sentences
        self.order = ngram.order
        self.settings = {
            **settings,
            "order": ngram.order,
            "trees": sum(len(grove.trees) for grove in groves),
            "ngram": ngram.settings,
            "groves": [
                {"name": grove.name, "features": grove.features, "trees": len(grove.trees)}
                for grove in groves
            ],
        }
        cache = DocumentCache()
        cached = Mixture(ngram, WINDOW, [*self.sources, cache])
        rival = cached.rival = Mixture(ngram, WINDOW, [NgramOrders(ngram), cache])
        self._cached = {"cached": cached, "cached_baseline": rival}

    @property
    def _mixtures(self) -> dict[str, Mixture]:
        return {"plain": self, **self._cached}

    @property
    def gates(self) -> dict[str, Gate]:
        return {name: mixture.gate for name, mixture in self._mixtures.items()}

    @gates.setter
    def gates(self, gates: dict[str, Gate]) -> None:
        for name, mixture in self._mixtures.items():
            mixture.gate = gates[name]

    @property
    def cached(self) -> Mixture:
        return self._cached["cached"]

    def fitted_gates(
        self, text: Corpus, seed: int, jobs: int | None, starts: Mapping[str, Gate] | None = None
    ) -> dict[str, Gate]:
        """Gates fitted on `text`, which the model has not counted; from `starts`, if given."""
        text = _with_short_documents(at_most(text, MOST_GATE_TOKENS), seed)
        examples = self.cached.examples(text, jobs)

        def fit(name: str) -> tuple[str, Gate]:
            start = starts[name] if starts else None
            return name, self._mixtures[name].fitted_gate(examples, seed, start)

        return dict(ordered_map(fit, self._mixtures, jobs))

    def adapted(self, text: Corpus, name: PathLike, seed: int, jobs: int | None) -> "Forest":
        """This forest with its gates trained further on `text`, which errors call `name`."""
        text = text.select(new_enough(text, self.sentences, name))
        if len(text.tokens) < FEWEST_TOKENS:
            raise InputError(
                f"{name}: has {len(text.tokens)} usable tokens, too few to fit a gate on: "
                f"give {FEWEST_TOKENS} or more"
            )
        forest = self.from_arrays({**self.settings, "adapted": True}, self.arrays())
        with threadpool_limits(1):
            forest.gates = self.fitted_gates(text, seed, jobs, self.gates)
        if forest.gate is self.gate:
            log.info("%s: no gate did better on it than the model's own, which is kept", name)
        return forest

    @classmethod
    def from_arrays(cls, settings: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Forest":
        def tree(place: int, number: int) -> CountedTree:
            return CountedTree(
                *(arrays[f"trees/{place}/{number}/{n}"] for n in CountedTree._fields)
            )

        classes = arrays["classes"]
        groves = [
            Grove(
                own["name"],
                [Feature(*feature) for feature in own["features"]],
                classes,
                [tree(place, number) for number in range(own["trees"])],
            )
            for place, own in enumerate(settings["groves"])
        ]
        ngram = NgramModel.from_arrays(settings["ngram"], unnest("ngram", arrays))
        network = Network(Weights(**unnest("network", arrays)))
        forest = cls(ngram, classes, groves, network, arrays["sentences"], settings)
        forest.gates = {name: Gate(**unnest(f"gates/{name}", arrays)) for name in forest._mixtures}
        return forest

    def arrays(self) -> Arrays:
        arrays = {"classes": self.classes, "sentences": self.sentences}
        arrays |= nest("ngram", self.ngram.arrays())
        arrays |= nest("network", self.network.weights._asdict())
        for place, grove in enumerate(self.groves):
            for number, tree in enumerate(grove.trees):
                arrays |= nest(f"trees/{place}/{number}", tree._asdict())
        for name, gate in self.gates.items():
            arrays |= nest(f"gates/{name}", gate._asdict())
        return arrays


def _with_short_documents(text: Corpus, seed: int) -> Corpus:
    """Cut the last quarter of a text up, so that gates also learn what little context is worth."""
    starts = text.sentence_starts
    last_quarter = starts[3 * len(starts) // 4 :]
    cuts = last_quarter[np.random.default_rng(seed).random(len(last_quarter)) < 1 / 50]
    return Corpus(text.tokens, np.union1d(text.document_starts, cuts), text.oov_places)
