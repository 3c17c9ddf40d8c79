"""Counts as lines of `n-gram<TAB>count`."""

from collections.abc import Callable

import numpy as np

from mtcore.kernels.decimals import write_integer
from storage.columns import Ragged, take_spans
from storage.errors import InputError
from storage.jit import inline, leaf

TAB, NEWLINE, RETURN, SPACE, DIGIT_0, DIGIT_9 = b"\t\n\r 09"
MAX_ORDER = 100
MAX_COUNT = (1 << 63) - 1
COUNT_DIGITS = 19
BLANK, MALFORMED = -1, -2


def format_counts(ngrams: Ragged, counts: np.ndarray) -> np.ndarray:
    text = np.empty(len(ngrams.data) + (COUNT_DIGITS + 2) * len(counts), np.uint8)
    return text[: _format(ngrams, counts, text)]


def parse_counts(lines: Ragged, locate: Callable[[int], str]) -> tuple[Ragged, np.ndarray]:
    """The n-grams' text and their counts. Blank lines are skipped."""
    stops, counts = np.empty(lines.rows, np.int64), np.empty(lines.rows, np.int64)
    _parse(lines, stops, counts)
    if len(wrong := np.flatnonzero(counts == MALFORMED)):
        shown = lines.row(wrong[0])[:80].tobytes().decode(errors="replace")
        raise InputError(
            f"{locate(int(wrong[0]))}: {shown!r} is not an n-gram of 1 to {MAX_ORDER} words, a tab "
            "and a count in plain digits below 2^63. Counts must be as `mtflows export` prints "
            "them; give ordinary text with --input."
        )
    kept = counts != BLANK
    return take_spans(lines.data, lines.offsets[:-1][kept], stops[kept]), counts[kept]


@leaf
def _format(ngrams: Ragged, counts: np.ndarray, out: np.ndarray) -> int:
    at = 0
    for row in range(len(counts)):
        for index in range(ngrams.offsets[row], ngrams.offsets[row + 1]):
            out[at] = ngrams.data[index]
            at += 1
        out[at] = TAB
        at = write_integer(counts[row], out, at + 1)
        out[at] = NEWLINE
        at += 1
    return at


@inline
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB) | (byte == RETURN)


@leaf
def _parse(lines: Ragged, stops: np.ndarray, counts: np.ndarray) -> None:
    data = lines.data
    for row in range(len(counts)):
        start, end = lines.offsets[row], lines.offsets[row + 1]
        while end > start and _is_blank(data[end - 1]):
            end -= 1
        first = end
        while first > start and DIGIT_0 <= data[first - 1] <= DIGIT_9:
            first -= 1
        stop, valid = first, False
        while stop > start and _is_blank(data[stop - 1]):
            stop -= 1
            valid |= data[stop] == TAB
        words = count = 0
        for at in range(start, stop):
            words += not _is_blank(data[at]) and (at == start or _is_blank(data[at - 1]))
        for at in range(first, end):
            digit = data[at] - DIGIT_0
            valid &= count <= (MAX_COUNT - digit) // 10
            count = count * 10 + digit if valid else 0
        stops[row] = stop
        counts[row] = count if valid and 0 < words <= MAX_ORDER else MALFORMED
        if end == start:
            counts[row] = BLANK
