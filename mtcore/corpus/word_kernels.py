"""Cutting lines into tokens, and finding words in a hash table."""

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, leaf

_SPACE, _TAB, _CR = 32, 9, 13
_FNV_BASIS = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


@leaf
def cut_tokens(lines: Ragged, words: Ragged, firsts: np.ndarray) -> None:
    """Fill `words`, and `firsts` with the number of each line's first. Both have room to spare."""
    one = np.uint64(1)
    size = count = np.uint64(0)
    words.offsets[0] = firsts[0] = 0
    for line in range(len(lines.offsets) - 1):
        inside = False
        for at in range(np.uint64(lines.offsets[line]), np.uint64(lines.offsets[line + 1])):
            byte = lines.data[at]
            letter = (byte != _SPACE) & (byte != _TAB) & (byte != _CR)
            # Stores that may be overwritten cost less than a branch at each word's end.
            words.data[size] = byte
            words.offsets[count + one] = size
            count += np.uint64(inside & (not letter))
            size += np.uint64(letter)
            inside = letter
        words.offsets[count + one] = size
        count += np.uint64(inside)
        firsts[line + 1] = count


@inline
def _hash(words: Ragged, row: int) -> np.uint64:
    value = _FNV_BASIS
    for at in range(np.uint64(words.offsets[row]), np.uint64(words.offsets[row + 1])):
        value = (value ^ np.uint64(words.data[at])) * _MULTIPLIER
    return (value ^ (value >> _HALF)) * _MULTIPLIER


@inline
def _same(words: Ragged, row: int, others: Ragged, other: int) -> bool:
    start, other_start = np.uint64(words.offsets[row]), np.uint64(others.offsets[other])
    length = np.uint64(words.offsets[row + 1]) - start
    same = length == np.uint64(others.offsets[other + 1]) - other_start
    for at in range(length if same else np.uint64(0)):
        same &= words.data[start + at] == others.data[other_start + at]
    return same


@leaf
def fill_slots(words: Ragged, slots: np.ndarray) -> None:
    """`slots` is zeros, a power of two long. One in use has half a hash, then the id plus one."""
    mask = np.uint64(len(slots) - 1)
    for row in range(len(words.offsets) - 1):
        value = _hash(words, row)
        slot = (value >> _HALF) & mask
        while slots[slot]:
            slot = (slot + np.uint64(1)) & mask
        slots[slot] = (value << _HALF) | np.uint64(row + 1)


@leaf
def find_words(words: Ragged, slots: np.ndarray, probes: Ragged, ids: np.ndarray) -> None:
    mask = np.uint64(len(slots) - 1)
    for probe in range(len(ids)):
        value = _hash(probes, probe)
        slot = (value >> _HALF) & mask
        ids[probe] = -1
        while slots[slot]:
            row = np.int64(slots[slot] & _LOW_HALF) - 1
            if slots[slot] >> _HALF == value & _LOW_HALF and _same(words, row, probes, probe):
                ids[probe] = row
                break
            slot = (slot + np.uint64(1)) & mask
