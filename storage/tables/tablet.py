"""A tablet: one immutable key range of a table, indexed by the keys at its blocks' ends."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from storage.columns import Column, Ragged, Rows, byte_size, offsets_of, row_count, slice_rows, take
from storage.fs import files
from storage.tables.arrays import Arrays, write_arrays
from storage.tables.cache import cached_block
from storage.tables.keys import keys_from_bytes, keys_to_bytes
from storage.tables.lookup import Found, Query, assemble, find, nothing_found, route
from storage.tables.pages import read_pages, write_pages
from storage.tables.shards import Codec

BLOCK_BYTES = 1 << 18
SIZE = "page_bytes"  # the column that makes a tablet a packed one
_APART_CHUNK_ITEMS = 1 << 14
# Scans are cut at blocks, so even a block whose values lie apart must not stand for too much.
_MOST_SPANNED_BYTES = 1 << 20


class TabletInfo(NamedTuple):
    """A tablet's entry in its table. Keys are as `keys_to_bytes` gives them."""

    url: str
    first_key: bytes
    last_key: bytes
    rows: int
    memory_bytes: int
    checksum: int

    @staticmethod
    def of_json(folder: str, entry: Sequence[Any]) -> "TabletInfo":
        name, first, last, *numbers = entry
        return TabletInfo(
            files.join(folder, name), bytes.fromhex(first), bytes.fromhex(last), *numbers
        )

    def to_json(self, folder: str) -> list[Any]:
        return [self.name_in(folder), self.first_key.hex(), self.last_key.hex(), *self[3:]]

    def name_in(self, folder: str) -> str:
        if not self.url.startswith(files.join(folder, "")):
            raise ValueError(f"The tablet {self.url} must lie inside its table, {folder}.")
        return self.url.removeprefix(files.join(folder, ""))

    def reaches(self, low: bytes, high: bytes) -> bool:
        return self.first_key <= high and low <= self.last_key


