"""A hash index from a key to its rows, for sorted keys in memory.

A slot is zero, or holds the high half of a key's hash above one plus the key's first row.
"""

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, leaf
from storage.prefetch import prefetch
from storage.tables.keys import group_starts

_HALF = np.uint64(32)
_LOW_HALF = np.uint64((1 << 32) - 1)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 8


def index_bytes(rows: int) -> int:
    """The most that an index of this many rows takes."""
    return 8 * _slot_count(rows)


def _slot_count(keys: int) -> int:
    return keys + keys // 2 + 1


class KeyIndex:
    def __init__(self, keys: Ragged) -> None:
        self._keys = keys
        firsts = group_starts(keys)
        self._slots = np.zeros(_slot_count(len(firsts)), np.uint64)
        _insert(_hashes(keys)[firsts], firsts, self._slots)

    def spans(self, probes: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """The first row that holds each probe, and the one past the last. Both are 0 if none."""
        spans = np.zeros((2, probes.rows), np.int64)
        _probe(self._keys, self._slots, probes, _hashes(probes), spans)
        return spans[0], spans[1]


def _hashes(keys: Ragged) -> np.ndarray:
    hashes = np.empty(keys.rows, np.uint64)
    _hash_rows(keys, hashes)
    return hashes


@leaf
def _hash_rows(keys: Ragged, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        value = _GOLDEN_RATIO
        for at in range(np.uint64(keys.offsets[row]), np.uint64(keys.offsets[row + 1])):
            value = (value ^ np.uint64(keys.data[at])) * _FNV_PRIME
        value = (value ^ (value >> _HALF)) * _GOLDEN_RATIO
        hashes[row] = value ^ (value >> _HALF)


@inline
def _home(value: np.uint64, slots: np.ndarray) -> np.int64:
    return np.int64(((value & _LOW_HALF) * np.uint64(len(slots))) >> _HALF)


@inline
def _equal(keys: Ragged, row: int, others: Ragged, other: int) -> bool:
    start, other_start = keys.offsets[row], others.offsets[other]
    length = keys.offsets[row + 1] - start
    if length != others.offsets[other + 1] - other_start:
        return False
    differing = 0
    for at in range(length):
        differing |= keys.data[np.uint64(start + at)] ^ others.data[np.uint64(other_start + at)]
    return differing == 0


@leaf
def _insert(hashes: np.ndarray, rows: np.ndarray, slots: np.ndarray) -> None:
    for key in range(len(rows)):
        slot = _home(hashes[key], slots)
        while slots[slot]:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        slots[slot] = (hashes[key] & ~_LOW_HALF) | np.uint64(rows[key] + 1)


@leaf
def _probe(
    keys: Ragged, slots: np.ndarray, probes: Ragged, hashes: np.ndarray, spans: np.ndarray
) -> None:
    for probe in range(len(hashes)):
        prefetch(slots, _home(hashes[min(probe + _AHEAD, len(hashes) - 1)], slots))
        slot = _home(hashes[probe], slots)
        while slots[slot]:
            row = np.int64(slots[slot] & _LOW_HALF) - 1
            if slots[slot] >> _HALF == hashes[probe] >> _HALF and _equal(keys, row, probes, probe):
                stop = row + 1
                while stop < len(keys.offsets) - 1 and _equal(keys, stop, probes, probe):
                    stop += 1
                spans[0, probe], spans[1, probe] = row, stop
                break
            slot = slot + 1 if slot + 1 < len(slots) else 0
