"""Reading ARPA files, as leniently as any toolkit does."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rflm.ngram.assembly import NgramList, assemble_model
from rflm.ngram.model import LOG10_ZERO, LOG_TEN, NgramModel
from rflm.ngram.trie import MAX_ORDER
from rflm.runtime.arrays import Bytes, Floats, Ints
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike
from rflm.runtime.kernels import kernel, step
from rflm.runtime.threads import ordered_map
from rflm.text.decimals import parse_decimal
from rflm.text.fields import Block, count_lines, read_blocks, split_fields
from rflm.text.vocabulary import END, SPECIAL_WORDS, START
from rflm.text.word_table import ABSENT, WordTable

log = logging.getLogger(__name__)

_COUNT_LINE = re.compile(rb"ngram\s*(\d{1,9})\s*=\s*(\d{1,18})", re.IGNORECASE)
_SECTION_LINE = re.compile(rb"\\(\d{1,9})-grams:")
_INFINITE = 1e9


class _Entries(NamedTuple):
    """Some lines of the section for one order."""

    order: int
    block: Block


def read_arpa(path: PathLike, jobs: int | None = None) -> NgramModel:
    """Read an ARPA file, compressed or not.

    N-grams that no sentence can hold are skipped; a warning and `settings["skipped"]` count them.
    """
    declared: dict[int, int] = {}
    table = WordTable()
    sections = _sections(path, declared)
    parsed: list[tuple[int, NgramList]] = []
    # The unigrams make the vocabulary, so they are read in order, and before the rest.
    for entries in sections:
        parsed.append(_parse(path, table, entries))
        if entries.order > 1:
            break
    parsed += ordered_map(lambda entries: _parse(path, table, entries), sections, jobs)
    vocabulary = table.vocabulary()
    lists = []
    for order in range(1, max([1, *declared, *(order for order, _ in parsed)]) + 1):
        lists.append(_joined([listed for own, listed in parsed if own == order], order))
        parsed = [part for part in parsed if part[0] != order]
        if (found := len(lists[-1].words)) != declared.get(order, 0):
            message = "%s: the header promises %d %d-grams, but there are %d"
            log.warning(message, path, declared.get(order, 0), order, found)
    if END not in lists[0].words:
        raise InputError(f"{path}: has no unigram </s>, so it cannot end a sentence: add one")
    skipped = _drop_impossible(path, lists)
    if positive := sum(np.count_nonzero(listed.logprobs > 0) for listed in lists):
        log.warning("%s: read %d positive log probabilities as 0", path, positive)
        lists = [listed._replace(logprobs=listed.logprobs.clip(max=0)) for listed in lists]
    model = assemble_model(vocabulary, lists, {"skipped": skipped}, jobs)
    if repeated := model.settings["repeated"]:
        log.warning("%s: skipped %d repeated n-grams, keeping the more probable", path, repeated)
    return model


def _split_at_markers(block: Block) -> Iterator[tuple[bytes | None, Block]]:
    """Each line that opens with a backslash, as a marker, and the runs of lines between them."""
    text, line = block
    done = searched = 0
    while (found := text.find(b"\\", searched)) >= 0:
        start, searched = text.rfind(b"\n", 0, found) + 1, text.index(b"\n", found) + 1
        if not text[start:found].strip():
            yield None, Block(text[done:start], line)
            line += count_lines(text[done:start])
            yield text[found:searched].strip().lower(), Block(text[start:searched], line)
            done, line = searched, line + 1
    yield None, Block(text[done:], line)


def _sections(path: PathLike, declared: dict[int, int]) -> Iterator[_Entries]:
    """The entries between `\\data\\` and `\\end\\`. The header's counts go into `declared`."""
    order = None
    for whole in read_blocks(path):
        for marker, block in _split_at_markers(whole):
            if order is None:
                order = 0 if marker == b"\\data\\" else None
            elif marker == b"\\end\\":
                return
            elif marker is not None:
                heading = _SECTION_LINE.fullmatch(marker)
                if not heading or not order < int(heading[1]) <= MAX_ORDER:
                    raise _malformed(path, block, 0, f"\\{order + 1}-grams: or \\end\\")
                order = int(heading[1])
            elif order == 0:
                declared.update(_declared_counts(path, block))
            elif block.text:
                yield _Entries(order, block)
    if order is None:
        raise InputError(
            f"{path}: is not a model, having no \\data\\ line: "
            "give an ARPA file, or a model from `rflm train`"
        )
    raise InputError(f"{path}: is truncated, having no \\end\\ line: make or copy it again")


