"""Sequences of word ids as rows of uint64 that sort as the sequences do, word by word.

A key has one field for each word, the first word highest. A field holds the id plus one, so padding
is 0 and a prefix sorts before its extensions. No field straddles two uint64s.
"""

from typing import NamedTuple

import numpy as np

from storage.columns import Ragged
from storage.jit import inline

NO_WORD = -1


class Packing(NamedTuple):
    order: int  # fields in a key
    width: int  # uint64s in a key
    bits: int  # in a field
    mask: np.uint64  # of one field
    columns: np.ndarray  # uint64 (order,): which of a key's uint64s holds each field
    shifts: np.ndarray  # uint64 (order,): each field's lowest bit

    @staticmethod
    def of(order: int, words: int) -> "Packing":
        """For up to `order` ids that are below `words`."""
        bits = max(words.bit_length(), 1)
        columns, places = np.divmod(np.arange(order, dtype=np.uint64), 64 // bits)
        mask, shifts = np.uint64((1 << bits) - 1), 64 - bits * (places + 1)
        return Packing(order, int(columns[-1]) + 1, bits, mask, columns, shifts)

    def pack(self, ids: np.ndarray) -> np.ndarray:
        """Keys (rows, width) for ids (rows, up to order) that are padded with NO_WORD."""
        keys = np.zeros((len(ids), self.width), np.uint64)
        for field, column, shift in zip(ids.T, self.columns, self.shifts, strict=False):
            keys[:, column] |= (field + 1).astype(np.uint64) << shift
        return keys

    def unpack(self, keys: np.ndarray) -> np.ndarray:
        """The int32 ids (rows, order) in `keys`, padded with NO_WORD."""
        ids = np.empty((len(keys), self.order), np.int32)
        for field, column, shift in zip(ids.T, self.columns, self.shifts, strict=True):
            field[:] = keys[:, column] >> shift & self.mask
        ids -= 1
        return ids

    def pad(self, sequences: Ragged) -> np.ndarray:
        """The ids that `pack` takes, for sequences of at most `order` words."""
        ids = np.full((sequences.rows, self.order), NO_WORD, np.int32)
        ids[np.arange(self.order) < sequences.lengths[:, None]] = sequences.data
        return ids

    def pack_rows(self, sequences: Ragged) -> np.ndarray:
        return self.pack(self.pad(sequences))

    def unpack_rows(self, keys: np.ndarray) -> Ragged:
        ids = self.unpack(keys)
        present = ids != NO_WORD
        return Ragged.from_lengths(ids[present], present.sum(axis=1))


@inline
def get_field(packing: Packing, keys: np.ndarray, row: int, position: int) -> int:
    packed = keys[np.uint64(row), packing.columns[np.uint64(position)]]
    return int(np.int64((packed >> packing.shifts[np.uint64(position)]) & packing.mask)) - 1


@inline
def put_field(packing: Packing, keys: np.ndarray, row: int, position: int, word: int) -> None:
    """The field must still be 0."""
    packed = np.uint64(word + 1) << packing.shifts[np.uint64(position)]
    keys[np.uint64(row), packing.columns[np.uint64(position)]] |= packed
