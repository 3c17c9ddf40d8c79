"""Sorting and searching of keys, which are rows of uint64 words or of bytes."""

from typing import NamedTuple

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, kernel, leaf
from storage.prefetch import prefetch
from storage.unaligned import byte_swapped, read64, read_up_to

_INSERTION_ROWS = 24
_MOST_DIGIT_BITS = 11
# A word holds seven bytes of a key, then how many bytes remained, where eight means "more".
_WORD_BYTES = 7
_MORE = 8
_AHEAD = 32  # rows between a prefetch and its use


class Spans(NamedTuple):
    """Row i is `data[starts[i]:stops[i]]`."""

    data: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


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
    text: Spans, order: np.ndarray, words: np.ndarray, low: int, high: int, depth: int
) -> int:
    """Load the words at `depth` bytes, or past those that all rows share. Returns their depth."""
    first = np.uint64(order[low])
    while True:
        same = True
        for at in range(np.uint64(low), np.uint64(high)):
            row = np.uint64(order[at])
            start, stop = text.starts[row] + depth, text.stops[row]
            head = byte_swapped(read_up_to(text.data, start, stop)) & ~np.uint64(255)
            words[at] = head | np.uint64(min(stop - start, _MORE))
            same &= words[at] == words[np.uint64(low)]
        if not same or text.stops[first] - text.starts[first] - depth < _MORE:
            return depth
        depth += _WORD_BYTES


@leaf
def _insertion_sort(words: np.ndarray, order: np.ndarray, low: int, high: int) -> None:
    one, first = np.uint64(1), np.uint64(low)
    for at in range(first + one, np.uint64(high)):
        word, row = words[at], order[at]
        to = np.uint64(at)
        while to > first and words[to - one] > word:
            words[to], order[to] = words[to - one], order[to - one]
            to -= one
        words[to], order[to] = word, row


@kernel
def radix_order(
    matrix: np.ndarray, text: Spans, order: np.ndarray, buffers: np.ndarray, new: np.ndarray
) -> None:
    """Sort the row numbers in `order` by key, stably, most significant digit first.

    The keys are the rows of `matrix`, or of `text` if the matrix has no columns. `buffers` is
    uint64 (3, rows). Each digit starts at the highest bit in which its group differs. `new` is
    cleared at each place whose key equals the one before.
    """
    width = matrix.shape[1]
    words, spare_words, spare_order = buffers[0], buffers[1], buffers[2]
    ends = np.zeros((1 << _MOST_DIGIT_BITS) + 1, np.int64)
    pending = [(0, len(order), 0, True)]
    while pending:
        low, high, depth, load = pending.pop()
        places = range(np.uint64(low), np.uint64(high))
        if load and width:
            for at in places:
                words[at] = matrix[np.uint64(order[at]), depth]
        elif load:
            depth = _load_text(text, order, words, low, high, depth)
        differing = np.uint64(0)
        if high - low <= _INSERTION_ROWS:
            _insertion_sort(words, order, low, high)
        else:
            for at in places:
                differing |= words[at] ^ words[low]
        if not differing:
            first = low
            for at in range(low + 1, high + 1):
                if at == high or words[at] != words[first]:
                    more = depth + 1 < width if width else words[first] & np.uint64(255) == _MORE
                    if more and at - first > 1:
                        pending.append((first, at, depth + (1 if width else _WORD_BYTES), True))
                    else:
                        for repeat in range(first + 1, at):
                            new[repeat] = False
                    first = at
            continue
        bits = min(_bit_length(np.uint64(high - low)) - 1, _MOST_DIGIT_BITS)
        shift = np.uint64(max(_bit_length(differing) - bits, 0))
        mask = np.uint64((1 << bits) - 1)
        for digit in range(1 << bits):
            ends[digit] = 0
        for at in places:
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
        for at in places:
            bucket = (words[at] >> shift) & mask
            to = np.uint64(ends[bucket])
            ends[bucket] += 1
            spare_words[to], spare_order[to] = words[at], order[at]
        for place in places:
            words[place], order[place] = spare_words[place], spare_order[place]


@leaf
def varying_bits(matrix: np.ndarray, varying: np.ndarray) -> None:
    """For each column, the bits that are not the same in all rows."""
    for column in range(matrix.shape[1]):
        bits = np.uint64(0)
        for row in range(len(matrix)):
            bits |= matrix[row, column] ^ matrix[0, column]
        varying[column] = bits


@leaf
def load_digits(
    matrix: np.ndarray, order: np.ndarray, fields: np.ndarray, digits: np.ndarray
) -> None:
    """For each place in `order`: some bits of its key, above the place's number.

    A row of `fields` is a column, a shift to the right, a mask and a shift to the left.
    """
    for at in range(len(order)):
        prefetch(matrix, order[min(at + _AHEAD, len(order) - 1)] * matrix.shape[1])
        row, digit = np.uint64(order[at]), np.uint64(at)
        for field in range(len(fields)):
            bits = matrix[row, fields[field, 0]] >> fields[field, 1] & fields[field, 2]
            digit |= bits << fields[field, 3]
        digits[at] = digit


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
    shared, shorter = 0, min(length, other_length)
    while shared + 8 <= shorter:
        if read64(keys.data, start + shared) != read64(others.data, other_start + shared):
            break
        shared += 8
    for index in range(shared, shorter):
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
