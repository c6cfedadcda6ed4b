"""Kaldi's text tables, a line an utterance: transcripts and `utt2spk`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike, open_text

TableSource = PathLike | Mapping[str, str]
"""A file, or its contents as a mapping from utterance ids."""

IDS_NAMED = 10


@dataclass(frozen=True)
class Transcripts:
    """Each utterance's text, and what to call their source in messages."""

    source: str
    texts: Mapping[str, str]
    """Ids are in NFC. A text is one line, with its words separated by spaces."""


def canonical(text: str) -> str:
    """The one spelling of all those that Unicode holds to be equal."""
    return unicodedata.normalize("NFC", text)


def name_some(utterances: Sequence[str]) -> str:
    """The first few ids, for a message."""
    named = " ".join(utterance[:80] for utterance in utterances[:IDS_NAMED])
    others = len(utterances) - IDS_NAMED
    return f"{named} and {others} more" if others > 0 else named


def read_transcripts(source: TableSource, role: str = "transcripts") -> Transcripts:
    """Read lines of an id and then words. `role` names a mapping, which has no file name."""
    if isinstance(source, Mapping):
        if not all(isinstance(text, str) for text in (*source, *source.values())):
            raise InputError(f"{role}: ids and texts must be strings: join lists of words")
        separators = re.compile("[\t\r\n]")
        rows = [(key, " ", separators.sub(" ", text)) for key, text in source.items()]
        return Transcripts(role, _by_id(rows, role))
    with open_text(source) as stream:
        rows = [line.replace("\t", " ").strip(" \n").partition(" ") for line in stream]
    return Transcripts(str(source), _by_id(rows, str(source)))


def _by_id(rows: list[tuple[str, str, str]], source: str) -> dict[str, str]:
    keys = [canonical(row[0]) for row in rows]
    texts = {key: row[2] for key, row in zip(keys, rows, strict=True) if key}
    if len(texts) < len(keys) - keys.count(""):
        raise _repeated_ids(keys, source)
    return texts


def _repeated_ids(keys: list[str], source: str) -> InputError:
    lines: dict[str, list[int]] = {}
    for line, key in enumerate(keys, 1):
        lines.setdefault(key, []).append(line)
    repeated = [key for key, places in lines.items() if key and len(places) > 1]
    first, again = islice(lines[repeated[0]], 2)
    return InputError(
        f"{source}: line {again} repeats the id of line {first} (repeated: {name_some(repeated)}): "
        "begin each line with an utterance id of its own"
    )


def read_speakers(utt2spk: TableSource, utterances: Iterable[str]) -> list[str]:
    """The speaker of each of `utterances`."""
    table = read_transcripts(utt2spk, "utt2spk")
    speakers = {key: table.texts.get(key, "").strip(" ") for key in utterances}
    if lacking := [key for key, name in speakers.items() if not name or " " in name]:
        raise InputError(
            f"{table.source}: no single speaker for {name_some(lacking)}: "
            "give every utterance a line with its id and its speaker"
        )
    return [canonical(name) for name in speakers.values()]


def format_transcripts(texts: Iterable[tuple[str, str]]) -> str:
    """Kaldi text for pairs of an id and its words."""
    return "".join(f"{key} {text}\n" if text else f"{key}\n" for key, text in texts)
