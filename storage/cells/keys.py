"""A cell's key: its row with each 00 written as 00 01, then 00 00, then its column.

Keys so sort by row and then by column, whatever bytes those hold.
"""

import numpy as np

from storage.cells.model import MAX_NAME_BYTES
from storage.columns import Ragged
from storage.jit import leaf

_ROW_END = b"\0\0"
AFTER_ALL = b"\xff" * (MAX_NAME_BYTES + 1)


def row_bound(row: bytes) -> bytes:
    """Above the keys of all lower rows, and below the others. It is never a key itself."""
    return row.replace(b"\0", b"\0\1")


def row_of_bound(bound: bytes) -> bytes:
    return bound.replace(b"\0\1", b"\0")


def bound_of_key(key: bytes) -> bytes:
    """The `row_bound` of a key's row."""
    return key.partition(_ROW_END)[0]


def join_key(row: bytes, column: bytes) -> bytes:
    return row.replace(b"\0", b"\0\1") + _ROW_END + column


def join_keys(rows: Ragged, columns: Ragged) -> Ragged:
    size = 2 * len(rows.data) - np.count_nonzero(rows.data) + 2 * rows.rows + len(columns.data)
    keys = Ragged(np.empty(size, np.uint8), np.zeros(rows.rows + 1, np.int64))
    _join(rows, columns, keys)
    return keys


def split_keys(keys: Ragged) -> tuple[Ragged, Ragged]:
    """Each key's row and column."""
    rows, columns = (Ragged(np.empty_like(keys.data), np.zeros_like(keys.offsets)) for _ in "rc")
    _split(keys, rows, columns)
    return _trimmed(rows), _trimmed(columns)


def _trimmed(column: Ragged) -> Ragged:
    return Ragged(column.data[: column.offsets[-1]], column.offsets)


@leaf
def _join(rows: Ragged, columns: Ragged, keys: Ragged) -> None:
    to = 0
    for cell in range(len(rows.offsets) - 1):
        for at in range(rows.offsets[cell], rows.offsets[cell + 1]):
            keys.data[to] = rows.data[at]
            to += 1
            if rows.data[at] == 0:
                keys.data[to] = 1
                to += 1
        keys.data[to] = keys.data[to + 1] = 0
        to += 2
        for at in range(columns.offsets[cell], columns.offsets[cell + 1]):
            keys.data[to] = columns.data[at]
            to += 1
        keys.offsets[cell + 1] = to


@leaf
def _split(keys: Ragged, rows: Ragged, columns: Ragged) -> None:
    # Unsigned indices need no check for wrap-around.
    row_end = column_end = np.uint64(0)
    one, two, data = np.uint64(1), np.uint64(2), keys.data
    for cell in range(len(keys.offsets) - 1):
        at, stop = np.uint64(keys.offsets[cell]), np.uint64(keys.offsets[cell + 1])
        while at + one < stop and (data[at] != 0 or data[at + one] != 0):
            byte = data[at]
            rows.data[row_end] = byte
            row_end += one
            at += one
            if byte == 0:
                at += one
        for place in range(at + two, stop):
            columns.data[column_end] = data[place]
            column_end += one
        rows.offsets[cell + 1], columns.offsets[cell + 1] = row_end, column_end
