import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflm.text.decimals import format_rows


@given(st.lists(st.floats(-1e8, 1e8), min_size=2))
def test_numbers_are_written_to_six_decimals(values):
    text = format_rows(np.array(values), np.array([0, 1, len(values)])).decode()
    rows = [[float(field) for field in line.split("\t")] for line in text.splitlines()]
    assert rows == [pytest.approx(part, abs=5.2e-7) for part in (values[:1], values[1:])]


def test_rounding_carries_and_never_gives_minus_zero():
    values = np.array([-9.9999999, -1e-9, -np.inf, np.inf, np.nan])
    assert format_rows(values, np.array([0, 5])) == b"-10.000000\t0.000000\t-inf\tinf\tnan\n"