def write_tablet(
    url: str,
    rows: Rows,
    *,
    codec: Codec = "lz4",
    block_bytes: int = BLOCK_BYTES,
    apart: Sequence[str] = (),
) -> TabletInfo:
    """Write rows that are sorted by their column "key".

    Blocks hold only the offsets of the Ragged columns that are `apart`. A lookup then reads the
    rows that it has found, and not their neighbours, which suits long rows.
    """
    count, size = row_count(rows), byte_size(rows)
    in_blocks = size - sum(rows[name].data.nbytes for name in apart)
    block_rows = max(block_bytes * count // max(in_blocks, 1), 1)
    if apart:
        block_rows = max(min(block_rows, _MOST_SPANNED_BYTES * count // max(size, 1)), 1)
    starts = np.arange(0, count, block_rows)
    firsts = keys_to_bytes(take(rows["key"], starts))
    lasts = keys_to_bytes(take(rows["key"], np.minimum(starts + block_rows, count) - 1))
    index = {
        "rows": count,
        "block_rows": block_rows,
        "first_keys": [key.hex() for key in firsts],
        "last_keys": [key.hex() for key in lasts],
        "apart": list(apart),
    }
    chunk_items = dict.fromkeys(apart, _APART_CHUNK_ITEMS)
    checksum = write_arrays(
        url, rows, codec=codec, chunk_rows=block_rows, chunk_items=chunk_items, attributes=index
    )
    first, last = (firsts[0], lasts[-1]) if count else (b"", b"")
    return TabletInfo(url, first, last, count, size, checksum)


def write_packed_tablet(
    url: str, index: Rows, pages: Ragged, last_key: Column | None = None
) -> TabletInfo:
    """Write pages of bytes, with a row of `index` for each. Its "key" is the page's first.

    `last_key` is a batch of the greatest key in the last page, if that holds several.
    """
    rows = index | {SIZE: write_pages(url, pages)}
    info = write_tablet(url, rows, codec="zstd", block_bytes=byte_size(rows) + 1)
    info = info._replace(memory_bytes=info.memory_bytes + int(rows[SIZE].sum()))
    if last_key is None or not info.rows:
        return info
    return info._replace(last_key=keys_to_bytes(last_key)[0])


class Tablet:
    """Reads a tablet whole, or by blocks through the process's block cache."""

    def __init__(self, info: TabletInfo) -> None:
        self.info = info
        self.arrays = Arrays(info.url, info.checksum)
        self.block_rows: int = self.arrays.header["block_rows"]
        self._apart: list[str] = self.arrays.header.get("apart", [])
        self.first_keys = self._ends("first_keys")
        self.last_keys = self._ends("last_keys")
        self.is_packed = SIZE in self.arrays.columns

    def _ends(self, name: str) -> Column:
        keys = [bytes.fromhex(key) for key in self.arrays.header[name]]
        return keys_from_bytes(keys, like=self.arrays.column("key", 0, 0))

    def read(
        self, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Rows:
        return self.arrays.read(columns, start, stop)

    @property
    def index(self) -> Rows:
        def read() -> Rows:
            rows = self.read()
            return rows | {"start": offsets_of(rows[SIZE])[:-1]}

        return cached_block((self.info.url, self.info.checksum), read, byte_size)

    def pages(self, numbers: np.ndarray) -> Ragged:
        index = self.index
        starts = index["start"][numbers]
        return read_pages(self.info.url, starts, starts + index[SIZE][numbers])

    def find(self, query: Query) -> Found:
        if query.visitor:
            return query.visitor(self, query.low)
        routes = route(query, self.first_keys, self.last_keys)
        if not routes:
            return nothing_found(query, self.read(query.columns, 0, 0))
        if query.high is not None and row_count(query.low) == 1:
            return self._scan(query, routes[0].piece, routes[-1].piece)
        answers = [
            find(self._block(block, query.columns), query.select(probes))
            for block, probes in routes
        ]
        found = assemble(query, routes, answers)
        for name in found.rows.keys() & self._apart:
            found.rows[name] = self.arrays.spans(name, *found.rows[name].T)
        return found

    def _scan(self, query: Query, first_block: int, last_block: int) -> Found:
        """One range, read in one piece and past the cache, which it would only flush."""
        base = first_block * self.block_rows
        keys = self.arrays.column("key", base, (last_block + 1) * self.block_rows)
        starts, stops = query.among(keys, keys)
        start, stop = int(starts[0]), int(stops[0])
        rows = {
            name: slice_rows(keys, start, stop)
            if name == "key"
            else self.arrays.column(name, base + start, base + stop)
            for name in query.columns or self.arrays.columns
        }
        return Found(rows, starts - start, stops - start)

    def _block(self, index: int, columns: tuple[str, ...] | None) -> Rows:
        """One block's keys and chosen columns. The arrays are shared, so don't change them."""
        names = tuple(dict.fromkeys(("key", *columns)) if columns else self.arrays.columns)
        start, stop = index * self.block_rows, (index + 1) * self.block_rows

        def read(name: str) -> Column:
            if name not in self._apart:
                return self.arrays.column(name, start, stop)
            offsets = self.arrays.column(f"{name}.offsets", start, stop + 1)
            return np.column_stack([offsets[:-1], offsets[1:]])

        return cached_block(
            (self.info.url, self.info.checksum, index, names),
            lambda: {name: read(name) for name in names},
            _held_bytes,
        )


def _held_bytes(rows: Rows) -> int:
    """A block's arrays are views that keep their whole chunks alive."""
    parts = [column if isinstance(column, tuple) else [column] for column in rows.values()]
    return sum((a if a.base is None else a.base).nbytes for arrays in parts for a in arrays)


@functools.lru_cache(maxsize=512)
def open_tablet(info: TabletInfo) -> Tablet:
    return Tablet(info)
