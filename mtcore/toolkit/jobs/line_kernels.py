"""Kernels on the text that passes through a command's pipes."""

import numpy as np

from storage.columns import Ragged
from storage.jit import kernel, leaf
from storage.probing import SPREAD, following, home

NEWLINE = 10
FIRST_SLOTS = 1 << 14
FNV_PRIME = np.uint64(0x100000001B3)
CODE_SHIFT = np.uint64(33)
LOW_HALF = 0xFFFFFFFF


@leaf
def _place(slots: np.ndarray, entry: int) -> None:
    slot = home(np.uint64(entry >> 32) << CODE_SHIFT, len(slots))
    while slots[slot]:
        slot = following(slot, len(slots))
    slots[slot] = entry


@leaf
def _tally(
    text: np.ndarray,
    at: int,
    slots: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    distinct: int,
) -> tuple[int, int]:
    """Count lines from `at` until the text ends or half of the slots are taken.

    A slot holds 31 bits of a line's hash, above the line's number plus one.
    """
    while at < len(text) and 2 * distinct < len(slots):
        start, mixed = at, SPREAD
        while text[at] != NEWLINE:
            mixed = (mixed ^ np.uint64(text[at])) * FNV_PRIME
            at += 1
        size, code = at - start, np.int64(mixed * SPREAD >> CODE_SHIFT)
        at += 1
        slot = home(np.uint64(code) << CODE_SHIFT, len(slots))
        while slots[slot]:
            line = (slots[slot] & LOW_HALF) - 1
            if slots[slot] >> 32 == code and offsets[line + 1] - offsets[line] == size:
                stored, same = offsets[line], 0
                while same < size and data[stored + same] == text[start + same]:
                    same += 1
                if same == size:
                    counts[line] += 1
                    break
            slot = following(slot, len(slots))
        if not slots[slot]:
            stored = offsets[distinct]
            for i in range(size):
                data[stored + i] = text[start + i]
            counts[distinct] = 1
            distinct += 1
            offsets[distinct] = stored + size
            slots[slot] = code << 32 | distinct
    return at, distinct


@kernel
def distinct_lines(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data, offsets and counts of the different lines of a text that ends with a newline."""
    # Pages that stay untouched take no memory.
    data = np.empty(len(text), np.uint8)
    offsets = np.empty(len(text) + 1, np.int64)
    counts = np.empty(len(text), np.int64)
    slots = np.zeros(FIRST_SLOTS, np.int64)
    offsets[0] = 0
    at = distinct = np.int64(0)
    while True:
        at, distinct = _tally(text, at, slots, data, offsets, counts, distinct)
        if at == len(text):
            return data[: offsets[distinct]], offsets[: distinct + 1], counts[:distinct]
        larger = np.zeros(4 * len(slots), np.int64)
        for entry in slots:
            if entry:
                _place(larger, entry)
        slots = larger


@kernel
def replace_separators(
    lines: Ragged, stops: np.ndarray, old_size: int, new: np.ndarray, always: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The lines with `new` for the separator at `stops`. One that has none gets it if `always`."""
    data, offsets = lines
    out = np.empty(len(data) + len(new) * len(stops), np.uint8)
    out_offsets = np.empty(len(offsets), np.int64)
    out_offsets[0] = at = 0
    for line in range(len(stops)):
        for i in range(offsets[line], stops[line]):
            out[at] = data[i]
            at += 1
        if always or stops[line] < offsets[line + 1]:
            for byte in new:
                out[at] = byte
                at += 1
        for i in range(stops[line] + old_size, offsets[line + 1]):
            out[at] = data[i]
            at += 1
        out_offsets[line + 1] = at
    return out[:at], out_offsets


@kernel
def prefix_rows(rows: Ragged, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows, each after its number as two big-endian bytes."""
    data, offsets = rows
    out = np.empty(len(data) + 2 * len(numbers), np.uint8)
    out_offsets = np.empty(len(offsets), np.int64)
    out_offsets[0] = 0
    for row in range(len(numbers)):
        shift = 2 * row + 2
        out[out_offsets[row]], out[out_offsets[row] + 1] = numbers[row] >> 8, numbers[row] & 255
        for i in range(offsets[row], offsets[row + 1]):
            out[i + shift] = data[i]
        out_offsets[row + 1] = offsets[row + 1] + shift
    return out, out_offsets
