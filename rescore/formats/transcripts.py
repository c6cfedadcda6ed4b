"""Kaldi's text tables, a line an utterance: transcripts and `utt2spk`."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from rescore.sequences import Sequences
from rflm.runtime.arrays import Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, write_text
from rflm.text.corpus import split_words
from rflm.text.fields import read_blocks, split_fields
from rflm.text.word_table import WordTable

TableSource = PathLike | Mapping[str, str]
"""A file, or its contents as a mapping from utterance ids."""

IDS_NAMED = 10


@dataclass(frozen=True, eq=False)
class Transcripts:
    """Utterances as indices into a list of words, so that each spelling is dealt with only once."""

    source: str
    """What messages call them."""
    ids: list[str]
    utterances: Sequences
    words: Sequence[str]

    def words_of(self, utterance: int) -> list[str]:
        return [self.words[word] for word in self.utterances[utterance].tolist()]

    def word_counts(self) -> dict[str, int]:
        counts = np.bincount(self.utterances.values)
        return {self.words[word]: int(counts[word]) for word in np.flatnonzero(counts).tolist()}


def canonical(text: str) -> str:
    """The one spelling of all those that Unicode holds to be equal."""
    return unicodedata.normalize("NFC", text)


def name_some(utterances: Sequence[str]) -> str:
    """The first few ids, for a message. Characters that would not show are spelled out."""
    shown = (key[:80] for key in utterances[:IDS_NAMED])
    named = " ".join(key if key.isprintable() else repr(key) for key in shown)
    others = len(utterances) - IDS_NAMED
    return f"{named} and {others} more" if others > 0 else named


def find_ids(wanted: list[str], ids: list[str]) -> Ints:
    """The place of each of `wanted` in `ids`, or -1."""
    if wanted == ids:
        return np.arange(len(ids))
    places = dict(zip(ids, range(len(ids)), strict=True))
    return np.fromiter(map(places.get, wanted, repeat(-1)), np.int64, len(wanted))


def read_transcripts(source: TableSource, role: str = "transcripts") -> Transcripts:
    """Read lines of an id and then words. `role` names a mapping, which has no file name."""
    if isinstance(source, Mapping):
        return _parse(["".join(_lines_of(source, role)).encode()], role)
    return _parse((block.text for block in read_blocks(source)), str(source))


def _lines_of(texts: Mapping[str, str], role: str) -> Iterator[str]:
    for key, text in texts.items():
        if not (isinstance(key, str) and split_words(key) == [key] and isinstance(text, str)):
            raise InputError(
                f"{role}: utterance {key!r}: an id must be a string without spaces, and its text "
                "a string: join lists of words"
            )
        yield f"{key} {text}".replace("\r", " ").replace("\n", " ") + "\n"


def _parse(blocks: Iterable[bytes], source: str) -> Transcripts:
    id_table, word_table = WordTable(), WordTable()
    nothing: Ints = np.empty(0, np.int32)
    keys, words, sizes = [nothing], [nothing], [nothing]
    for block in blocks:
        # A table takes <UNK> for <unk>, as models do. Doubling the bracket keeps them apart.
        fields = split_fields(canonical(block.decode()).replace("<", "<<").encode())
        sizes.append(np.diff(fields.line_starts))
        firsts = fields.line_starts[:-1][sizes[-1] > 0]
        is_word = np.ones(len(fields.spans), bool)
        is_word[firsts] = False
        keys.append(id_table.add(fields.text, fields.spans[firsts]))
        words.append(word_table.add(fields.text, fields.spans.compress(is_word, axis=0)))
    key_numbers, line_sizes = np.concatenate(keys), np.concatenate(sizes)
    spellings = _spellings(id_table)
    ids = [spellings[number] for number in key_numbers.tolist()]
    if (np.diff(key_numbers) != 1).any():
        raise _repeated_ids(ids, np.flatnonzero(line_sizes) + 1, source)
    utterances = Sequences.from_lengths(np.concatenate(words), line_sizes[line_sizes > 0] - 1)
    return Transcripts(source, ids, utterances, _spellings(word_table))


def _spellings(table: WordTable) -> list[str]:
    return table.vocabulary().spellings.tobytes().decode().replace("<<", "<").split("\n")[:-1]


def _repeated_ids(ids: list[str], lines: Ints, source: str) -> InputError:
    places: dict[str, list[int]] = {}
    for key, line in zip(ids, lines.tolist(), strict=True):
        places.setdefault(key, []).append(line)
    repeated = [key for key, found in places.items() if len(found) > 1]
    first, again, *_ = places[repeated[0]]
    return InputError(
        f"{source}: line {again} repeats the id of line {first} (repeated: {name_some(repeated)}): "
        "begin each line with an utterance id of its own"
    )


def read_speakers(utt2spk: TableSource, ids: list[str]) -> Ints:
    """The speaker of each of `ids`, numbered from 0."""
    table = read_transcripts(utt2spk, "utt2spk")
    speakers = table.utterances.take(find_ids(ids, table.ids))
    if lacking := [ids[row] for row in np.flatnonzero(speakers.lengths != 1)]:
        raise InputError(
            f"{table.source}: no single speaker for {name_some(lacking)}: "
            "give every utterance a line with its id and its speaker"
        )
    return np.unique(speakers.values, return_inverse=True)[1]


def write_transcripts(target: PathLike, texts: Mapping[str, str]) -> None:
    """Write Kaldi text to a file or `-`."""
    write_text(target, "".join(f"{key} {text}".rstrip(" ") + "\n" for key, text in texts.items()))
