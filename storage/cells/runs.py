"""A run: one family's entries from one or more successive batches, in one or more tablets."""

import functools
import heapq
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numcodecs import blosc

from storage.cells.keys import bound_of_key
from storage.cells.memtable import MemoryRun
from storage.columns import Ragged, Rows, byte_size, concatenate, row_count, slice_rows
from storage.fs import files
from storage.fs.syncing import sync_folder
from storage.tables.keys import search
from storage.tables.lookup import Found, Query
from storage.tables.shards import Codec
from storage.tables.table import Table, current_source, tablet_url, write_table
from storage.tables.tablet import TabletInfo, open_tablet, write_tablet

RUNS_FOLDER = "runs"
_BLOCK_BYTES = 1 << 16
_SAMPLE_BYTES = 1 << 13
_FIRST_WINDOW_BYTES = 1 << 18
_WINDOW_BYTES_PER_RUN = 2 << 20


@dataclass(eq=False)
class Run:
    """`tablet` is the run's only tablet. Without it, `url` is a table that lists them."""

    url: str
    batches: int
    newest: int  # the highest timestamp
    memory_bytes: int
    tablet: TabletInfo | None

    @functools.cached_property
    def _table(self) -> Table:
        return Table(self.url)

    def find(self, query: Query) -> Found:
        if self.tablet:
            return current_source().find([(self.tablet, query)])[0]
        if query.high is None:
            return self._table.lookup(query.low, query.columns)
        return self._table.between(query.low, query.high, query.columns)

    def between(self, low: bytes, high: bytes) -> Rows:
        return self.find(Query(Ragged.of_bytes([low]), Ragged.of_bytes([high]))).rows

    def reaches(self, low: bytes, high: bytes) -> bool:
        return any(self.tablets(low, high))

    def tablets(self, low: bytes, high: bytes) -> Iterator[TabletInfo]:
        if not self.tablet:
            yield from self._table.tablets_between(low, high)
        elif self.tablet.reaches(low, high):
            yield self.tablet

    def blocks(self, low: bytes, high: bytes) -> Iterator[tuple[bytes, int]]:
        """The first key and the size of each block that starts between two bounds."""
        for info in self.tablets(low, high):
            tablet = open_tablet(info)
            size = info.memory_bytes * min(tablet.block_rows, info.rows) // info.rows
            firsts = Ragged(*tablet.first_keys)
            start, stop = search(firsts, Ragged.of_bytes([low, high]))
            yield from ((key, size) for key in slice_rows(firsts, start, stop).to_bytes())


AnyRun = Run | MemoryRun


def windows(
    runs: Sequence[AnyRun], low: bytes, high: bytes, size: int | None = None
) -> Iterator[tuple[bytes, bytes]]:
    """Cut a range into ranges of whole rows, each with about `size` bytes of these runs.

    With no size they start small, for a quick first answer, and grow to suit the number of runs.
    """
    held, wanted = 0, size or _FIRST_WINDOW_BYTES
    for key, block_bytes in heapq.merge(*(run.blocks(low, high) for run in runs)):
        if held >= wanted and (bound := bound_of_key(key)) > low:
            yield low, bound
            low, held = bound, 0
            wanted = size or min(4 * wanted, _WINDOW_BYTES_PER_RUN * len(runs))
        held += block_bytes
    yield low, high


def new_run_url(table_url: str) -> str:
    return files.join(table_url, RUNS_FOLDER, uuid.uuid4().hex[:16])


def write_tablets(
    url: str, pieces: Iterable[Rows], tablet_bytes: int, first: int = 0
) -> list[TabletInfo]:
    """Write merged entries, which come in key order, as tablets of about `tablet_bytes` at most."""
    return [
        write_tablet(
            tablet_url(url, index),
            entries,
            codec=_codec(entries),
            block_bytes=_BLOCK_BYTES,
            apart=["value"],
        )
        for index, entries in enumerate(_resized(pieces, tablet_bytes), first)
    ]


def finish_run(url: str, tablets: Sequence[TabletInfo], batches: int, newest: int) -> Run | None:
    """The run of the tablets written inside `url`, made durable. None if there are none."""
    if not tablets:
        return None
    if len(tablets) > 1:
        write_table(url, tablets)
    sync_folder(url, parents=2)
    size = sum(info.memory_bytes for info in tablets)
    return Run(url, batches, newest, size, tablets[0] if len(tablets) == 1 else None)


def _resized(pieces: Iterable[Rows], tablet_bytes: int) -> Iterator[Rows]:
    held: list[Rows] = []
    for piece in pieces:
        if held and sum(map(byte_size, held)) + byte_size(piece) > tablet_bytes:
            yield concatenate(held)
            held = []
        if byte_size(piece) > tablet_bytes:
            yield from _split(piece, tablet_bytes)
        elif row_count(piece):
            held.append(piece)
    if held:
        yield concatenate(held)


def _split(entries: Rows, tablet_bytes: int) -> Iterator[Rows]:
    count = row_count(entries)
    before = entries["key"].offsets + entries["value"].offsets + 24 * np.arange(count + 1)
    parts = -(-int(before[-1]) // tablet_bytes)
    cuts = np.unique(np.searchsorted(before, np.linspace(0, before[-1], parts + 1)))
    return (slice_rows(entries, start, stop) for start, stop in pairwise(cuts.tolist()))


def _codec(entries: Rows) -> Codec:
    """Values that are random, or compressed already, only lose time to a codec."""
    values = entries["value"].data
    if 2 * len(values) < byte_size(entries):
        return "lz4"
    starts = np.linspace(0, len(values), 4, endpoint=False, dtype=np.int64)
    samples = [values[start : start + _SAMPLE_BYTES] for start in starts]
    coded = sum(len(blosc.compress(sample, b"lz4", 3, blosc.NOSHUFFLE)) for sample in samples)
    return "lz4" if coded < 0.9 * sum(map(len, samples)) else "none"
