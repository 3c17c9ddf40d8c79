"""A table: tablets in key order, found through a root pointer and METADATA tablets."""

import contextlib
import contextvars
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from storage.columns import Column, Ragged, Rows, row_count
from storage.fs import files
from storage.tables.arrays import Arrays, write_arrays
from storage.tables.keys import keys_from_bytes
from storage.tables.lookup import Found, Query, Route, Visitor, assemble, nothing_found, route
from storage.tables.tablet import TabletInfo, open_tablet

METADATA_ENTRIES = 1024


class TabletSource(Protocol):
    """Answers queries on tablets, wherever they are held."""

    def find(self, requests: Sequence[tuple[TabletInfo, Query]]) -> list[Found]: ...


class StoredTablets:
    """Reads the blocks that a query needs from storage, through this process's cache."""

    def find(self, requests: Sequence[tuple[TabletInfo, Query]]) -> list[Found]:
        return [open_tablet(info).find(query) for info, query in requests]


_SOURCE: contextvars.ContextVar[TabletSource | None] = contextvars.ContextVar(
    "source", default=None
)


@contextlib.contextmanager
def tablets_from(source: TabletSource) -> Iterator[None]:
    """Send this thread's lookups, in every table, to `source`."""
    token = _SOURCE.set(source)
    try:
        yield
    finally:
        _SOURCE.reset(token)


def current_source(default: TabletSource | None = None) -> TabletSource:
    """Where this thread's lookups go: as `tablets_from` says, or to `default`, or to storage."""
    return _SOURCE.get() or default or StoredTablets()


def tablet_url(table_url: str, index: int) -> str:
    return files.join(table_url, f"tablet-{index:06d}")


def write_table(url: str, tablets: Iterable[TabletInfo]) -> "Table":
    """Finish the table whose tablets, one or more in key order, are written inside `url`."""
    written = list(tablets)
    tablets = [info for info in written if info.rows]
    groups: list[Any] = []
    for start in range(0, len(tablets), METADATA_ENTRIES):
        group = tablets[start : start + METADATA_ENTRIES]
        place = files.join(url, f"METADATA-{len(groups):06d}")
        checksum = write_arrays(place, _entry_columns(url, group))
        rows, size = sum(info.rows for info in group), sum(info.memory_bytes for info in group)
        groups.append(
            TabletInfo(place, group[0].first_key, group[-1].last_key, rows, size, checksum)
        )
    # The root is all header: a reader learns the columns and the METADATA keys in one read.
    no_rows = Arrays(written[0].url).read(None, 0, 0)
    root = [info.to_json(url) for info in groups]
    write_arrays(files.join(url, "root"), no_rows, attributes={"metadata": root})
    return Table(url)


def _entry_columns(url: str, tablets: Sequence[TabletInfo]) -> Rows:
    return {
        "name": Ragged.of_strings(info.name_in(url) for info in tablets),
        "first_key": Ragged.of_bytes(info.first_key for info in tablets),
        "last_key": Ragged.of_bytes(info.last_key for info in tablets),
        "numbers": np.array([info[3:] for info in tablets], np.int64),
    }


class _Level:
    """The entries of the root or of one METADATA tablet, ready to route keys by."""

    def __init__(self, entries: list[TabletInfo], like: Column) -> None:
        self.entries = entries
        self.first_keys = keys_from_bytes([info.first_key for info in entries], like)
        self.last_keys = keys_from_bytes([info.last_key for info in entries], like)

    def route(self, query: Query) -> list[Route]:
        if len(self.entries) == 1 and row_count(query.low):
            return [Route(0, np.arange(row_count(query.low)))]
        return route(query, self.first_keys, self.last_keys)


class Table:
    """Sorted rows that are looked up in batches. A key may have many rows."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._metadata: dict[int, _Level] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.url,)

    @functools.cached_property
    def _header(self) -> Arrays:
        return Arrays(files.join(self.url, "root"))

    @functools.cached_property
    def _root(self) -> _Level:
        entries = [TabletInfo.of_json(self.url, each) for each in self._header.header["metadata"]]
        return _Level(entries, self._header.column("key", 0, 0))

    def _level(self, index: int) -> _Level:
        if index not in self._metadata:
            group = self._root.entries[index]
            stored = Arrays(group.url, group.checksum).read()
            columns = zip(
                stored["name"].to_strings(),
                stored["first_key"].to_bytes(),
                stored["last_key"].to_bytes(),
                stored["numbers"].tolist(),
                strict=True,
            )
            entries = [
                TabletInfo(files.join(self.url, name), first, last, *numbers)
                for name, first, last, numbers in columns
            ]
            self._metadata[index] = _Level(entries, self._root.first_keys)
        return self._metadata[index]

    @property
    def rows(self) -> int:
        return sum(info.rows for info in self._root.entries)

    @property
    def memory_bytes(self) -> int:
        return sum(info.memory_bytes for info in self._root.entries)

    def no_rows(self, columns: Sequence[str] | None = None) -> Rows:
        """Empty columns of the table's types."""
        return self._header.read(columns, 0, 0)

    def tablets(self) -> list[TabletInfo]:
        groups = range(len(self._root.entries))
        return [info for index in groups for info in self._level(index).entries]

    def tablets_between(self, low: bytes, high: bytes) -> Iterator[TabletInfo]:
        """Those that may hold keys from `low` to `high`. METADATA is read as it is reached."""
        for index, group in enumerate(self._root.entries):
            if group.reaches(low, high):
                yield from (info for info in self._level(index).entries if info.reaches(low, high))

    def read(self, tablet: TabletInfo, columns: Sequence[str] | None = None) -> Rows:
        return open_tablet(tablet).read(columns)

    def scan(self, columns: Sequence[str] | None = None, rows: int = 1 << 18) -> Iterator[Rows]:
        """All rows in key order, in batches of at most `rows`."""
        for info in self.tablets():
            for start in range(0, info.rows, rows):
                yield open_tablet(info).read(columns, start, start + rows)

    def lookup(self, keys: Column, columns: Sequence[str] | None = None) -> Found:
        """The rows of each key. Keys may come in any order, and each block is read once."""
        return self._find(Query(keys, None, tuple(columns) if columns else None))

    def between(self, low: Column, high: Column, columns: Sequence[str] | None = None) -> Found:
        """For each i, the rows with keys from `low[i]` to `high[i]`, both included."""
        return self._find(Query(low, high, tuple(columns) if columns else None))

    def visit(self, keys: Column, visitor: Visitor, no_rows: Rows) -> Found:
        """What `visitor` finds for the keys that reach each tablet. `no_rows` has its columns."""
        return self._find(Query(keys, visitor=visitor), no_rows)

    def _find(self, query: Query, no_rows: Rows | None = None) -> Found:
        routes, requests = [], []
        for group, reaching in self._root.route(query):
            level, part = self._level(group), query.select(reaching)
            for tablet, chosen in level.route(part):
                routes.append(Route(tablet, reaching[chosen]))
                requests.append((level.entries[tablet], part.select(chosen)))
        if not routes:
            return nothing_found(query, no_rows or self.no_rows(query.columns))
        return assemble(query, routes, current_source().find(requests))
