"""The memory table: a log's commits, which reads see as runs until they are written as tablets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from storage.cells.batch import sorted_entries
from storage.cells.log import Commit
from storage.cells.merging import merge
from storage.cells.model import DELETED, Family
from storage.columns import Ragged, Rows, byte_size, concatenate, row_count, slice_rows
from storage.tables.keys import search
from storage.tables.lookup import Found, Query, find

_BLOCK_BYTES = 1 << 16
# A run joins the one before it unless that is this many times as large. Reads between commits
# then look in a few runs, and no commit makes them sort the whole table again.
_GROWTH = 8


class MemoryRun:
    """Merged entries, with the reads of a stored `Run`."""

    def __init__(self, entries: Rows) -> None:
        self.entries = entries
        self.newest = int(entries["timestamp"].max(initial=DELETED))

    def find(self, query: Query) -> Found:
        return find(self.entries, query)

    def between(self, low: bytes, high: bytes) -> Rows:
        return slice_rows(self.entries, *self._range(low, high))

    def reaches(self, low: bytes, high: bytes) -> bool:
        return True

    def blocks(self, low: bytes, high: bytes) -> Iterator[tuple[bytes, int]]:
        step = max(_BLOCK_BYTES * row_count(self.entries) // byte_size(self.entries), 1)
        size = step * byte_size(self.entries) // row_count(self.entries)
        keys, (start, stop) = self.entries["key"], self._range(low, high)
        return ((keys.row(at).tobytes(), size) for at in range(start, stop, step))

    def _range(self, low: bytes, high: bytes) -> list[int]:
        return search(self.entries["key"], Ragged.of_bytes([low, high])).tolist()


Runs = dict[str, tuple[MemoryRun, ...]]  # of each family, the latest written first


@dataclass
class Memtable:
    """What the first `size` bytes of the log at `url` hold. A commit makes a new one."""

    url: str
    size: int = 0
    commits: int = 0
    clock: int = 0
    # Sorted runs, and the commits since. Those are sorted by the first read, not by the writer.
    _held: tuple[Runs, tuple[Commit, ...]] = field(default_factory=lambda: ({}, ()))

    def adding(self, commits: Sequence[Commit], size: int) -> "Memtable":
        runs, unsorted = self._held
        clock = commits[-1].clock if commits else self.clock
        held = runs, (*unsorted, *commits)
        return Memtable(self.url, size, self.commits + len(commits), clock, held)

    def runs(self, families: Mapping[str, Family]) -> Runs:
        runs, unsorted = self._held
        runs = dict(runs)
        for name in {name for commit in unsorted for name in commit.families}:
            limit = families[name].max_versions
            written = [commit.families[name] for commit in unsorted if name in commit.families]
            entries, older = sorted_entries(written, limit, True), list(runs.get(name, ()))
            while older and byte_size(older[0].entries) < _GROWTH * byte_size(entries):
                entries = merge(concatenate([entries, older.pop(0).entries]), limit, True)
            runs[name] = (MemoryRun(entries), *older)
        self._held = runs, ()
        return runs

    def merged(self, families: Mapping[str, Family]) -> Iterator[tuple[str, Rows]]:
        """Each family's entries as one run holds them."""
        for name, runs in self.runs(families).items():
            entries = concatenate([run.entries for run in runs])
            yield name, merge(entries, families[name].max_versions, True, len(runs) == 1)
