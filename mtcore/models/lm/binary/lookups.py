"""Finding words and n-grams in the bytes of a file (Heafield 2011).

An n-gram is reached from its last word, by adding one older word at a time. `data` is the file,
and `levels` is its layout.
"""

from typing import Any, NamedTuple

import numpy as np

from storage.jit import inline, leaf
from storage.unaligned import read64, read_up_to

SIGN = 1 << 31
# As a backoff, -0.0 says that no longer n-gram starts with this one. +0.0 says that one does.
NO_EXTENSION = SIGN
KEY_BYTES = 8
_MURMUR = np.uint64(0xC6A4A7935BD1E995)
_MURMUR_SHIFT = np.uint64(47)
_KEY_FACTOR, _WORD_FACTOR = np.uint64(8978948897894561157), np.uint64(17894857484156487943)

Level = Any  # a record of layout.LEVEL


class FoundNgram(NamedTuple):
    """An n-gram. Its weights are the bits of two float32."""

    found: bool
    probability: int
    backoff: int
    key: np.uint64  # in a hash table
    # In a trie, the rows of its children. In a hash table, equal if it has none.
    first: int
    stop: int


@leaf
def read32(data: np.ndarray, at: int) -> int:
    """The compiler makes one load of this, aligned or not."""
    value = np.uint32(0)
    for byte in range(4):
        value = np.uint32(value | np.uint32(data[np.uint64(at) + np.uint64(byte)]) << 8 * byte)
    return np.int64(value)  # type: ignore[return-value]


@inline
def as_float(bits: int) -> np.float32:
    return np.uint32(bits).view(np.float32)


@leaf
def hash_word(text: np.ndarray, start: int, stop: int) -> np.uint64:
    """MurmurHash64A, with a seed of 0."""
    value = np.uint64(stop - start) * _MURMUR
    while start + 8 <= stop:
        block = read64(text, start) * _MURMUR
        value = (value ^ (block ^ block >> _MURMUR_SHIFT) * _MURMUR) * _MURMUR
        start += 8
    if start < stop:
        value = (value ^ read_up_to(text, start, stop)) * _MURMUR
    value = (value ^ value >> _MURMUR_SHIFT) * _MURMUR
    return value ^ value >> _MURMUR_SHIFT


@inline
def longer_key(key: np.uint64, older: int) -> np.uint64:
    """A unigram's key is its word's id."""
    return key * _KEY_FACTOR ^ np.uint64(older + 1) * _WORD_FACTOR


@inline
def home(level: Level, key: np.uint64) -> int:
    return level.start + np.int64(key % np.uint64(level.rows)) * level.width


@leaf
def find_bucket(data: np.ndarray, level: Level, key: np.uint64) -> int:
    """Where the bucket with `key` starts, or else the empty one where it belongs.

    A damaged table may have neither, and gives some other bucket.
    """
    at, stop = home(level, key), level.start + level.rows * level.width
    for _ in range(level.rows):
        held = read64(data, at)
        if held == key or held == 0:
            break
        at = at + level.width if at + level.width < stop else level.start
    return at


@leaf
def find_word(data: np.ndarray, levels: np.ndarray, hashed: np.uint64) -> int:
    """The id of the word with this hash. That of <unk> is 0."""
    level = levels[0]
    if not level.is_trie:
        at = find_bucket(data, level, hashed)
        word = read32(data, at + KEY_BYTES)
        return word if read64(data, at) == hashed and word < levels[1].rows else 0
    low, high = 0, level.rows
    while low < high:
        middle = (low + high) >> 1
        if read64(data, level.start + 8 * middle) < hashed:
            low = middle + 1
        else:
            high = middle
    return low + 1 if low < level.rows and read64(data, level.start + 8 * low) == hashed else 0


@leaf
def unigram(data: np.ndarray, levels: np.ndarray, word: int) -> FoundNgram:
    if levels[1].is_trie:
        return record(data, levels, np.int64(1), word)
    return _weights(data, levels[1].start + word * levels[1].width, np.uint64(word), False)


@leaf
def longer(
    data: np.ndarray, levels: np.ndarray, length: int, entry: FoundNgram, older: int
) -> FoundNgram:
    """The n-gram of `length` words that is `entry` with the word `older` before it."""
    level = levels[length]
    if entry.first < entry.stop and level.is_trie:
        row = _find_record(data, level, entry.first, entry.stop, older)
        if row < entry.stop and record_word(data, level, row) == older:
            return record(data, levels, length, row)
    elif entry.first < entry.stop:
        key = longer_key(entry.key, older)
        at = find_bucket(data, level, key)
        if read64(data, at) == key:
            return _weights(data, at + KEY_BYTES, key, length == len(levels) - 1)
    return FoundNgram(False, 0, 0, np.uint64(0), 0, 0)


@leaf
def _weights(data: np.ndarray, at: int, key: np.uint64, is_longest: bool) -> FoundNgram:
    """A hash table drops the sign of a probability to say that the n-gram has children."""
    probability = read32(data, at)
    backoff = NO_EXTENSION if is_longest else read32(data, at + 4)
    return FoundNgram(True, probability | SIGN, backoff, key, 0, 0 if probability & SIGN else 1)


@leaf
def _field(data: np.ndarray, level: Level, row: int, at: int, bits: int) -> int:
    at += row * level.width
    return np.int64(read64(data, level.start + (at >> 3))) >> (at & 7) & (1 << bits) - 1


@inline
def record_word(data: np.ndarray, level: Level, row: int) -> int:
    return _field(data, level, row, np.int64(0), level.word_bits)


@leaf
def _find_record(data: np.ndarray, level: Level, low: int, high: int, word: int) -> int:
    """The first of these rows whose word is not below `word`."""
    while low < high:
        middle = (low + high) >> 1
        if record_word(data, level, middle) < word:
            low = middle + 1
        else:
            high = middle
    return low


@leaf
def first_child(data: np.ndarray, level: Level, row: int) -> int:
    """Compressed pointers ascend, so their high bits follow from the row (Raj and Whittaker)."""
    low, high = 0, level.high_count
    while low + 1 < high:
        middle = (low + high) >> 1
        if np.int64(read64(data, level.highs + 8 * middle)) <= row:
            low = middle
        else:
            high = middle
    return low << level.child_bits | _field(data, level, row, level.child_at, level.child_bits)


@leaf
def record(data: np.ndarray, levels: np.ndarray, length: int, row: int) -> FoundNgram:
    level = levels[length]
    probability = _field(data, level, row, level.probability_at, level.probability_bits)
    if level.probability_bins:
        probability = read32(data, level.probability_bins + 4 * probability)
    elif length > 1:
        probability |= SIGN
    if length == len(levels) - 1:
        return FoundNgram(True, probability, NO_EXTENSION, np.uint64(0), 0, 0)
    backoff = _field(data, level, row, level.backoff_at, level.backoff_bits)
    if level.backoff_bins:
        backoff = read32(data, level.backoff_bins + 4 * backoff)
    stop = min(first_child(data, level, row + 1), levels[length + 1].rows)
    return FoundNgram(True, probability, backoff, np.uint64(0), first_child(data, level, row), stop)
