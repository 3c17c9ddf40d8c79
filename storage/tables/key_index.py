"""A hash index from a key of bytes to its rows, for sorted keys in memory.

A slot is zero, or holds the low half of a key's hash above one plus the key's first row.
"""

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, leaf
from storage.prefetch import prefetch
from storage.probing import HALF, SPREAD, following, home
from storage.unaligned import read_up_to

_LOW_HALF = np.uint64((1 << 32) - 1)
_AHEAD = 8
_CHUNK = 2048  # probes that are hashed together: their bytes stay in the processor's cache
_SPARE_SLOTS = 1 << 16


def index_bytes(rows: int) -> int:
    return 8 * _slot_count(rows)


def _slot_count(rows: int) -> int:
    """A small index is sparser, which saves branches and costs little."""
    return rows + rows // 2 + min(2 * rows, _SPARE_SLOTS) + 1


class KeyIndex:
    def __init__(self, keys: Ragged) -> None:
        self._keys = keys
        self._slots = np.zeros(_slot_count(keys.rows), np.uint64)
        _insert(keys, self._slots)

    def firsts(self, probes: Ragged) -> np.ndarray:
        """The first row that holds each probe, or -1."""
        rows = np.full(probes.rows, -1, np.int32)
        _probe(self._keys, self._slots, probes, np.zeros(_CHUNK + _AHEAD, np.uint64), rows)
        return rows

    def spans(self, probes: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """The first row that holds each probe, and the one past the last. Both are 0 if none."""
        starts = self.firsts(probes).astype(np.int64)
        stops = starts + 1
        _pass_repeats(self._keys, stops)
        return np.maximum(starts, 0), stops


def number_rows(keys: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """For keys in any order: an int32 id for each, and the first row that has each id."""
    ids, firsts = np.empty(keys.rows, np.int32), np.empty(keys.rows, np.int32)
    # Few of a text's tokens are distinct, so a small table, which is quicker, is tried first.
    for slots in keys.rows // 8 + 2, 3 * keys.rows // 2 + 2:
        if (count := _number(keys, np.zeros((slots, 2), np.uint64), ids, firsts)) >= 0:
            break
    return ids, firsts[:count]


@inline
def _hash(keys: Ragged, row: int) -> np.uint64:
    at, stop = keys.offsets[np.uint64(row)], keys.offsets[np.uint64(row + 1)]
    value = np.uint64(stop - at) * SPREAD
    while True:
        value = (value ^ read_up_to(keys.data, at, stop)) * SPREAD
        value = (value ^ value >> HALF) * SPREAD
        at += 8
        if at >= stop:
            return value


@inline
def _equal(keys: Ragged, row: int, others: Ragged, other: int) -> bool:
    at, stop = keys.offsets[np.uint64(row)], keys.offsets[np.uint64(row + 1)]
    gap = others.offsets[np.uint64(other)] - at
    same = others.offsets[np.uint64(other + 1)] - stop == gap
    while same and at < stop:
        same = read_up_to(keys.data, at, stop) == read_up_to(others.data, at + gap, stop + gap)
        at += 8
    return same


@leaf
def _number(keys: Ragged, slots: np.ndarray, ids: np.ndarray, firsts: np.ndarray) -> int:
    """Returns the number of ids, or -1 if they would fill over two thirds of the slots.

    Here a slot has a key's first eight bytes, then its length above one plus its id. So a short
    key is recognized without a look at its first row.
    """
    count = 0
    for row in range(len(ids)):
        start, stop = keys.offsets[np.uint64(row)], keys.offsets[np.uint64(row + 1)]
        head, length = read_up_to(keys.data, start, stop), np.uint64(min(stop - start, 9))
        slot = home(_hash(keys, row), len(slots))
        while slots[slot, 1]:
            held = slots[slot, 1]
            if (slots[slot, 0] == head) & (held >> HALF == length):
                first = firsts[(held & _LOW_HALF) - np.uint64(1)] if stop - start > 8 else row
                if first == row or _equal(keys, row, keys, first):
                    break
            slot = following(slot, len(slots))
        if not slots[slot, 1]:
            if 3 * (count + 1) > 2 * len(slots):
                return -1
            firsts[count], count = row, count + 1
            slots[slot, 0], slots[slot, 1] = head, length << HALF | np.uint64(count)
        ids[row] = np.int64(slots[slot, 1] & _LOW_HALF) - 1
    return count


@leaf
def _insert(keys: Ragged, slots: np.ndarray) -> None:
    for row in range(len(keys.offsets) - 1):
        if row == 0 or not _equal(keys, row, keys, row - 1):
            hashed = _hash(keys, row)
            slot = home(hashed, len(slots))
            while slots[slot]:
                slot = following(slot, len(slots))
            slots[slot] = (hashed << HALF) | np.uint64(row + 1)


@leaf
def _probe(
    keys: Ragged, slots: np.ndarray, probes: Ragged, hashes: np.ndarray, rows: np.ndarray
) -> None:
    for first in range(0, len(rows), _CHUNK):
        count = min(_CHUNK, len(rows) - first)
        for at in range(count):
            hashes[at] = _hash(probes, first + at)
        for at in range(count):
            prefetch(slots, np.int64(home(hashes[at + _AHEAD], len(slots))))
            slot, tag = home(hashes[at], len(slots)), hashes[at] & _LOW_HALF
            while slots[slot]:
                row = np.int64(slots[slot] & _LOW_HALF) - 1
                if slots[slot] >> HALF == tag and _equal(keys, row, probes, first + at):
                    rows[first + at] = row
                    break
                slot = following(slot, len(slots))


@leaf
def _pass_repeats(keys: Ragged, stops: np.ndarray) -> None:
    for at, stop in enumerate(stops):
        while 0 < stop < len(keys.offsets) - 1 and _equal(keys, stop, keys, stop - 1):
            stop += 1
        stops[at] = stop
