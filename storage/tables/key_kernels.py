"""Sorting and searching of keys, which are rows of uint64 words or of bytes."""

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, kernel, leaf

_INSERTION_ROWS = 24
_MOST_DIGIT_BITS = 11
# A word holds seven bytes of a key, then how many bytes remained, where eight means "more".
_WORD_BYTES = 7
_MORE = 8


@inline
def _bit_length(value: np.uint64) -> int:
    length = 0
    for step in (32, 16, 8, 4, 2, 1):
        if value >> np.uint64(step):
            value >>= np.uint64(step)
            length += step
    return length + 1


@leaf
def _load_text(
    text: Ragged, order: np.ndarray, words: np.ndarray, low: int, high: int, depth: int
) -> None:
    for at in range(low, high):
        start = text.offsets[order[at]] + depth * _WORD_BYTES
        left = text.offsets[order[at] + 1] - start
        word = np.uint64(min(left, _MORE))
        if left >= _WORD_BYTES:
            for index in range(_WORD_BYTES):
                word |= np.uint64(text.data[np.uint64(start + index)]) << np.uint64(56 - 8 * index)
        else:
            for index in range(left):
                word |= np.uint64(text.data[np.uint64(start + index)]) << np.uint64(56 - 8 * index)
        words[at] = word


@leaf
def _insertion_sort(words: np.ndarray, order: np.ndarray, low: int, high: int) -> None:
    for at in range(low + 1, high):
        word, row = words[at], order[at]
        to = at
        while to > low and words[to - 1] > word:
            words[to], order[to] = words[to - 1], order[to - 1]
            to -= 1
        words[to], order[to] = word, row


@kernel
def radix_order(matrix: np.ndarray, text: Ragged, order: np.ndarray, buffers: np.ndarray) -> None:
    """Sort the row numbers in `order` by key, stably, most significant digit first.

    The keys are the rows of `matrix`, or of `text` if the matrix has no columns. `buffers` is
    uint64 (3, rows). Each digit starts at the highest bit in which its group differs.
    """
    width = matrix.shape[1]
    words, spare_words, spare_order = buffers[0], buffers[1], buffers[2]
    ends = np.zeros((1 << _MOST_DIGIT_BITS) + 1, np.int64)
    pending = [(0, len(order), 0, True)]
    while pending:
        low, high, depth, load = pending.pop()
        if load and width:
            for at in range(low, high):
                words[at] = matrix[order[at], depth]
        elif load:
            _load_text(text, order, words, low, high, depth)
        differing = np.uint64(0)
        if high - low <= _INSERTION_ROWS:
            _insertion_sort(words, order, low, high)
        else:
            for at in range(low, high):
                differing |= words[at] ^ words[low]
        if not differing:
            first = low
            for at in range(low + 1, high + 1):
                if at == high or words[at] != words[first]:
                    more = depth + 1 < width if width else words[first] & np.uint64(255) == _MORE
                    if more and at - first > 1:
                        pending.append((first, at, depth + 1, True))
                    first = at
            continue
        bits = min(_bit_length(np.uint64(high - low)) - 1, _MOST_DIGIT_BITS)
        shift = np.uint64(max(_bit_length(differing) - bits, 0))
        mask = np.uint64((1 << bits) - 1)
        for digit in range(1 << bits):
            ends[digit] = 0
        for at in range(low, high):
            ends[(words[at] >> shift) & mask] += 1
        first = small = low
        for digit in range(1 << bits):
            count = ends[digit]
            ends[digit] = first
            # Neighbouring small buckets are finished by one insertion sort.
            if first + count - small > _INSERTION_ROWS:
                if first - small > 1:
                    pending.append((small, first, depth, False))
                small = first
            first += count
        if high - small > 1:
            pending.append((small, high, depth, False))
        for at in range(low, high):
            bucket = (words[at] >> shift) & mask
            to = np.uint64(ends[bucket])
            ends[bucket] += 1
            spare_words[to], spare_order[to] = words[at], order[at]
        for place in range(np.uint64(low), np.uint64(high)):
            words[place], order[place] = spare_words[place], spare_order[place]


@inline
def _compare_words(keys: np.ndarray, row: int, others: np.ndarray, other: int) -> int:
    for column in range(keys.shape[1]):
        if keys[row, column] != others[other, column]:
            return -1 if keys[row, column] < others[other, column] else 1
    return 0


@inline
def _compare_text(keys: Ragged, row: int, others: Ragged, other: int) -> int:
    start, other_start = keys.offsets[row], others.offsets[other]
    length = keys.offsets[row + 1] - start
    other_length = others.offsets[other + 1] - other_start
    for index in range(min(length, other_length)):
        byte = keys.data[np.uint64(start + index)]
        other_byte = others.data[np.uint64(other_start + index)]
        if byte != other_byte:
            return -1 if byte < other_byte else 1
    return length - other_length


@leaf
def search_words(keys: np.ndarray, probes: np.ndarray, right: int, out: np.ndarray) -> None:
    for probe in range(len(out)):
        low, high = 0, len(keys)
        while low < high:
            middle = (low + high) >> 1
            if _compare_words(keys, middle, probes, probe) < right:
                low = middle + 1
            else:
                high = middle
        out[probe] = low


@leaf
def search_text(keys: Ragged, probes: Ragged, right: int, out: np.ndarray) -> None:
    for probe in range(len(out)):
        low, high = 0, len(keys.offsets) - 1
        while low < high:
            middle = (low + high) >> 1
            if _compare_text(keys, middle, probes, probe) < right:
                low = middle + 1
            else:
                high = middle
        out[probe] = low


@leaf
def mark_new_words(keys: np.ndarray, new: np.ndarray) -> None:
    for row in range(1, len(new)):
        new[row] = _compare_words(keys, row, keys, row - 1) != 0


@leaf
def mark_new_text(keys: Ragged, new: np.ndarray) -> None:
    for row in range(1, len(new)):
        length = keys.offsets[row + 1] - keys.offsets[row]
        resized = length != keys.offsets[row] - keys.offsets[row - 1]
        new[row] = resized or _compare_text(keys, row, keys, row - 1) != 0
