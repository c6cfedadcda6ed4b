"""Writing ARPA files in the strict form that KenLM and Kaldi both accept."""

import numpy as np

from rflm.ngram.assembly import UNLISTED_LOGPROB
from rflm.ngram.model import LOG10_ZERO, LOG_TEN, NgramModel
from rflm.ngram.trie import list_ngrams, nodes_of_order
from rflm.runtime.arrays import Bytes, Floats, Ints
from rflm.runtime.files import PathLike, write_bytes
from rflm.runtime.kernels import kernel
from rflm.runtime.progress import track
from rflm.runtime.threads import ordered_map
from rflm.storage import read_only
from rflm.text.decimals import DECIMAL_BYTES, put_decimal
from rflm.text.fields import NEWLINE, SPACE, TAB
from rflm.text.vocabulary import UNKNOWN

_LINES_AT_ONCE = 1 << 15


def write_arpa(model: NgramModel, path: PathLike, jobs: int | None = None) -> None:
    """Write `model` to a file, compressed as its suffix says, or to `-`."""
    trie, spellings = model.trie, read_only(model.vocabulary.spellings)
    word_starts = np.append(0, np.flatnonzero(spellings == NEWLINE) + 1)
    word_bytes = np.diff(word_starts)
    sections = [nodes_of_order(trie, order) for order in range(1, model.order + 1)]
    if trie.logprobs[1 + UNKNOWN] == UNLISTED_LOGPROB:
        sections[0] = slice(2 + UNKNOWN, sections[0].stop)
    pieces = [
        (order, start, min(start + _LINES_AT_ONCE, nodes.stop))
        for order, nodes in enumerate(sections, 1)
        for start in range(nodes.start, max(nodes.stop, nodes.start + 1), _LINES_AT_ONCE)
    ]

    def format_piece(piece: tuple[int, int, int]) -> tuple[bytes, Bytes]:
        order, start, stop = piece
        rows = list_ngrams(trie, order, start, stop)
        room = word_bytes.take(rows).sum() + 2 * (DECIMAL_BYTES + 1) * len(rows)
        text = np.empty(room, np.uint8)
        logprobs, backoffs = trie.logprobs[start:stop], trie.backoffs[start:stop]
        size = _format_lines(rows, logprobs, backoffs, spellings, word_starts, text)
        heading = f"\n\\{order}-grams:\n" if start == sections[order - 1].start else ""
        return heading.encode(), text[:size]

    with write_bytes(path) as stream:
        stream.write(b"\\data\\\n")
        for order, nodes in enumerate(sections, 1):
            stream.write(f"ngram {order}={nodes.stop - nodes.start}\n".encode())
        for heading, text in track(ordered_map(format_piece, pieces, jobs), "writing", len(pieces)):
            stream.write(heading)
            stream.write(text.data)
        stream.write(b"\n\\end\\\n")


@kernel
def _format_lines(
    rows: Ints, logprobs: Floats, backoffs: Floats, spellings: Bytes, word_starts: Ints, text: Bytes
) -> int:
    """Put the entries in `text` and return its length. At the top order `backoffs` is empty."""
    place = int(np.int64(0))  # A literal would compile `put_decimal` a second time.
    for row in range(len(rows)):
        log10 = LOG10_ZERO if logprobs[row] == -np.inf else logprobs[row] / LOG_TEN
        place = put_decimal(log10, text, place)
        for column in range(rows.shape[1]):
            text[place] = SPACE if column else TAB
            start, end = word_starts[rows[row, column]], word_starts[rows[row, column] + 1]
            for offset in range(end - start - 1):
                text[np.uint64(place + 1 + offset)] = spellings[np.uint64(start + offset)]
            place += end - start
        if row < len(backoffs) and backoffs[row] != 0:
            text[place] = TAB
            place = put_decimal(backoffs[row] / LOG_TEN, text, place + 1)
        text[place] = NEWLINE
        place += 1
    return place
