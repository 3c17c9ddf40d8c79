"""A table as one commit left it, and the reads that merge its runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from storage.cells.keys import split_keys
from storage.cells.merging import merge
from storage.cells.model import DELETED, Cells, Family, as_objects
from storage.cells.reader import Selection, in_row_order
from storage.cells.runs import AnyRun, windows
from storage.columns import Ragged, Rows, concatenate, row_count
from storage.tables.lookup import Query
from storage.tables.table import TabletSource, current_source, tablets_from

_SETTLED = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Snapshot:
    """In its reads, `memory` answers for in-memory families, unless the tablets are served."""

    families: dict[str, Family]
    runs: dict[str, tuple[AnyRun, ...]]  # of each family, the latest written first

    def latest(self, family: str, keys: Ragged, memory: TabletSource | None) -> list[bytes | None]:
        """The value of each key's highest timestamp, or None."""
        runs = self.runs[family]
        query = Query(keys, None, ("timestamp", "value"))
        values, best = np.empty(keys.rows, object), np.full(keys.rows, DELETED)
        for age, run in enumerate(runs):
            # Callers choose timestamps, so what was written earlier may still be the latest.
            asked = np.flatnonzero(best < max(older.newest for older in runs[age:]))
            if not len(asked):
                break
            with tablets_from(self._source(family, memory)):
                found = run.find(query.select(asked))
            hits = np.flatnonzero(found.stops > found.starts)
            if not len(hits):
                continue
            asked, firsts, timestamps = asked[hits], found.starts[hits], found.rows["timestamp"]
            later = timestamps[firsts] > best[asked]
            values[asked[later]] = as_objects(found.rows["value"])[firsts[later]]
            best[asked[later]] = timestamps[firsts[later]]
            best[asked[timestamps[found.stops[hits] - 1] == DELETED]] = _SETTLED
        return values.tolist()

    def windows(
        self, families: Sequence[str], low: bytes, high: bytes, size: int | None = None
    ) -> Iterator[tuple[bytes, bytes]]:
        return windows([run for name in families for run in self.runs[name]], low, high, size)

    def cells(
        self, selection: Selection, low: bytes, high: bytes, memory: TabletSource | None = None
    ) -> Cells | None:
        """The chosen cells between two row bounds, which `windows` keeps close enough."""
        pieces = []
        for family in selection.families:
            limit = self.families[family].max_versions if selection.all_versions else 1
            with tablets_from(self._source(family, memory)):
                entries = read_merged(self.runs[family], low, high, limit, keep_deletions=False)
            if entries is None:
                continue
            rows, columns = split_keys(entries["key"])
            names = np.array([family], object).repeat(rows.rows)
            cells = Cells(rows, names, columns, entries["timestamp"], entries["value"])
            pieces.append(selection.of_columns(cells))
        return in_row_order(pieces) if pieces else None

    def keys_of_rows(self, family: str, query: Query) -> list[bytes]:
        """The keys that any run holds in the query's ranges."""
        keys = query._replace(columns=("key",))
        return [key for run in self.runs[family] for key in run.find(keys).rows["key"].to_bytes()]

    def _source(self, family: str, memory: TabletSource | None) -> TabletSource:
        return current_source(memory if self.families[family].in_memory else None)


def read_merged(
    runs: Sequence[AnyRun], low: bytes, high: bytes, max_versions: int | None, keep_deletions: bool
) -> Rows | None:
    """The runs' entries between two bounds, as `merge` leaves them."""
    pieces = [run.between(low, high) for run in runs if run.reaches(low, high)]
    pieces = [piece for piece in pieces if row_count(piece)]
    if not pieces:
        return None
    return merge(concatenate(pieces), max_versions, keep_deletions, in_order=len(pieces) == 1)
