"""What a cache sees in rescoring: first-pass hypotheses of the speaker's other utterances."""

from collections.abc import Iterable

import numpy as np

from rescore.decoding import best_words
from rescore.formats.specifiers import parse_input
from rescore.formats.symbols import WordTable
from rescore.formats.transcripts import TableSource, read_speakers
from rescore.lattice.batch import FINAL, LatticeBatch
from rescore.sequences import Sequences
from rescore.tuning.weights import Weights
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.text.corpus import Corpus

MOST_TOKENS = 2000
"""A context is the nearest utterances up to this size, which bounds the work for each lattice."""


def find_speakers(
    source: PathLike, utt2spk: TableSource | None, option: str, otherwise: TableSource | None = None
) -> TableSource:
    """`utt2spk`, or the file of that name in the decode directory `source`, or `otherwise`."""
    if utt2spk is not None:
        return utt2spk
    folder = parse_input(source).path
    if folder is not None and (folder / "utt2spk").is_file():
        return folder / "utt2spk"
    if otherwise is None:
        raise InputError(
            f"{source}: --cache needs to know which utterances belong together: "
            f"pass a file of utterance ids and their speakers or recordings as {option}"
        )
    return otherwise


class Contexts:
    """The best path of each of `batches` under `weights`, grouped by `utt2spk` in input order."""

    def __init__(
        self,
        batches: Iterable[LatticeBatch],
        words: WordTable,
        weights: Weights,
        utt2spk: TableSource,
    ) -> None:
        ids: list[str] = []
        values: list[Ints] = [np.empty(0, np.int32)]
        lengths: list[Ints] = [np.empty(0, np.int64)]
        for batch in batches:
            words.check(batch)
            spoken = best_words(batch, weights)
            values.append(np.insert(spoken.values, np.cumsum(spoken.lengths), FINAL))
            lengths.append(spoken.lengths + 1)
            ids += batch.ids
        speakers = read_speakers(utt2spk, ids)
        order = np.argsort(speakers, kind="stable")
        sentences = Sequences.from_lengths(np.concatenate(values), np.concatenate(lengths))
        self._sentences, self._speakers = sentences.take(order), speakers[order]
        self._places = {ids[row]: place for place, row in enumerate(order.tolist())}

    def of(self, batch: LatticeBatch, word_ids: Ints) -> list[Corpus | None]:
        """The context of each lattice, in the ids of a model; `word_ids` is its `Lexicon`'s."""
        found = (word_ids[self._nearest(self._places[key])] for key in batch.ids)
        return [Corpus(own, np.array([0, len(own)])) if len(own) else None for own in found]

    def _nearest(self, place: int) -> Ints:
        """The words around an utterance: the next but one, the last but one, the next, the last."""
        speaker = self._speakers[place]
        first = max(int(np.searchsorted(self._speakers, speaker)), place - MOST_TOKENS)
        stop = min(int(np.searchsorted(self._speakers, speaker, "right")), place + MOST_TOKENS)
        near = Sequences(self._sentences.values, self._sentences.starts[first : stop + 1])
        others = np.argsort(abs(np.arange(first, stop) - place), kind="stable")[1:]
        lengths = near.lengths[others]
        others = others[np.cumsum(lengths) - lengths < MOST_TOKENS]
        return near.take(others[::-1]).values[-MOST_TOKENS:]
