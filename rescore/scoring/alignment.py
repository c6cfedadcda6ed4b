"""The aligner: the cheapest edit of each reference into its hypothesis, with ties as peers have it.

It maximises what an alignment saves against deleting and inserting everything:

    saving(i, j) = max(saving(i-1, j-1) + gain(i, j), saving(i-1, j), saving(i, j-1))
    cost(i, j) = gap * (i + j) - saving(i, j)

where the gain is 2 * gap for a match, less the substitution's cost otherwise. The borders are then
zero, and so may be any cell that is left out. Only a band of diagonals is filled, and it is widened
until every cheapest path provably lies inside (Ukkonen 1985), so ties fall as in the full table.
"""

from dataclasses import dataclass

import numpy as np

from rescore.scoring.options import Style
from rescore.sequences import Sequences
from rflm.runtime.arrays import Ints
from rflm.runtime.kernels import kernel, step

CORRECT, SUBSTITUTION, INSERTION, DELETION = range(4)
DIAGONAL = CORRECT

# The costs of a gap and of a substitution; then the moves by preference, tracing from the end.
Rules = tuple[int, int, int, int, int]
RULES: dict[Style, Rules] = {
    Style.KALDI: (1, 1, INSERTION, DELETION, DIAGONAL),
    Style.SCLITE: (3, 4, DIAGONAL, INSERTION, DELETION),
}
# Kaldi's `align-text` finds as many errors as its `compute-wer`, but breaks ties the other way.
ALIGN_TEXT: Rules = (1, 1, DIAGONAL, DELETION, INSERTION)

LONGEST_UTTERANCE = 500_000
FIRST_SLACK = 2
TABLE_CELLS = 1 << 18


@dataclass(frozen=True)
class Alignments:
    """Each utterance's edits in order, and a row with its number of each kind."""

    edits: Sequences
    counts: Ints

    @property
    def errors(self) -> Ints:
        return self.counts[:, SUBSTITUTION:].sum(axis=1)

    @property
    def ref_lengths(self) -> Ints:
        return self.counts.sum(axis=1) - self.counts[:, INSERTION]


def align(refs: Sequences, hyps: Sequences, style: Style | Rules) -> Alignments:
    """Align each sequence of int32 units in `refs` with its counterpart in `hyps`."""
    rules = style if isinstance(style, tuple) else RULES[style]
    edits = np.empty(len(refs.values) + len(hyps.values), np.uint8)
    counts = np.zeros((len(refs), 4), np.int64)
    used = _align_all(
        refs.values, refs.starts, hyps.values, hyps.starts, rules, TABLE_CELLS, edits, counts
    )
    return Alignments(Sequences.from_lengths(edits[:used], counts.sum(axis=1)), counts)


