"""Pharaoh text, `0-0 1-2`, read and written.

In memory, the links of some sentence pairs are a Ragged of (source position, target position).
"""

from collections.abc import Callable

import numpy as np

from mtcore.kernels.decimals import write_integer
from mtcore.models.align.settings import MAX_TRAINING_LENGTH
from storage.columns import Ragged
from storage.errors import InputError
from storage.jit import inline, leaf

_ZERO, _DASH, _SPACE, _TAB, _RETURN = b"0- \t\r"
_HUGE = 1 << 40
_SHOWN_BYTES = 40
_LINK_BYTES = len("9999-9999 ")


def format_links(links: Ragged) -> Ragged:
    """A row of text for each pair. The positions may be flat: source, target, source, ..."""
    positions = links.data.astype(np.int32, copy=False).ravel()
    starts = links.offsets * (2 if links.data.ndim == 2 else 1)
    text = np.empty(len(positions) // 2 * _LINK_BYTES, np.uint8)
    offsets = np.zeros(links.rows + 1, np.int64)
    _write(Ragged(positions, starts), text, offsets)
    return Ragged(text[: offsets[-1]], offsets)


def read_links(lines: Ragged, lengths: np.ndarray, locate: Callable[[int], str]) -> Ragged:
    """Each line's distinct (source, target) links. `lengths` is (lines, 2) words.

    The links of a pair that is too long to train on are checked and dropped.
    """
    links = np.empty((np.count_nonzero(lines.data == _DASH), 2), np.int32)
    offsets = np.zeros(lines.rows + 1, np.int64)
    last_seen = np.full((MAX_TRAINING_LENGTH, MAX_TRAINING_LENGTH), -1, np.int32)
    row, at = _parse(lines, lengths, last_seen, links, offsets)
    if row >= 0:
        raise InputError(f"{locate(row)}: {_fault(lines, lengths, row, at)}")
    return Ragged(links[: offsets[-1]], offsets)


def _fault(lines: Ragged, lengths: np.ndarray, row: int, at: int) -> str:
    rest = lines.data[at : lines.offsets[row + 1]][:_SHOWN_BYTES].tobytes()
    word = rest.replace(b"\t", b" ").replace(b"\r", b" ").partition(b" ")[0]
    source, dash, target = word.partition(b"-")
    if not (dash and source.isdigit() and target.isdigit()):
        shown = word.decode(errors="replace")
        return f"{shown!r} is not a link. Write Pharaoh links, source position first: 0-0 1-2."
    sources, targets = lengths[row]
    return (
        f"the link {word.decode()} is past the end of its pair, which has {sources} source and "
        f"{targets} target words. Positions count from 0, source first. Check that the links "
        "were made from these files, tokenized in the same way."
    )


@leaf
def _write(positions: Ragged, text: np.ndarray, ends: np.ndarray) -> None:
    at = np.int64(0)
    for row in range(len(ends) - 1):
        for index in range(positions.offsets[row], positions.offsets[row + 1]):
            text[at] = _DASH if index % 2 else _SPACE
            at += index > positions.offsets[row]
            at = write_integer(np.int64(positions.data[index]), text, at)
        ends[row + 1] = at


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@leaf
def _read_position(text: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """The number at `at`, or a huge one if there is none, and where it ends."""
    start, number = at, 0
    while at < stop and _ZERO <= text[at] <= _ZERO + 9:
        number = min(number * 10 + (text[at] - _ZERO), _HUGE)
        at += 1
    return number if at > start else _HUGE, at


@leaf
def _parse(
    lines: Ragged, lengths: np.ndarray, last_seen: np.ndarray, links: np.ndarray, ends: np.ndarray
) -> tuple[int, int]:
    """Returns the row and the byte of the first bad link, or -1."""
    text, found = lines.data, 0
    for row in range(len(lengths)):
        at, stop = lines.offsets[row], lines.offsets[row + 1]
        wanted = max(lengths[row, 0], lengths[row, 1]) <= MAX_TRAINING_LENGTH
        while at < stop:
            if _is_blank(text[at]):
                at += 1
                continue
            i, end = _read_position(text, at, stop)
            if end == stop or text[end] != _DASH:
                return row, at
            j, end = _read_position(text, end + 1, stop)
            if i >= lengths[row, 0] or j >= lengths[row, 1]:
                return row, at
            if end < stop and not _is_blank(text[end]):
                return row, at
            if wanted and last_seen[i, j] != row:
                last_seen[i, j] = row
                links[found, 0], links[found, 1] = i, j
                found += 1
            at = end
        ends[row + 1] = found
    return -1, -1
