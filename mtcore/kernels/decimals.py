"""Weights and scores as decimal text, in kernels."""

import numpy as np

from storage.jit import inline, leaf

LONGEST_NUMBER = 40  # bytes that `write_fixed` or `write_weight` may write
_MAX_PLACES = 18
_POWERS = 10.0 ** np.arange(_MAX_PLACES + 1)
_WHOLE_POWERS = _POWERS.astype(np.uint64)
_ZERO, _MINUS, _PLUS, _POINT, _NEWLINE, _E = b"0-+.\ne"
_LOWER_CASE = 0x20


def format_column(values: np.ndarray, places: int) -> bytes:
    """One number a line."""
    out = np.empty(len(values) * LONGEST_NUMBER, np.uint8)
    return out[: _write_column(values, places, out)].tobytes()


@leaf
def _write_column(values: np.ndarray, places: int, out: np.ndarray) -> int:
    at = 0
    for value in values:
        at = write_fixed(value, places, out, at)
        out[at] = _NEWLINE
        at += 1
    return at


@leaf
def write_integer(value: int, out: np.ndarray, at: int) -> int:
    """Write `value`, which is not negative. Returns where it stops."""
    return _write_digits(np.uint64(value), np.int64(0), out, at)


@leaf
def write_fixed(value: float, places: int, out: np.ndarray, at: int) -> int:
    """Write `value` rounded to `places`, less any zeros at its end. Returns where it stops."""
    digits, ten = np.uint64(abs(value) * _POWERS[places] + 0.5), np.uint64(10)
    while places > 0 and digits % ten == 0:
        digits, places = digits // ten, places - 1
    if value < 0 and digits > 0:
        out[at] = _MINUS
        at += 1
    return _write_digits(digits, places, out, at)


@inline
def _write_digits(digits: np.uint64, places: int, out: np.ndarray, at: int) -> int:
    """The last `places` digits follow a decimal point."""
    length, ten = places + 1, np.uint64(10)
    while length <= _MAX_PLACES and digits >= _WHOLE_POWERS[length]:
        length += 1
    stop = at + length + (places > 0)
    for position in range(stop - 1, at - 1, -1):
        if places > 0 and position == stop - 1 - places:
            out[position] = _POINT
        else:
            out[position] = np.uint64(_ZERO) + digits % ten
            digits //= ten
    return stop


@leaf
def write_weight(value: np.float32, out: np.ndarray, at: int) -> int:
    """Write just enough places that the text reads back as the same float32."""
    size, places = abs(np.float64(value)), 5
    while places < _MAX_PLACES:
        if np.float32(np.floor(size * _POWERS[places] + 0.5) / _POWERS[places]) == size:
            break
        places += 1
    return write_fixed(np.float64(value), places, out, at)


@leaf
def read_number(text: np.ndarray, at: int, stop: int) -> float:
    """The decimal number or infinity in `text[at:stop]`, or NaN if that is anything else."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS or text[at] == _PLUS
    if stop - at in (3, 8) and _spells_infinity(text, at, stop):
        return sign * np.inf
    value, digits, places, pointed = 0.0, 0, 0, False
    while at < stop and (_ZERO <= text[at] <= _ZERO + 9 or (text[at] == _POINT and not pointed)):
        if text[at] == _POINT:
            pointed = True
        else:
            value, digits, places = value * 10 + (text[at] - _ZERO), digits + 1, places + pointed
        at += 1
    if digits and at + 1 < stop and text[at] | _LOWER_CASE == _E:
        negative, exponent = text[at + 1] == _MINUS, 0
        at += 2 if at + 2 < stop and (negative or text[at + 1] == _PLUS) else 1
        while at < stop and _ZERO <= text[at] <= _ZERO + 9:
            exponent = min(exponent * 10 + (text[at] - _ZERO), 999)
            at += 1
        places += exponent if negative else -exponent
    if at < stop or not digits:
        return np.nan
    return sign * value / (_POWERS[places] if 0 <= places <= _MAX_PLACES else 10.0**places)


_INFINITY = np.frombuffer(b"infinity", np.uint8)


@leaf
def _spells_infinity(text: np.ndarray, at: int, stop: int) -> bool:
    matches = 0
    for index in range(stop - at):
        matches += text[at + index] | _LOWER_CASE == _INFINITY[index]
    return matches == stop - at
