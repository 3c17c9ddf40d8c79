"""Sorted runs: kept in memory or spilled, sampled, cut at keys and merged."""

import uuid
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numcodecs import blosc

from mtcore.mapreduce.spill import Spill, spill
from storage.columns import (
    Column,
    Ragged,
    Rows,
    as_bytes,
    byte_size,
    concatenate,
    row_count,
    slice_rows,
    take,
)
from storage.fs import files
from storage.tables.keys import group_starts, keys_to_bytes, search, sort_order

Combine = Callable[[Rows], Rows]

_INDEX = " index"
_INDEX_KEYS = 1024
_LEAST_CHUNK_ROWS = 1024
_RUN_FILES = 8
# Sorting needs memory for each row, however small the row is.
_ROW_OVERHEAD = 16


class SpilledRun(NamedTuple):
    """Its file has an index of every `step`-th key."""

    file: Spill
    step: int

    def most_between(self, low: Column | None, high: Column | None) -> int:
        """A bound on the rows that `between` gives, from the index alone."""
        first, last = _bounds(self.file.column(_INDEX), low, high)
        return (last - max(first - 1, 0)) * self.step

    def between(self, low: Column | None, high: Column | None) -> Rows:
        first, last = _bounds(self.file.column(_INDEX), low, high)
        base = max(first - 1, 0) * self.step
        keys = self.file.column("key", base, last * self.step)
        start, stop = _bounds(keys, low, high)
        return {
            name: slice_rows(keys, start, stop)
            if name == "key"
            else self.file.column(name, base + start, base + stop)
            for name in self.file.places
            if name != _INDEX
        }


class CompressedRun(NamedTuple):
    """Lies in several files, so that the first can be removed while the last are still needed.

    Each has its rows in compressed chunks, and an index of each chunk's first key.
    """

    files: list[Spill]
    last_keys: np.ndarray  # of each file
    no_rows: Rows

    def between(self, low: Column | None, high: Column | None) -> Rows:
        first, last = _bounds(self.last_keys, low, high)
        pieces = [self._read(file, low, high) for file in self.files[first : last + 1]]
        return concatenate(pieces) if pieces else dict(self.no_rows)

    def files_before(self, key: Column) -> list[str]:
        return [file.url for file in self.files[: _bounds(self.last_keys, key, None)[0]]]

    def _read(self, file: Spill, low: Column | None, high: Column | None) -> Rows:
        first, last = _bounds(file.column(_INDEX), low, high)
        rows = {}
        for name, like in self.no_rows.items():
            chunks = file.column(name, max(first - 1, 0), last).to_bytes()
            data = np.frombuffer(bytearray().join(map(blosc.decompress, chunks)), like.dtype)
            rows[name] = data.reshape(-1, *like.shape[1:])
        return slice_rows(rows, *_bounds(rows["key"], low, high))


Run = Rows | SpilledRun | CompressedRun


class Sample(NamedTuple):
    """Keys at even steps through a run's `weight`, which is its bytes in a merge."""

    keys: Column
    weight: int


def spill_run(rows: Rows, folder: str) -> SpilledRun:
    """Each attempt of a task writes its own file, so none changes one that is being read."""
    count = row_count(rows)
    step = count // _INDEX_KEYS + 1
    index = take(rows["key"], np.arange(0, count, step))
    return SpilledRun(spill(files.join(folder, uuid.uuid4().hex), {**rows, _INDEX: index}), step)


def compress_run(rows: Rows, folder: str) -> CompressedRun:
    """Like `spill_run`, for wide rows of numbers."""
    count = row_count(rows)
    step = max(count // _INDEX_KEYS + 1, _LEAST_CHUNK_ROWS)
    size = step * (count // (step * _RUN_FILES) + 1)
    pieces = [slice_rows(rows, at, at + size) for at in range(0, count, size)]
    stored = [spill(files.join(folder, uuid.uuid4().hex), _chunks(each, step)) for each in pieces]
    lasts = np.minimum(np.arange(0, count, size) + size, count) - 1
    return CompressedRun(stored, take(rows["key"], lasts), take(rows, lasts[:0]))


def _chunks(rows: Rows, step: int) -> Rows:
    """Each byte of a row is coded as a column."""
    starts = np.arange(0, row_count(rows), step)
    columns: Rows = {_INDEX: take(rows["key"], starts)}
    for name, column in rows.items():
        width = min(column[:1].nbytes, blosc.MAX_TYPESIZE)
        columns[name] = Ragged.of_bytes(
            blosc.compress(as_bytes(column[at : at + step]), b"zstd", 1, blosc.SHUFFLE, 0, width)
            for at in starts
        )
    return columns


def sample_run(rows: Rows, range_bytes: int) -> Sample:
    """Each run starts its steps at another point, or all would name the same few quantiles."""
    count = row_count(rows)
    weight = byte_size(rows) + _ROW_OVERHEAD * count
    wanted = min(count, 64 + 32 * weight // range_bytes)
    middle = keys_to_bytes(slice_rows(rows["key"], count // 2, count // 2 + 1))
    phase = np.random.default_rng([weight, zlib.crc32(b"".join(middle))]).random()
    shares = (np.arange(wanted) + phase) / max(wanted, 1)
    edges = np.unique(np.linspace(0, count, 16 * wanted + 1).astype(np.int64))
    before = np.zeros(len(edges))
    for column in rows.values():
        if isinstance(column, Ragged) and len(column.data):
            before += column.offsets[edges] * (column.data.nbytes / len(column.data))
    before += edges * ((weight - before[-1]) / max(count, 1))
    chosen = np.interp(shares * weight, before, edges).astype(np.int64)
    return Sample(take(rows["key"], np.minimum(chosen, count - 1)), weight)


def _bounds(keys: Column, low: Column | None, high: Column | None) -> tuple[int, int]:
    start = 0 if low is None else int(search(keys, low)[0])
    return start, row_count(keys) if high is None else int(search(keys, high)[0])


def merge_runs(
    runs: Sequence[Run], low: Column | None, high: Column | None, combine: Combine | None
) -> Rows:
    """The rows with keys from `low` up to `high`. Equal keys keep the order of their runs."""
    pieces = [
        slice_rows(run, *_bounds(run["key"], low, high))
        if isinstance(run, dict)
        else run.between(low, high)
        for run in runs
    ]
    pieces = [piece for piece in pieces if row_count(piece)] or pieces[:1]
    # A column at a time, so that the pieces of each are freed as it is joined.
    rows = {name: concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    order = sort_order(rows["key"]) if len(pieces) > 1 else np.arange(row_count(rows))
    for name in rows:
        rows[name] = take(rows[name], order)
    del order
    return combine(rows) if combine else rows


def add_counts(rows: Rows) -> Rows:
    """One row for each key of sorted rows, with the sums of its other columns."""
    starts = group_starts(rows["key"])
    if len(starts) == row_count(rows):
        return rows
    return {
        name: take(column, starts)
        if name == "key"
        else np.add.reduceat(column, starts, axis=0, dtype=column.dtype)
        for name, column in rows.items()
    }
