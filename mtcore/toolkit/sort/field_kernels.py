"""Kernels that turn an order on fields into plain byte order.

A line becomes a sort key made of:

1. each field that it is sorted by, closed by END;
2. the line itself, with END put in where its record key stops.

No byte before an END equals END, so a string sorts before its extensions, and the line can be
found again. A reversed field has all its bytes inverted, its END too.
"""

import numpy as np
from numba import int8

from storage.columns import Ragged
from storage.jit import kernel, leaf

# The columns of `fields`, which has a row for each `KeyField`.
FIRST, FIRST_BYTE, LAST, LAST_BYTE, NUMERIC, REVERSE = range(6)

END, ESCAPE = 0, 1
NEGATIVE, ZERO, POSITIVE = 2, 3, 4
# A count of digits takes one byte up to this, and five bytes beyond.
SHORT_COUNT = 200
NEGATIVE_END = 254
NUMBER_OVERHEAD = 8
TAB, SPACE, MINUS, POINT, DIGIT_0, DIGIT_9 = b"\t -.09"


@leaf
def _separator_at(data: np.ndarray, at: int, stop: int, separator: np.ndarray, nth: int) -> int:
    """Where the nth separator of data[at:stop] starts, or `stop`."""
    size, first = len(separator), separator[0]
    while at + size <= stop:
        matched = 0
        if data[at] == first:
            matched = 1
            while matched < size and data[at + matched] == separator[matched]:
                matched += 1
        if matched < size:
            at += 1
            continue
        nth -= 1
        if nth == 0:
            return at
        at += size
    return stop


@leaf
def _field_span(
    data: np.ndarray, start: int, stop: int, separator: np.ndarray, field: np.ndarray
) -> tuple[int, int]:
    """The bytes of data[start:stop] that a key field selects: none if it is missing."""
    begin, end = start, stop
    if field[FIRST] > 1:
        begin = _separator_at(data, start, stop, separator, field[FIRST] - 1) + len(separator)
    if field[LAST] and not field[LAST_BYTE]:
        end = _separator_at(data, start, stop, separator, field[LAST])
    elif field[LAST]:
        end = start + field[LAST_BYTE]
        if field[LAST] > 1:
            end += _separator_at(data, start, stop, separator, field[LAST] - 1) - start
            end += len(separator)
    begin = min(begin + field[FIRST_BYTE] - 1, stop)
    return begin, max(begin, min(end, stop))


@leaf
def _put_text(data: np.ndarray, start: int, stop: int, out: np.ndarray, at: int) -> int:
    for i in range(start, stop):
        if data[i] > ESCAPE:
            out[at] = data[i]
            at += 1
        else:
            out[at], out[at + 1] = ESCAPE, data[i] + 1
            at += 2
    return at


@leaf
def _put_number(data: np.ndarray, start: int, stop: int, out: np.ndarray, at: int) -> int:
    """Write the leading number, as `sort -n` reads it: sign, count of whole digits, digits."""
    while start < stop and (data[start] == SPACE or data[start] == TAB):
        start += 1
    negative = start < stop and data[start] == MINUS
    start += negative
    while start < stop and data[start] == DIGIT_0:
        start += 1
    point = start
    while point < stop and DIGIT_0 <= data[point] <= DIGIT_9:
        point += 1
    end = point
    if point < stop and data[point] == POINT:
        for i in range(point + 1, stop):
            if not DIGIT_0 <= data[i] <= DIGIT_9:
                break
            if data[i] != DIGIT_0:
                end = i + 1
    out[at] = ZERO if end == start else NEGATIVE if negative else POSITIVE
    if end == start:
        return at + 1
    body, whole = at + 1, point - start
    out[body] = 2 + min(whole, SHORT_COUNT)
    at = body + 1
    if whole >= SHORT_COUNT:
        for shift in range(21, -1, -7):
            out[at] = 2 + (whole >> shift & 127)
            at += 1
    at = _put_text(data, start, end, out, at)
    if negative:
        _invert(out, body, at)
        out[at] = NEGATIVE_END
    return at + negative


@leaf
def _invert(out: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        out[i] = 255 - out[i]


@kernel
def key_stops(lines: Ragged, separator: np.ndarray, nth: int) -> np.ndarray:
    """For each line, where in the data its nth separator starts, or else where the line stops."""
    data, offsets = lines
    stops = np.empty(len(offsets) - 1, np.int64)
    for line in range(len(stops)):
        stops[line] = _separator_at(data, offsets[line], offsets[line + 1], separator, nth)
    return stops


@kernel
def java_hashes(
    lines: Ragged,
    stops: np.ndarray,
    separator: np.ndarray,
    fields: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Hadoop's hash of the fields of each key: h = 31 h + byte, with signed bytes, in 31 bits."""
    data, offsets = lines
    hashes = np.empty(len(stops), np.int64)
    for line in range(len(stops)):
        value = seed
        for field in fields:
            begin, end = _field_span(data, offsets[line], stops[line], separator, field)
            for i in range(begin, end):
                value = (31 * value + int8(data[i])) & 0x7FFFFFFF
        hashes[line] = value
    return hashes


@kernel
def encode_keys(
    lines: Ragged,
    stops: np.ndarray,
    separator: np.ndarray,
    fields: np.ndarray,
    with_line: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The data and offsets of the lines' sort keys. Fields lie within each line's record key."""
    data, offsets = lines
    count = len(stops)
    # Enough if every byte is escaped. Pages that stay untouched take no memory.
    room = (len(fields) + 1) * (2 * len(data) + NUMBER_OVERHEAD * count)
    out = np.empty(room, np.uint8)
    out_offsets = np.empty(count + 1, np.int64)
    out_offsets[0] = at = 0
    for line in range(count):
        for field in fields:
            begin, end = _field_span(data, offsets[line], stops[line], separator, field)
            opened = at
            if field[NUMERIC]:
                at = _put_number(data, begin, end, out, at)
            else:
                at = _put_text(data, begin, end, out, at)
            out[at] = END
            at += 1
            if field[REVERSE]:
                _invert(out, opened, at)
        if with_line:
            at = _put_text(data, offsets[line], stops[line], out, at)
            out[at] = END
            at += 1
            for i in range(stops[line], offsets[line + 1]):
                out[at] = data[i]
                at += 1
        out_offsets[line + 1] = at
    return out[:at], out_offsets


@kernel
def decode_keys(
    keys: Ragged, fields: np.ndarray, skip: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data and offsets of the lines inside sort keys, and where their record keys stop."""
    data, offsets = keys
    count = len(offsets) - 1
    out = np.empty(len(data), np.uint8)
    out_offsets = np.empty(count + 1, np.int64)
    stops = np.empty(count, np.int64)
    out_offsets[0] = at = 0
    for line in range(count):
        i = offsets[line] + skip
        for field in range(len(fields)):
            end = 255 - END if fields[field, REVERSE] else END
            while data[i] != end:
                i += 1
            i += 1
        while data[i] != END:
            if data[i] == ESCAPE:
                i += 1
                out[at] = data[i] - 1
            else:
                out[at] = data[i]
            at += 1
            i += 1
        stops[line] = at
        for rest in range(i + 1, offsets[line + 1]):
            out[at] = data[rest]
            at += 1
        out_offsets[line + 1] = at
    return out[:at], out_offsets, stops
