"""The files of Kaldi's `wer_details`: errors by utterance, by speaker and by word."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from rescore.formats.transcripts import Transcripts, find_ids
from rescore.scoring.alignment import ALIGN_TEXT, DELETION, INSERTION, Alignments, align
from rescore.scoring.bootstrap import normal_interval
from rescore.scoring.scores import References
from rflm.runtime.arrays import Ints

GAP = "***"
LETTERS = "CSID"
KINDS = ("correct", "substitution", "insertion", "deletion")
WIDEST_WORD = 16
SPEAKER_COLUMNS = ("#SENT", "#WORD", "Corr", "Sub", "Ins", "Del", "Err", "S.Err")

Step = tuple[str, str, int]
"""A reference word, a hypothesis word, and the edit between them."""


def format_details(
    references: References, hyps: Transcripts, speakers: Mapping[str, str]
) -> dict[str, str]:
    """The texts of `per_utt`, `per_spk` and `ops`, and of the interval as `bootci`."""
    rows = find_ids(references.ids, hyps.ids)
    alignments = align(references.units, references.table.encode(hyps).take(rows), ALIGN_TEXT)
    steps = list(_steps(references.transcripts, hyps, rows, alignments))
    mean, (low, high) = normal_interval(alignments.errors, alignments.ref_lengths)
    utterances = map(_format_utterance, references.ids, steps, alignments.counts.tolist())
    return {
        "per_utt": "".join(utterances),
        "per_spk": _format_speakers([speakers[key] for key in references.ids], alignments),
        "ops": _format_operations(Counter(step for own in steps for step in own)),
        "bootci": f"Set1: %WER {mean:.2f} 95% Conf Interval [ {low:.2f}, {high:.2f} ]\n",
    }


def _steps(
    refs: Transcripts, hyps: Transcripts, rows: Ints, alignments: Alignments
) -> Iterator[list[Step]]:
    for utterance, row in enumerate(rows.tolist()):
        said, heard = iter(refs.words_of(utterance)), iter(hyps.words_of(row) if row >= 0 else ())
        yield [
            (
                GAP if edit == INSERTION else next(said),
                GAP if edit == DELETION else next(heard),
                edit,
            )
            for edit in alignments.edits[utterance].tolist()
        ]


def _format_utterance(key: str, steps: list[Step], counts: list[int]) -> str:
    rows: dict[str, list[str]] = {"ref": [], "hyp": [], "op": []}
    for said, heard, edit in steps:
        width = max(len(said), len(heard))
        for cells, cell in zip(rows.values(), (said, heard, LETTERS[edit]), strict=True):
            # Centred, with an odd space on the left.
            cells.append((cell + " " * ((width - len(cell)) // 2)).rjust(width))
    lines = [f"{key} {name:<4} {'  '.join(cells)}\n" for name, cells in rows.items()]
    return "".join(lines) + f"{key} #csid {' '.join(map(str, counts))}\n"


def _format_speakers(speakers: list[str], alignments: Alignments) -> str:
    errors = alignments.errors
    table = np.column_stack(
        [np.ones_like(errors), alignments.ref_lengths, alignments.counts, errors, errors > 0]
    )
    names, owners = np.unique(speakers, return_inverse=True)
    totals = np.zeros((len(names), len(SPEAKER_COLUMNS)), np.int64)
    np.add.at(totals, owners, table)
    rows: list[tuple[str, ...]] = [("SPEAKER", "id", *SPEAKER_COLUMNS)]
    for name, total in zip([*names, "SUM"], [*totals, totals.sum(axis=0)], strict=True):
        utterances, words, *edits, wrong = total.tolist()
        rows.append((name, "raw", *map(str, total)))
        if words:
            shares = [*(100 * count / words for count in edits), 100 * wrong / utterances]
            rows.append((name, "sys", str(utterances), str(words), *(f"{s:.2f}" for s in shares)))
    return "".join(
        f"{name:<15} {kind:<3} {' '.join(cell.rjust(10) for cell in cells)}\n"
        for name, kind, *cells in rows
    )


def _format_operations(counts: Counter[Step]) -> str:
    width = min(max(len(word) for step in counts for word in step[:2]), WIDEST_WORD)
    digits = len(str(max(counts.values())))
    lines = []
    for (said, heard, edit), count in counts.items():
        line = f"{KINDS[edit]:<14}{said:>{width}}    {heard:>{width}}    {count:>{digits}}\n"
        # The order of `sort -i` in the C locale, which first looks at ASCII alone.
        visible = [word.encode("ascii", "ignore") for word in (said, heard)]
        lines.append((KINDS[edit], -count, visible, line))
    return "".join(line for *_, line in sorted(lines))
