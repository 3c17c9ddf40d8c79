"""A table of cells, for users' own sorted data."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from storage.artifacts.folders import is_within
from storage.cells.batch import Batch
from storage.cells.catalog import Catalog, State, read_table
from storage.cells.keys import AFTER_ALL, join_keys, row_bound, row_of_bound
from storage.cells.model import Bytes, Cells, Family, checked_families
from storage.cells.reader import CellReader, Selection
from storage.cells.runs import Run
from storage.cells.snapshot import Snapshot
from storage.cells.writer import Writer
from storage.columns import Ragged
from storage.errors import CorruptionError, UsageError
from storage.fs import files
from storage.fs.syncing import sync_folder
from storage.tables.held import HeldTablets

TABLET_BYTES = 64 << 20
_OURS = ".mtflows-"


class CellTable(CellReader):
    """Get one from `create` or `open`. Threads may share it.

    A writer reads its own commits. A reader sees the table as it was when opened, until it calls
    `refresh` or finds that the writer has compacted those runs away.
    """

    def __init__(self, url: str, state: State) -> None:
        self.url = url
        self._memory = HeldTablets(float("inf"))
        self._opened: State | None = state
        self._writer: Writer | None = None

    @staticmethod
    def create(
        url: str | os.PathLike[str],
        families: Mapping[str, Family] | Iterable[str],
        *,
        tablet_bytes: int = TABLET_BYTES,
        wait: float = 0,
    ) -> "CellTable":
        """A new table in a new or empty folder, open for writing."""
        url, checked = files.absolute(url), checked_families(families)
        if type(tablet_bytes) is not int or tablet_bytes < 1:
            raise UsageError(f"tablet_bytes is {tablet_bytes!r}. Give a positive integer.")
        _check_empty(url)
        catalog = Catalog(url, wait)
        try:
            _check_empty(url)
            state = State(checked, dict.fromkeys(checked, ()), 0, tablet_bytes)
            catalog.publish(state)
            sync_folder(url)
        except BaseException:
            catalog.release()
            raise
        return CellTable(url, state)._writing(catalog, state, False)

    @staticmethod
    def open(url: str | os.PathLike[str], *, write: bool = False, wait: float = 0) -> "CellTable":
        """Any number may read. A second that asks to `write` is refused after `wait` seconds."""
        url = files.absolute(url)
        table = CellTable(url, read_table(url).state)
        if not write:
            return table
        catalog = Catalog(url, wait)
        try:
            return table._writing(catalog, *catalog.take_over(table._state))
        except BaseException:
            catalog.release(in_order=False)
            raise

    def _writing(self, catalog: Catalog, state: State, continuing: bool) -> "CellTable":
        self._writer, self._opened = Writer(catalog, state, continuing, self._forget), None
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process reads the table as it is now."""
        return CellTable, (self.url, self._state)

    def __enter__(self) -> "CellTable":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the compaction under way, and let another writer in."""
        if self._writer and not self._writer.inherited:
            self._writer.close()
        self._memory.drop(lambda _: True)

    @property
    def families(self) -> Mapping[str, Family]:
        return self._state.families

    @property
    def last_commit(self) -> int:
        """The timestamp of the last commit that this table has seen, or 0."""
        return self._state.last_commit

    @property
    def writer(self) -> Writer:
        if self._writer is None:
            raise UsageError(f"{self.url} is open for reading. Open it with write=True.")
        return self._writer

    def batch(self) -> Batch:
        return Batch(self.families, self.writer.commit)

    def put(
        self, row: Bytes, family: str, column: Bytes, value: Bytes, timestamp: int | None = None
    ) -> None:
        """Commit a batch of one put."""
        with self.batch() as batch:
            batch.put(row, family, column, value, timestamp)

    def put_many(
        self,
        rows: Iterable[Bytes],
        family: str,
        columns: Bytes | Iterable[Bytes],
        values: Iterable[Bytes],
        timestamp: int | None = None,
    ) -> None:
        """Commit a batch of puts, with one column for them all or one for each."""
        with self.batch() as batch:
            batch.put_many(rows, family, columns, values, timestamp)

    def delete(self, row: Bytes, family: str | None = None, column: Bytes | None = None) -> None:
        """Commit a batch of one deletion."""
        with self.batch() as batch:
            batch.delete(row, family, column)

    def compact(self) -> None:
        """Store each family as one run, without deleted cells or versions past its limit."""
        self.writer.compact()

    def refresh(self) -> None:
        """Catch up with the writer."""
        if self._writer is None or self._writer.inherited:
            self._opened = read_table(self.url, self._state).state
            live = _run_urls(self._opened)
            self._memory.drop(lambda url: not any(is_within(url, run) for run in live))

    def batches(self, selection: Selection) -> Iterator[Cells]:
        return self._batches(self._snapshot, selection)

    def cuts(self, selection: Selection, size: int) -> list[bytes]:
        windows = self._snapshot.windows(selection.families, *_bounds(selection), size)
        return [row_of_bound(low) for low, _ in windows][1:]

    def _batches(self, snapshot: Snapshot, selection: Selection) -> Iterator[Cells]:
        done, end = _bounds(selection)
        while done < end:
            try:
                for low, high in snapshot.windows(selection.families, done, end):
                    if (cells := snapshot.cells(selection, low, high, self._memory)) is not None:
                        yield cells
                    done = high
            except CorruptionError as error:
                snapshot = self._successor(snapshot, error)

    def _latest(self, rows: list[bytes], family: str, columns: list[bytes]) -> list[bytes | None]:
        keys = join_keys(Ragged.of_bytes(rows), Ragged.of_bytes(columns))
        snapshot = self._snapshot
        while True:
            try:
                return snapshot.latest(family, keys, self._memory)
            except CorruptionError as error:
                snapshot = self._successor(snapshot, error)

    def _successor(self, snapshot: Snapshot, error: CorruptionError) -> Snapshot:
        """The snapshot to go on with, if compaction explains a failed read."""
        self.refresh()
        if _run_urls(snapshot) <= _run_urls(self._state):
            raise error
        return self._snapshot

    @property
    def _state(self) -> State:
        return self._opened or self.writer.state

    @property
    def _snapshot(self) -> Snapshot:
        return self._state.snapshot()

    def _forget(self, run: str) -> None:
        self._memory.drop(lambda url: is_within(url, run))


def _run_urls(table: Snapshot | State) -> set[str]:
    return {run.url for runs in table.runs.values() for run in runs if isinstance(run, Run)}


def _bounds(selection: Selection) -> tuple[bytes, bytes]:
    stop = selection.stop
    return row_bound(selection.start), AFTER_ALL if stop is None else row_bound(stop)


def _check_empty(url: str) -> None:
    filesystem, path = files.locate(url)
    if filesystem.isfile(path):
        raise UsageError(f"{url} is a file. Choose a new or empty folder for the table.")
    # A writer that was killed before its first manifest leaves only its lock and its token.
    if theirs := sorted(name for name in files.children(url) if not name.startswith(_OURS)):
        raise UsageError(
            f"{url} already holds {theirs[0]}. Choose a new or empty folder, or use "
            "CellTable.open if it is a table."
        )
