"""A tablet: one immutable key range of a table, indexed by the keys at its blocks' ends."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storage.arrays import Arrays, Codec, write_arrays
from storage.cache import BLOCK_CACHE
from storage.columns import Column, Rows, byte_size, row_count, take
from storage.keys import keys_from_bytes, keys_to_bytes
from storage.lookup import Found, Query, assemble, find, nothing_found, route

BLOCK_BYTES = 1 << 18


class TabletInfo(NamedTuple):
    """A tablet's entry in its table. Keys are as `keys_to_bytes` gives them."""

    url: str
    first_key: bytes
    last_key: bytes
    rows: int
    memory_bytes: int
    checksum: int


def write_tablet(
    url: str,
    rows: Rows,
    *,
    codec: Codec = "lz4",
    block_bytes: int = BLOCK_BYTES,
    durable: bool = False,
) -> TabletInfo:
    """Write rows that are sorted by their column "key"."""
    count, size = row_count(rows), byte_size(rows)
    block_rows = max(block_bytes * count // max(size, 1), 1)
    starts = np.arange(0, count, block_rows)
    firsts = keys_to_bytes(take(rows["key"], starts))
    lasts = keys_to_bytes(take(rows["key"], np.minimum(starts + block_rows, count) - 1))
    index = {
        "rows": count,
        "block_rows": block_rows,
        "first_keys": [key.hex() for key in firsts],
        "last_keys": [key.hex() for key in lasts],
    }
    checksum = write_arrays(
        url, rows, codec=codec, chunk_rows=block_rows, attributes=index, durable=durable
    )
    first, last = (firsts[0], lasts[-1]) if count else (b"", b"")
    return TabletInfo(url, first, last, count, size, checksum)


class Tablet:
    """Reads a tablet whole, or by blocks through the process's block cache."""

    def __init__(self, info: TabletInfo) -> None:
        self.info = info
        self.arrays = Arrays(info.url, info.checksum)
        self.block_rows: int = self.arrays.header["block_rows"]
        self.first_keys = self._index("first_keys")
        self.last_keys = self._index("last_keys")

    def _index(self, name: str) -> Column:
        keys = [bytes.fromhex(key) for key in self.arrays.header[name]]
        return keys_from_bytes(keys, like=self.arrays.column("key", 0, 0))

    def read(
        self, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Rows:
        return self.arrays.read(columns, start, stop)

    def block(self, index: int, columns: tuple[str, ...] | None = None) -> Rows:
        """One block's keys and chosen columns. The arrays are shared, so don't change them."""
        names = columns and tuple(dict.fromkeys(("key", *columns)))
        start = index * self.block_rows
        return BLOCK_CACHE.get(
            (self.info.url, self.info.checksum, index, names),
            lambda: self.read(names, start, start + self.block_rows),
            _held_bytes,
        )

    def find(self, query: Query) -> Found:
        routes = route(query, self.first_keys, self.last_keys)
        if not routes:
            return nothing_found(query, self.read(query.columns, 0, 0))
        answers = [
            find(self.block(block, query.columns), query.select(probes)) for block, probes in routes
        ]
        return assemble(query, routes, answers)


def _held_bytes(rows: Rows) -> int:
    """A block's arrays are views that keep their whole chunks alive."""
    parts = [column if isinstance(column, tuple) else [column] for column in rows.values()]
    return sum((a if a.base is None else a.base).nbytes for arrays in parts for a in arrays)


@functools.lru_cache(maxsize=512)
def open_tablet(info: TabletInfo) -> Tablet:
    return Tablet(info)
