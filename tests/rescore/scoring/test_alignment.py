import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescore.scoring import alignment
from rescore.scoring.options import Style
from rescore.sequences import Sequences

PEER_RULES = {Style.KALDI: (1, 1, "IDS"), Style.SCLITE: (3, 4, "SID")}


def full_table_edits(ref, hyp, style):
    gap, substitution, preference = PEER_RULES[style]
    best = {(0, 0): (0, "")}
    for i in range(len(ref) + 1):
        for j in range(i == 0, len(hyp) + 1):
            equal = i and j and ref[i - 1] == hyp[j - 1]
            moves = {
                "I": ((i, j - 1), gap, "I"),
                "D": ((i - 1, j), gap, "D"),
                "S": ((i - 1, j - 1), *((0, "C") if equal else (substitution, "S"))),
            }
            ways = [
                (best[cell][0] + cost, best[cell][1] + edit)
                for cell, cost, edit in map(moves.get, preference)
                if cell in best
            ]
            best[i, j] = min(ways, key=lambda way: way[0])
    return best[len(ref), len(hyp)][1]


def our_edits(pairs, style):
    refs, hyps = (Sequences.from_lists(side) for side in zip(*pairs, strict=True))
    edits = alignment.align(refs, hyps, style).edits
    return ["".join("CSID"[edit] for edit in edits[row]) for row in range(len(edits))]


sentences = st.lists(st.integers(0, 3), max_size=25)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4), st.sampled_from(Style))
def test_edits_are_those_of_the_full_table(pairs, style):
    assert our_edits(pairs, style) == [full_table_edits(*pair, style) for pair in pairs]


@pytest.mark.parametrize("style", Style)
@pytest.mark.parametrize("table_cells", [1, 300, alignment.TABLE_CELLS])
def test_widening_the_band_and_refilling_blocks_change_nothing(style, table_cells, monkeypatch):
    monkeypatch.setattr(alignment, "TABLE_CELLS", table_cells)
    chance = random.Random(table_cells)
    pairs = []
    for _ in range(40):
        head, body, tail = (
            chance.choices(range(chance.choice([2, 30])), k=chance.randrange(45)) for _ in range(3)
        )
        pairs += [(head + body, body + tail), (body + tail, head)]
    assert our_edits(pairs, style) == [full_table_edits(*pair, style) for pair in pairs]


def test_a_very_long_utterance_needs_little_memory():
    ref = list(range(50_000))
    hyp = [-1 if word % 50 == 5 else word for word in ref if word % 100 != 70]
    our_edits([([1], [1])], Style.SCLITE)
    tracemalloc.start()
    [edits] = our_edits([(ref, hyp)], Style.SCLITE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [edits.count(edit) for edit in "SID"] == [1000, 0, 500]
    assert peak < 20e6
