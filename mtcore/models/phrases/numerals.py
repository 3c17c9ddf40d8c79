"""Scores as the text of Moses's tables, in kernels."""

import math

import numpy as np

from mtcore.kernels.decimals import LONGEST_NUMBER, read_number, write_fixed
from storage.columns import Ragged
from storage.jit import leaf

_SPACE, _DASH, _E, _ZERO = b" -e0"
# As C's %g, which writes smaller numbers with an exponent.
_LEAST_PLAIN_EXPONENT = -4
_MOST_PLAIN_EXPONENT = 15


def format_numbers(values: np.ndarray, digits: int) -> Ragged:
    """Each row's numbers, none negative, with `digits` significant digits and spaces between."""
    text = np.empty(values.size * LONGEST_NUMBER, np.uint8)
    offsets = np.zeros(len(values) + 1, np.int64)
    _write_numbers(values.astype(np.float64), digits, text, offsets)
    return Ragged(text[: offsets[-1]], offsets)


def parse_numbers(words: Ragged) -> np.ndarray:
    """NaN stands for a word that is not a number. No word may be empty."""
    values = np.empty(words.rows)
    _read_numbers(words, values)
    return values


@leaf
def _write_number(value: float, digits: int, text: np.ndarray, at: int) -> int:
    exponent = math.floor(math.log10(value * (1 + 0.5 / 10.0**digits))) if value > 0 else 0
    if _LEAST_PLAIN_EXPONENT <= exponent <= _MOST_PLAIN_EXPONENT:
        return write_fixed(value, max(digits - 1 - exponent, 0), text, at)
    at = write_fixed(value / 10.0**exponent, digits - 1, text, at)
    text[at] = _E
    if -10 < exponent < 0:
        text[at + 1], text[at + 2], text[at + 3] = _DASH, _ZERO, _ZERO - exponent
        return at + 4
    return write_fixed(float(exponent), np.int64(0), text, at + 1)


@leaf
def _write_numbers(values: np.ndarray, digits: int, text: np.ndarray, ends: np.ndarray) -> None:
    at = np.int64(0)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            text[at] = _SPACE
            at = _write_number(values[row, column], digits, text, at + (column > 0))
        ends[row + 1] = at


@leaf
def _read_numbers(words: Ragged, values: np.ndarray) -> None:
    for row in range(len(values)):
        values[row] = read_number(words.data, words.offsets[row], words.offsets[row + 1])
