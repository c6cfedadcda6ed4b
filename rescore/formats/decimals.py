"""The numbers of text lattices: counts, and costs that read back bit for bit."""

import math

import numpy as np

from rflm.runtime.arrays import Bytes
from rflm.runtime.kernels import step

_ZERO, _NINE, _PLUS, _MINUS, _POINT, _E = b"09+-.e"
_POWERS = 10.0 ** np.arange(100)


@step
def parse_count(text: Bytes) -> int:
    """The number that `text` spells, or -1 unless it is digits that fit an int32."""
    value = 0
    for byte in text:
        value = 10 * value + byte - _ZERO
        if not _ZERO <= byte <= _NINE or value >= 2**31:
            return -1
    return value if len(text) else -1


@step
def _scaled(digits: float, exponent: int) -> float:
    power = _POWERS[min(abs(exponent), len(_POWERS) - 1)]
    return digits * power if exponent >= 0 else digits / power


@step
def _put_digits(out: Bytes, place: int, value: int, decimals: int) -> int:
    """Write `value` with a point before its last `decimals` digits."""
    count, rest = 1, value // 10
    while rest:
        count, rest = count + 1, rest // 10
    end = place + max(count, decimals + 1) + (decimals > 0)
    for spot in range(end - 1, place - 1, -1):
        if decimals and spot == end - 1 - decimals:
            out[spot] = _POINT
        else:
            out[spot], value = _ZERO + value % 10, value // 10
    return end


@step
def put_count(out: Bytes, place: int, value: int, separator: int) -> int:
    """Write a whole number and the byte after it, and return the next place."""
    place = _put_digits(out, place, max(value, 0), np.int64(0))  # type: ignore[arg-type]
    out[place] = separator
    return place + 1


@step
def put_cost(out: Bytes, place: int, value: float, separator: int) -> int:
    """Like `put_count`, for a finite float32, in the fewest digits that read back the same."""
    if value < 0:
        out[place] = _MINUS
        place += 1
    size, digits, exponent = abs(value), 0, 0
    if size:
        magnitude = math.floor(math.log10(np.float64(size)))
        for exponent in range(magnitude - 5, magnitude - 10, -1):
            digits = int(_scaled(np.float64(size), -exponent) + 0.5)
            if np.float32(_scaled(float(digits), exponent)) == size:
                break
        while exponent < 0 and digits % 10 == 0:
            digits, exponent = digits // 10, exponent + 1
    if -12 <= exponent <= 0:
        place = _put_digits(out, place, digits, -exponent)
        out[place] = separator
        return place + 1
    place = put_count(out, place, digits, _E)
    out[place] = _MINUS if exponent < 0 else _PLUS
    return put_count(out, place + 1, abs(exponent), separator)
