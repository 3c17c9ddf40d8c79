"""A table of cells as a job's input, or as its output."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mtcore.mapreduce.waiting import check_wanted
from storage.artifacts.manifest import newest_kind
from storage.cells import catalog
from storage.cells.batch import Batch, Mutations, sorted_entries
from storage.cells.model import Cell, Cells, Family
from storage.cells.reader import CellReader, Selection
from storage.cells.runs import Run, finish_run, new_run_url, write_tablets
from storage.cells.table import CellTable
from storage.errors import UsageError

SPLIT_BYTES = 1 << 24
RUN_BYTES = 1 << 24
# About what Python spends on a cell that waits to be written, besides its own bytes.
_CELL_BYTES = 150


@dataclass(frozen=True)
class CellSplit:
    """Whole rows. A Python mapper gets a row and its cells, and a command a line for each cell."""

    index: int
    file: str
    table: CellReader
    selection: Selection

    def __str__(self) -> str:
        return f"{self.file}, rows from {self.selection.start!r:.100}"

    def pairs(self) -> Iterator[tuple[bytes, list[Cell]]]:
        rows = itertools.groupby(self._cells(), operator.attrgetter("row"))
        return ((row, list(cells)) for row, cells in rows)

    def text(self, joiner: bytes | None) -> Iterator[bytes]:
        for batch in self.table.batches(self.selection):
            yield b"".join(_line(cell, joiner or b"\t") for cell in batch.each())

    def _cells(self) -> Iterator[Cell]:
        return itertools.chain.from_iterable(map(Cells.each, self.table.batches(self.selection)))


def _line(cell: Cell, joiner: bytes) -> bytes:
    name = b"%s:%s" % (cell.family.encode(), cell.column)
    if b"\n" in cell.row + name + cell.value or joiner in cell.row or b"\t" in name:
        raise UsageError(
            f"Row {cell.row!r:.100} holds a line feed or a separator, so no line can stand for "
            "it. Read this table with a Python job."
        )
    return b"%s%s%s\t%s\n" % (cell.row, joiner, name, cell.value)


def cell_splits(urls: Sequence[str], maps: int | None) -> list[CellSplit]:
    splits: list[CellSplit] = []
    for url in urls:
        table = _reader(url)
        whole = table.select()
        cuts = table.cuts(whole, 1 if maps else SPLIT_BYTES)
        if maps:
            step = -(-(len(cuts) + 1) // maps)
            cuts = cuts[step - 1 :: step]
        for start, stop in zip([b"", *cuts], [*cuts, None], strict=True):
            splits.append(
                CellSplit(len(splits), url, table, whole._replace(start=start, stop=stop))
            )
    return splits


def _reader(url: str) -> CellReader:
    if newest_kind(url) in (None, catalog.KIND):
        return CellTable.open(url)
    from mtcore.models.phrases.cells import PhraseCells

    return PhraseCells(url)


class WrittenRun(NamedTuple):
    family: str
    run: Run
    records: int


class CellDestination(NamedTuple):
    """Tasks write runs into the table's folder. They count once the job commits them all."""

    url: str
    families: Mapping[str, Family]
    tablet_bytes: int
    timestamp: int

    def write(self, pairs: Iterable[tuple[Any, Any]]) -> list[WrittenRun]:
        written: list[WrittenRun] = []

        def new_batch() -> Batch:
            return Batch(self.families, lambda mutations: written.extend(self._runs(mutations)))

        batch, room = new_batch(), RUN_BYTES
        for row, given in pairs:
            for family, column, value in _columns(row, given):
                batch.put(_as_read(row), family, _as_read(column), value, self.timestamp)
                room -= len(row) + len(column) + len(value) + _CELL_BYTES
            if room < 0:
                check_wanted()
                batch.commit()
                batch, room = new_batch(), RUN_BYTES
        batch.commit()
        return written

    def _runs(self, mutations: Mapping[str, Mutations]) -> Iterator[WrittenRun]:
        for family, some in mutations.items():
            url, limit = new_run_url(self.url), self.families[family].max_versions
            entries = sorted_entries([some.entries(self.timestamp)], limit, keep_deletions=False)
            tablets = write_tablets(url, [entries], self.tablet_bytes)
            if run := finish_run(url, tablets, 1, self.timestamp):
                yield WrittenRun(family, run, len(some.rows))


def _as_read(name: Any) -> Any:
    """A command's line is decoded with escapes for the bytes that are not UTF-8."""
    return name.encode(errors="surrogateescape") if isinstance(name, str) else name


def _columns(row: Any, given: Any) -> Iterator[tuple[str, Any, Any]]:
    """A Python job gives a mapping, and a command the rest of its line."""
    if isinstance(given, str) and "\t" in given:
        name, _, value = given.partition("\t")
        given = {name: _as_read(value)}
    if not isinstance(given, Mapping):
        raise UsageError(
            f"The job gave {given!r:.100} for row {row!r:.100}. For a table of cells, yield "
            '`row, {"family:column": value}`, or print row, family:column and value with tabs.'
        )
    for name, value in given.items():
        family, column = name if isinstance(name, tuple) else str(name).partition(":")[::2]
        yield family, column, value
