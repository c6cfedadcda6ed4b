"""Compiled reading and writing of decimal numbers, for files with millions of them."""

import numpy as np

from rflm.runtime.arrays import Bytes, Floats, Ints
from rflm.runtime.kernels import kernel, step
from rflm.text.fields import NEWLINE, TAB

_DECIMALS = 6  # As many as a float32 holds at the size of a usual log probability.
_SCALE = 10**_DECIMALS
_LARGEST = 10**12  # Anything larger is written as infinite.
DECIMAL_BYTES = len(f"-{_LARGEST}.") + _DECIMALS
"""The most that `put_decimal` writes."""
_MINUS, _PLUS, _POINT, _ZERO, _E, _I, _N, _F, _A = b"-+.0einfa"
_LOWER_CASE = 32
_POWERS_OF_TEN = 10.0 ** np.arange(-300, 301)


@step
def _parse_exponent(text: Bytes, start: int, end: int) -> float:
    if start == end:
        return np.nan
    place = start + ((text[start] == _MINUS) | (text[start] == _PLUS))
    value = 0.0 if place < end else np.nan
    for index in range(place, end):
        value = 10 * value + (text[index] - _ZERO) if 0 <= text[index] - _ZERO <= 9 else np.nan
    return -value if text[start] == _MINUS else value


@step
def parse_decimal(text: Bytes, start: int, end: int) -> float:
    """The number in `text[start:end]`, to about 15 digits, or NaN if it holds none."""
    if start >= end:
        return np.nan
    sign = -1.0 if text[start] == _MINUS else 1.0
    place = start + ((text[start] == _MINUS) | (text[start] == _PLUS))
    if end - place in (3, 8) and text[place] | _LOWER_CASE == _I:
        infinite = text[place + 1] | _LOWER_CASE == _N and text[place + 2] | _LOWER_CASE == _F
        return sign * np.inf if infinite else np.nan
    value, digits, point = 0.0, 0, -1
    while place < end:
        digit = np.int64(text[np.uint64(place)]) - _ZERO
        if 0 <= digit <= 9:
            value = 10 * value + digit
            digits += 1
        elif text[place] == _POINT and point < 0:
            point = digits
        else:
            break
        place += 1
    exponent = 0.0 if point < 0 else float(point - digits)
    if place < end:
        is_exponent = text[place] | _LOWER_CASE == _E
        exponent += _parse_exponent(text, place + 1, end) if is_exponent else np.nan
    if digits == 0 or np.isnan(exponent):
        return np.nan
    return sign * value * _POWERS_OF_TEN[300 + int(min(max(exponent, -300.0), 300.0))]


@step
def put_decimal(value: float, text: Bytes, place: int) -> int:
    """Write a number with six decimals at `place`, and return the place after it."""
    text[place] = _MINUS
    if not abs(value) < _LARGEST:
        place += value < 0
        text[place], text[place + 1], text[place + 2] = (
            (_N, _A, _N) if np.isnan(value) else (_I, _N, _F)
        )
        return place + 3
    scaled = int(abs(value) * _SCALE + 0.5)
    place += (value < 0) & (scaled > 0)
    point, rest = place + 1, scaled // (10 * _SCALE)
    while rest:
        point, rest = point + 1, rest // 10
    digits, ten = np.uint64(scaled), np.uint64(10)
    for decimal in range(_DECIMALS):
        text[np.uint64(point + _DECIMALS - decimal)] = _ZERO + np.int64(digits % ten)
        digits //= ten
    text[point] = _POINT
    for index in range(point - 1, place - 1, -1):
        text[index] = _ZERO + np.int64(digits % ten)
        digits //= ten
    return point + _DECIMALS + 1


def format_rows(values: Floats, row_starts: Ints) -> bytes:
    """A line of tab-separated numbers for each range of `values`. No range may be empty."""
    text = np.empty((row_starts[-1] - row_starts[0]) * (DECIMAL_BYTES + 1), np.uint8)
    return text[: _put_rows(values.astype(np.float64, copy=False), row_starts, text)].tobytes()


@kernel
def _put_rows(values: Floats, row_starts: Ints, text: Bytes) -> int:
    place = int(np.int64(0))  # A literal would compile `put_decimal` a second time.
    for row in range(len(row_starts) - 1):
        for index in range(row_starts[row], row_starts[row + 1]):
            place = put_decimal(values[index], text, place) + 1
            text[place - 1] = TAB
        text[place - 1] = NEWLINE
    return place