def _declared_counts(path: PathLike, block: Block) -> Iterator[tuple[int, int]]:
    for index, line in enumerate(block.text.split(b"\n")):
        if line.strip():
            count = _COUNT_LINE.fullmatch(line.strip())
            if not count or not 1 <= int(count[1]) <= MAX_ORDER:
                raise _malformed(path, block, index, f"`ngram N=count`, with N up to {MAX_ORDER}")
            yield int(count[1]), int(count[2])


def _malformed(path: PathLike, block: Block, index: int, expected: str) -> InputError:
    line = block.text.split(b"\n")[index].decode()
    return InputError(
        f"{path}: line {block.first_line + index}: expected {expected}, but found {line[:80]!r}: "
        "mend that line, or, if the file is truncated, copy it again"
    )


def _parse(path: PathLike, table: WordTable, entries: _Entries) -> tuple[int, NgramList]:
    order, block = entries
    fields = split_fields(block.text)
    count = np.count_nonzero(np.diff(fields.line_starts) > order)
    spans = np.empty((count * order, 2), np.int64)
    logprobs, backoffs = np.empty(count, np.float32), np.zeros(count, np.float32)
    bad_line = _parse_lines(*fields, order, spans, logprobs, backoffs)
    if bad_line >= 0:
        words = "1 word" if order == 1 else f"{order} words"
        expected = f"a log probability, {words} and perhaps a back-off"
        raise _malformed(path, block, bad_line, expected)
    ids = (table.add if order == 1 else table.find)(fields.text, spans)
    return order, NgramList(ids.reshape(-1, order), logprobs, backoffs)


def _joined(parts: list[NgramList], order: int) -> NgramList:
    nothing = np.empty(0, np.float32)
    empty = NgramList(np.empty((0, order), np.int32), nothing, nothing)
    return NgramList(*map(np.concatenate, zip(empty, *parts, strict=True)))


def _drop_impossible(path: PathLike, lists: list[NgramList]) -> int:
    """Remove n-grams with a misplaced `<s>` or `</s>` or an unlisted word, and count them."""
    unlisted = [word for word in range(len(SPECIAL_WORDS)) if word not in lists[0].words]
    # A model may condition on <s> without listing it, as <s> is never predicted.
    unlisted = [ABSENT, *(word for word in unlisted if word != START)]
    skipped = 0
    for order, listed in enumerate(lists[1:], 2):
        flat = listed.words.reshape(-1)
        suspects = np.flatnonzero(flat < len(SPECIAL_WORDS))
        words, columns = flat[suspects], suspects % order
        misplaced = ((words == START) & (columns > 0)) | ((words == END) & (columns < order - 1))
        rows = np.unique(suspects[misplaced | np.isin(words, unlisted)] // order)
        if len(rows):
            lists[order - 1] = NgramList._make(np.delete(array, rows, axis=0) for array in listed)
            skipped += len(rows)
    if skipped:
        log.warning(
            "%s: skipped %d n-grams with a misplaced <s> or </s>, or a word that is no unigram",
            path,
            skipped,
        )
    return skipped


@step
def _natural_log(text: Bytes, spans: Ints, field: int) -> float:
    """A field's log10 as a finite natural log, or NaN."""
    value = parse_decimal(text, spans[field, 0], spans[field, 1])
    if abs(value) > _INFINITE:
        value = LOG10_ZERO if value < 0 else np.nan
    return LOG_TEN * value


@kernel
def _parse_lines(
    text: Bytes,
    spans: Ints,
    line_starts: Ints,
    order: int,
    word_spans: Ints,
    logprobs: Floats,
    backoffs: Floats,
) -> int:
    """Read an entry from each line that is not blank. Return the first bad line, or -1."""
    entry = 0
    for line in range(len(line_starts) - 1):
        first, count = line_starts[line], line_starts[line + 1] - line_starts[line]
        if count == 0:
            continue
        if not order < count <= order + 2:
            return line
        logprobs[entry] = _natural_log(text, spans, first)
        if count == order + 2:
            backoffs[entry] = _natural_log(text, spans, first + order + 1)
        if np.isnan(logprobs[entry] + backoffs[entry]):
            return line
        for word in range(order):
            word_spans[entry * order + word, 0] = spans[first + 1 + word, 0]
            word_spans[entry * order + word, 1] = spans[first + 1 + word, 1]
        entry += 1
    return -1