@kernel
def _align_all(
    refs: Ints,
    ref_starts: Ints,
    hyps: Ints,
    hyp_starts: Ints,
    rules: Rules,
    table_cells: int,
    edits: Ints,
    counts: Ints,
) -> int:
    table = np.empty(table_cells, np.int32)
    gap = rules[0]
    used = 0
    for utterance in range(len(counts)):
        ref = refs[ref_starts[utterance] : ref_starts[utterance + 1]]
        hyp = hyps[hyp_starts[utterance] : hyp_starts[utterance + 1]]
        surplus = len(hyp) - len(ref)
        slack = FIRST_SLACK
        while True:
            band = _band(len(ref), surplus, slack, table_cells)
            _, width, block_rows = band
            cells = (block_rows + 2 + len(ref) // block_rows) * width
            if cells > len(table):
                table = np.empty(cells, np.int32)
            cost = gap * (len(ref) + len(hyp)) - _best_saving(ref, hyp, rules, band, table)
            # A path that leaves the band has at least |surplus| + 2 * (slack + 1) gaps.
            enough = (cost // gap - abs(surplus)) // 2
            if enough <= slack:
                break
            slack = enough if enough <= 16 * slack else 4 * slack
        length = _trace_back(ref, hyp, rules, band, table, edits[used:])
        _reverse_and_count(edits[used : used + length], counts[utterance])
        used += length
    return used


@step
def _band(rows: int, surplus: int, slack: int, table_cells: int) -> tuple[int, int, int]:
    """The band's shift, its width with a zero at each end, and the rows that are held at once.

    Cell (i, j) lies at `j - i + shift` in its row. The table holds one block of rows and then the
    row above each block, from which that block can be filled again: memory for 2 * sqrt(rows) rows.
    """
    width = abs(surplus) + 2 * slack + 3
    block_rows = max(int(np.sqrt(rows)), min(rows, table_cells // width)) + 1
    return max(-surplus, 0) + slack + 1, width, block_rows


@step
def _best_saving(ref: Ints, hyp: Ints, rules: Rules, band: tuple[int, ...], table: Ints) -> int:
    """Fill every block, leaving the last in the table."""
    shift, width, block_rows = band
    for block in range(len(ref) // block_rows + 1):
        saved = (block_rows + 1 + block) * width
        for place in range(width):
            table[saved + place] = table[block_rows * width + place] if block else 0
        _fill_block(ref, hyp, rules, band, table, block * block_rows)
    return table[len(ref) % block_rows * width + len(hyp) - len(ref) + shift]


@step
def _fill_block(
    ref: Ints, hyp: Ints, rules: Rules, band: tuple[int, ...], table: Ints, top: int
) -> None:
    """Restore row `top`, and compute the block of rows below it."""
    shift, width, block_rows = band
    saved = (block_rows + 1 + top // block_rows) * width
    for place in range(width):
        table[place] = table[saved + place]
    for i in range(top + 1, min(top + block_rows, len(ref)) + 1):
        first, last = max(i - shift + 1, 1), min(i - shift + width - 2, len(hyp))
        start = (i - top) * width + first - i + shift
        row = table[start - 1 : start + last - first + 2]
        _fill_row(ref[i - 1], hyp[first - 1 : last], rules, table[start - width :], row)


@step
def _fill_row(unit: int, hyp: Ints, rules: Rules, above: Ints, row: Ints) -> None:
    match, mismatch = 2 * rules[0], 2 * rules[0] - rules[1]
    best = row[0] = row[len(hyp) + 1] = 0
    # Views, because numba checks an index such as `j + 1` for being negative.
    up, cells = above[1:], row[1:]
    for j in range(len(hyp)):
        best = max(best, max(above[j] + (match if hyp[j] == unit else mismatch), up[j]))
        cells[j] = best


@step
def _trace_back(
    ref: Ints, hyp: Ints, rules: Rules, band: tuple[int, ...], table: Ints, edits: Ints
) -> int:
    """Write the edits from last to first, and return their number."""
    shift, width, block_rows = band
    i, j, length = len(ref), len(hyp), 0
    top = i - i % block_rows
    while i or j:
        if i == 0 or j == 0:
            edit = DELETION if i else INSERTION
        else:
            if i == top:
                top -= block_rows
                _fill_block(ref, hyp[:j], rules, band, table, top)
            cell = (i - top) * width + j - i + shift
            edit = _last_edit(table, cell, width, ref[i - 1] == hyp[j - 1], rules)
        edits[length] = edit
        length += 1
        i -= edit != INSERTION
        j -= edit != DELETION
    return length


@step
def _last_edit(table: Ints, cell: int, width: int, equal: bool, rules: Rules) -> int:
    """The preferred one of the moves that reach `cell` at its best saving."""
    gain = 2 * rules[0] - (0 if equal else rules[1])
    for move in rules[2:]:
        if move == DIAGONAL and table[cell - width] + gain == table[cell]:
            break
        if move == INSERTION and table[cell - 1] == table[cell]:
            break
        if move == DELETION and table[cell - width + 1] == table[cell]:
            break
    return SUBSTITUTION if move == DIAGONAL and not equal else move


@step
def _reverse_and_count(edits: Ints, counts: Ints) -> None:
    for place in range(len(edits) // 2):
        mirror = len(edits) - 1 - place
        edits[place], edits[mirror] = edits[mirror], edits[place]
    for edit in edits:
        counts[edit] += 1
