"""Tablets held whole in memory, as many as fit."""

import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from storage.columns import Ragged, Rows, expand, slice_rows, take
from storage.tables.key_index import KeyIndex, index_bytes
from storage.tables.lookup import Found, Query
from storage.tables.tablet import TabletInfo, open_tablet

# A tablet in use is never evicted for another: under even demand that would reload them all.
IDLE_SECONDS = 60


class _HeldTablet:
    def __init__(self, info: TabletInfo) -> None:
        stored = open_tablet(info)
        self.index = self.rows = stored.read()
        self.is_packed, keys = stored.is_packed, self.rows["key"]
        self._pages = stored.pages(np.arange(info.rows)) if self.is_packed else Ragged.of_bytes([])
        self._hashed = KeyIndex(keys) if isinstance(keys, Ragged) else None
        self.used = time.monotonic()

    def pages(self, numbers: np.ndarray) -> Ragged:
        return take(self._pages, numbers)

    def read(self, columns: Sequence[str], start: int, stop: int) -> Rows:
        return {name: slice_rows(self.rows[name], start, stop) for name in columns}

    def find(self, query: Query) -> Found:
        self.used = time.monotonic()
        if query.visitor:
            return query.visitor(self, query.low)
        if self._hashed and query.high is None and isinstance(query.low, Ragged):
            starts, stops = self._hashed.spans(query.low)
        else:
            starts, stops = query.among(self.rows["key"], self.rows["key"])
        wanted = {name: self.rows[name] for name in query.columns or self.rows}
        if query.high is not None and len(starts) == 1:
            rows = slice_rows(wanted, starts[0], stops[0])
            return Found(rows, np.zeros(1, np.int64), stops - starts)
        indices, offsets = expand(starts, stops)
        return Found(take(wanted, indices), offsets[:-1], offsets[1:])


class HeldTablets:
    """Loads a tablet at its first query. Past `limit` bytes, others go through the block cache."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.size = 0
        self._tablets: dict[TabletInfo, _HeldTablet] = {}
        self._loading = threading.Lock()

    def find(self, requests: Sequence[tuple[TabletInfo, Query]]) -> list[Found]:
        return [
            (self._tablets.get(info) or self._load(info) or open_tablet(info)).find(query)
            for info, query in requests
        ]

    def drop(self, unwanted: Callable[[str], bool]) -> None:
        """Let go of the tablets whose URLs are `unwanted`."""
        with self._loading:
            self._remove([info for info in self._tablets if unwanted(info.url)])

    def _load(self, info: TabletInfo) -> _HeldTablet | None:
        with self._loading:
            if info not in self._tablets:
                if self.size + _weight(info) > self.limit:
                    idle = time.monotonic() - IDLE_SECONDS
                    self._remove([old for old, held in self._tablets.items() if held.used < idle])
                if self.size + _weight(info) > self.limit:
                    return None
                self._tablets[info] = _HeldTablet(info)
                self.size += _weight(info)
            return self._tablets[info]

    def _remove(self, tablets: list[TabletInfo]) -> None:
        for info in tablets:
            del self._tablets[info]
            self.size -= _weight(info)


def _weight(info: TabletInfo) -> int:
    indexed = isinstance(open_tablet(info).first_keys, Ragged)
    return info.memory_bytes + (index_bytes(info.rows) if indexed else 0)
