"""Phrases as rows of 64-bit integers that sort as the phrases do, word by word."""

from typing import NamedTuple

import numpy as np

from storage.columns import Ragged


class Packing(NamedTuple):
    """Each word is its id plus one, from the high bits down. Zero pads a short phrase."""

    bits: int
    max_length: int
    per_column: int
    width: int

    @classmethod
    def of(cls, vocabulary_size: int, max_length: int) -> "Packing":
        bits = max(vocabulary_size, 1).bit_length()
        per_column = 64 // bits
        return cls(bits, max_length, per_column, -(-max_length // per_column))

    def place(self, position: int) -> tuple[int, np.uint64]:
        """The column and the shift of a phrase's word."""
        column, slot = divmod(position, self.per_column)
        return column, np.uint64(64 - self.bits * (slot + 1))

    def pack(self, phrases: Ragged) -> np.ndarray:
        """Keys of phrases whose words are all known, and at most `max_length` in number."""
        starts, lengths = phrases.offsets[:-1], np.diff(phrases.offsets)
        keys = np.zeros((len(lengths), self.width), np.uint64)
        for position in range(self.max_length):
            column, shift = self.place(position)
            rows = np.flatnonzero(lengths > position)
            words = phrases.data[starts[rows] + position] + 1
            keys[rows, column] |= words.astype(np.uint64) << shift
        return keys

    def unpack(self, keys: np.ndarray) -> Ragged:
        words = np.empty((len(keys), self.max_length), np.int32)
        for position in range(self.max_length):
            column, shift = self.place(position)
            words[:, position] = (keys[:, column] >> shift) & np.uint64((1 << self.bits) - 1)
        present = words > 0
        return Ragged(words[present] - 1, np.append(0, np.cumsum(present.sum(axis=1))))

    def span_keys(self, sentences: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """The key of each span of known words, and its cell in a (tokens, max_length) array."""
        words = sentences.data
        ends = np.repeat(sentences.offsets[1:], np.diff(sentences.offsets))
        starts = np.arange(len(words))
        growing = np.zeros((len(words), self.width), np.uint64)
        keys, cells = [], []
        for position in range(self.max_length):
            alive = starts + position < ends[starts]
            alive[alive] = words[starts[alive] + position] >= 0
            starts, growing = starts[alive], growing[alive]
            column, shift = self.place(position)
            growing[:, column] |= (words[starts + position] + 1).astype(np.uint64) << shift
            keys.append(growing)
            cells.append(starts * self.max_length + position)
        return np.concatenate(keys), np.concatenate(cells)


def first_of_phrase(keys: np.ndarray, width: int) -> np.ndarray:
    """The lowest keys that begin with the same phrases, which fill `width` columns."""
    lowered = keys.copy()
    lowered[:, width:] = 0
    return lowered
