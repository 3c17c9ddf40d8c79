"""N-grams as sortable keys.

A key holds one field for each word, first word highest: its id plus one, or 0 past the n-gram's
end. No field straddles two uint64s. So keys sort word by word, a prefix before its extensions.
"""

from typing import NamedTuple

import numpy as np

NO_WORD = -1
MAX_ORDER = 100


class Layout(NamedTuple):
    """`slots[i]` is the uint64 that holds word i of a key, and `shifts[i]` its lowest bit."""

    slots: np.ndarray
    shifts: np.ndarray
    mask: np.uint64

    @staticmethod
    def of(order: int, vocabulary_size: int) -> "Layout":
        bits = max(vocabulary_size.bit_length(), 1)
        slots, places = np.divmod(np.arange(order), 64 // bits)
        shifts = (64 - bits * (places + 1)).astype(np.uint64)
        return Layout(slots, shifts, np.uint64((1 << bits) - 1))

    @property
    def order(self) -> int:
        return len(self.slots)

    @property
    def width(self) -> int:
        return int(self.slots[-1]) + 1

    @property
    def row_bytes(self) -> int:
        """Of a key and its count."""
        return 8 * self.width + 8

    def pack(self, ids: np.ndarray) -> np.ndarray:
        """Keys (rows, width) for ids (rows, up to order) that are padded with NO_WORD."""
        keys = np.zeros((len(ids), self.width), np.uint64)
        for place, column in enumerate(ids.T):
            keys[:, self.slots[place]] |= (column + 1).astype(np.uint64) << self.shifts[place]
        return keys

    def unpack(self, keys: np.ndarray) -> np.ndarray:
        """The int32 ids (rows, order) in `keys`, padded with NO_WORD."""
        ids = np.empty((len(keys), self.order), np.int32)
        for place, (slot, shift) in enumerate(zip(self.slots, self.shifts, strict=True)):
            ids[:, place] = keys[:, slot] >> shift & self.mask
        ids -= 1
        return ids


def padded(ids: np.ndarray, lengths: np.ndarray, order: int) -> np.ndarray:
    """The matrix that `pack` takes, for n-grams of these lengths that lie end to end in `ids`."""
    matrix = np.full((len(lengths), order), NO_WORD, np.int32)
    matrix[np.arange(order) < lengths[:, None]] = ids
    return matrix
