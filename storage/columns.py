"""Records as rows of column arrays."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from storage.jit import leaf


class Ragged(NamedTuple):
    """Rows of different lengths: row i is `data[offsets[i]:offsets[i + 1]]`.

    `offsets` is int64, starts at 0 and ends at `len(data)`. Kernels take a Ragged as it is.
    """

    data: np.ndarray
    offsets: np.ndarray

    @staticmethod
    def from_lengths(data: np.ndarray, lengths: np.ndarray | Sequence[int]) -> "Ragged":
        return Ragged(data, offsets_of(lengths))

    @staticmethod
    def of_bytes(rows: Iterable[bytes]) -> "Ragged":
        rows = list(rows)
        data = np.frombuffer(bytearray().join(rows), np.uint8)
        return Ragged.from_lengths(data, np.fromiter(map(len, rows), np.int64, len(rows)))

    @staticmethod
    def of_strings(rows: Iterable[str]) -> "Ragged":
        return Ragged.of_bytes(row.encode() for row in rows)

    @staticmethod
    def of_lists(rows: Sequence[Sequence[Any]], dtype: Any = np.int32) -> "Ragged":
        data = np.array([item for row in rows for item in row], dtype)
        return Ragged.from_lengths(data, [len(row) for row in rows])

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def row(self, index: int) -> np.ndarray:
        return self.data[self.offsets[index] : self.offsets[index + 1]]

    def to_bytes(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def to_strings(self) -> list[str]:
        return [row.decode() for row in self.to_bytes()]

    def to_lists(self) -> list[list[Any]]:
        data = self.data.tolist()
        return [data[start:stop] for start, stop in pairwise(self.offsets.tolist())]


Column = np.ndarray | Ragged
# Columns of one length, by name. Which are Ragged is up to each table, hence Any.
Rows = dict[str, Any]
Data = TypeVar("Data", bound=Column | Rows)


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.cumsum(offsets, out=offsets)


def expand(starts: np.ndarray, stops: np.ndarray) -> Ragged:
    """Row i holds the integers from `starts[i]` up to `stops[i]`."""
    lengths = stops - starts
    offsets = offsets_of(lengths)
    return Ragged(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets)


def row_count(data: Column | Rows) -> int:
    if isinstance(data, dict):
        return row_count(next(iter(data.values()))) if data else 0
    return data.rows if isinstance(data, Ragged) else len(data)


def byte_size(data: Column | Rows) -> int:
    if isinstance(data, dict):
        return sum(map(byte_size, data.values()))
    return data.data.nbytes + data.offsets.nbytes if isinstance(data, Ragged) else data.nbytes


def slice_rows(data: Data, start: int, stop: int) -> Data:
    """Rows `start` up to `stop`, sharing memory with `data`."""
    result: Any
    if isinstance(data, dict):
        result = {name: slice_rows(column, start, stop) for name, column in data.items()}
    elif isinstance(data, Ragged):
        offsets = data.offsets[min(start, data.rows) : stop + 1]
        result = Ragged(data.data[offsets[0] : offsets[-1]], offsets - offsets[0])
    else:
        result = data[start:stop]
    return result


def take(data: Data, indices: np.ndarray) -> Data:
    """A copy of the rows at `indices`, or of those where a boolean mask is true."""
    if indices.dtype == np.bool_:
        indices = np.flatnonzero(indices)
    result: Any
    if isinstance(data, dict):
        result = {name: take(column, indices) for name, column in data.items()}
    elif isinstance(data, Ragged):
        starts = data.offsets[:-1].take(indices)
        result = take_spans(data.data, starts, data.offsets[1:].take(indices))
    else:
        result = np.take(data, indices, axis=0)
    return result


def take_spans(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Ragged:
    """Row i is a copy of `data[starts[i]:stops[i]]`, which must lie within `data`."""
    offsets = offsets_of(stops - starts)
    taken = np.empty((offsets[-1], *data.shape[1:]), data.dtype)
    width = data.itemsize * int(np.prod(data.shape[1:]))
    _copy_spans(
        as_bytes(data), starts.astype(np.int64, copy=False), offsets, width, as_bytes(taken)
    )
    return Ragged(taken, offsets)


def as_bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@leaf
def _copy_spans(
    source: np.ndarray, starts: np.ndarray, offsets: np.ndarray, width: int, out: np.ndarray
) -> None:
    for row in range(len(starts)):
        # Unsigned indices need no check for wrap-around, which lets the copy vectorize.
        read = np.uint64(starts[row] * width)
        write = np.uint64(offsets[row] * width)
        for index in range(np.uint64((offsets[row + 1] - offsets[row]) * width)):
            out[write + index] = source[read + index]


def concatenate(pieces: Sequence[Data]) -> Data:
    """The rows of one or more pieces, in order."""
    parts: Sequence[Any] = pieces
    result: Any = parts[0]
    if len(parts) == 1:
        return result
    if isinstance(result, dict):
        result = {name: concatenate([part[name] for part in parts]) for name in result}
    elif isinstance(result, Ragged):
        bases = offsets_of([len(part.data) for part in parts])
        ends = [part.offsets[1:] + base for part, base in zip(parts, bases[:-1], strict=True)]
        data = np.concatenate([part.data for part in parts])
        result = Ragged(data, np.concatenate([bases[:1], *ends]))
    else:
        result = np.concatenate(parts)
    return result
