"""The cell interface as a state machine, beside a dictionary that does the same."""

import shutil
import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from storage.cells import compaction, runs, writer
from storage.cells.model import Cell, Family
from storage.cells.table import CellTable

FAMILIES = {"all": Family(), "held": Family(1, in_memory=True), "two": Family(max_versions=2)}
ROWS = [b"", b"\0", b"\0\1", b"a", b"a\0", b"ab", b"\xff", b"\xff\xff"]
COLUMNS = [b"", b"\0", b"c"]

rows, columns, families = map(st.sampled_from, (ROWS, COLUMNS, list(FAMILIES)))
values = st.binary(max_size=3) | st.just(b"long" * 40)
puts = st.tuples(st.just("put"), rows, families, columns, values, st.integers(0, 4))
deletions = st.one_of(
    st.tuples(st.just("delete"), rows),
    st.tuples(st.just("delete"), rows, families),
    st.tuples(st.just("delete"), rows, families, columns),
)
batches = st.lists(st.one_of(puts, puts, puts, deletions), min_size=1, max_size=12)


class TableAndDictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        # Tablets of a few cells, so that commits and compactions split.
        self.table = CellTable.create(self.folder, FAMILIES, tablet_bytes=900)
        self.reader = CellTable.open(self.folder)
        self.cells = {}

    def teardown(self):
        self.table.close()
        shutil.rmtree(self.folder)

    @rule(mutations=batches)
    def commit(self, mutations):
        with self.table.batch() as batch:
            for name, *arguments in mutations:
                getattr(batch, name)(*arguments)
                getattr(self, name)(*arguments)

    @rule(first=batches, second=batches)
    def commit_twice(self, first, second):
        self.commit(first)
        self.commit(second)

    def put(self, row, family, column, value, timestamp):
        versions = self.cells.get((row, family, column), {}) | {timestamp: value}
        newest = sorted(versions.items(), reverse=True)[: FAMILIES[family].max_versions]
        self.cells[row, family, column] = dict(newest)

    def delete(self, *prefix):
        self.cells = {key: kept for key, kept in self.cells.items() if key[: len(prefix)] != prefix}

    @rule(mutations=batches)
    def abandon(self, mutations):
        batch = self.table.batch()
        for name, *arguments in mutations:
            getattr(batch, name)(*arguments)

    @rule()
    def compact(self):
        self.table.compact()

    @rule()
    def flush(self):
        self.table.writer.flush()

    @rule()
    def refresh_a_reader(self):
        self.reader.refresh()
        assert list(self.reader.scan(versions="all")) == self.expected(None)

    @rule()
    def reopen(self):
        self.table.close()
        self.table = CellTable.open(self.folder, write=True)

    @rule(
        start=st.none() | rows,
        stop=st.none() | rows,
        prefix=st.none() | rows,
        families=st.none() | st.lists(families),
        columns=st.none() | st.lists(columns),
        versions=st.sampled_from(["latest", "all"]),
    )
    def scan_as_another_reader(self, start, stop, prefix, families, columns, versions):
        expected = [
            cell
            for cell in self.expected(1 if versions == "latest" else None)
            if (start or b"") <= cell.row
            and (stop is None or cell.row < stop)
            and cell.row.startswith(prefix or b"")
            and (families is None or cell.family in families)
            and (columns is None or cell.column in columns)
        ]
        found = CellTable.open(self.folder).scan(
            start, stop, prefix=prefix, families=families, columns=columns, versions=versions
        )
        assert list(found) == expected

    @rule(row=rows)
    def read_row(self, row):
        assert self.table.read_row(row) == [cell for cell in self.expected(1) if cell.row == row]

    def expected(self, versions):
        return [
            Cell(*key, *version)
            for key, kept in sorted(self.cells.items())
            for version in list(kept.items())[:versions]
        ]

    @invariant()
    def every_version_is_there(self):
        assert list(self.table.scan(versions="all")) == self.expected(None)

    @invariant()
    def gets_find_the_latest(self):
        latest = {cell[:3]: cell.value for cell in self.expected(1)}
        asked = [(row, column) for row in ROWS for column in COLUMNS]
        for family in FAMILIES:
            found = self.table.get_many([row for row, _ in asked], family, [c for _, c in asked])
            assert found == [latest.get((row, family, column)) for row, column in asked]


def test_a_table_behaves_as_a_dictionary(monkeypatch):
    for module in (compaction, writer):
        monkeypatch.setattr(module, "FAN_IN", 2)
    monkeypatch.setattr(runs, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(runs, "_FIRST_WINDOW_BYTES", 200)
    run_state_machine_as_test(
        TableAndDictionary, settings=settings(max_examples=12, stateful_step_count=14)
    )
