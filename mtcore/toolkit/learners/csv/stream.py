"""Reads CSV rows for a trained model as they arrive, with no look ahead."""

from typing import NamedTuple

import numpy as np

from mtcore.toolkit.learners.csv.fields import (
    DELIMITERS,
    MAX_HEADER_LINES,
    Layout,
    RowError,
    ends_in_quotes,
    is_number,
    numbered_columns,
    proven_mark,
    split_fields,
    usual_mark,
)
from mtcore.toolkit.learners.csv.numbers import Numbers, read_in_bulk
from storage.columns import Ragged
from storage.errors import InputError

# The first heading of exported centroids, which may be read again as a start.
CLUSTER_COLUMN = "cluster"


class Schema(NamedTuple):
    """A model's features, among the columns of the file that it was trained on."""

    features: list[str]
    columns: list[str]
    delimiter: str


class RowStream:
    """Rows hold the model's features, or all of its training file's columns, or have a header."""

    def __init__(self, schema: Schema, source: str, decimal: str | None = None) -> None:
        self._schema, self._source, self._decimal = schema, source, decimal
        # The training file's delimiter decides whether 1,5 is one number or two.
        self._delimiters = list(dict.fromkeys([schema.delimiter, *DELIMITERS]))
        self._layout: Layout | None = None
        self._title: str | None = None
        self._wrapped: list[str] = []
        self._is_given = decimal is not None
        self._line = 0

    def read(self, lines: Ragged) -> Numbers:
        """The features of the next lines, but for titles, the header and empty rows."""
        if numbers := self._read_in_bulk(lines):
            self._line += lines.rows
            return numbers
        rows = {}
        for index, line in enumerate(lines.to_strings()):
            self._line += 1
            try:
                if row := self._row(line):
                    rows[index] = row
            except RowError as error:
                raise InputError(f"{self._source}, line {self._line}: {error}") from None
        values = np.array(list(rows.values())).reshape(-1, len(self._schema.features))
        return Numbers(values, np.array(list(rows), np.int64))

    def finish(self) -> None:
        """Refuse a line that passed as a title or a header's start, if no header came of it."""
        if self._wrapped:
            first = self._line - len(self._wrapped) + 1
            raise InputError(f"{self._source}, line {first}: a quote is not closed. Close it.")
        if self._title:
            raise InputError(self._title)

    def _read_in_bulk(self, lines: Ragged) -> Numbers | None:
        if self._layout is None:
            return None
        mark = self._decimal or self._layout.decimal
        may_prove_mark = self._decimal is None and ord(mark) in lines.data
        return None if may_prove_mark else read_in_bulk(lines, self._layout._replace(decimal=mark))

    def _row(self, line: str) -> list[float] | None:
        if self._layout is None:
            self._wrapped.append(line)
            line = " ".join(self._wrapped)
            if ends_in_quotes(line, "".join(self._delimiters)):
                if len(self._wrapped) == MAX_HEADER_LINES:
                    self.finish()
                return None
            self._wrapped.clear()
            if self._find_header(line):
                return None
            self._find_columns(line)
        if self._layout is None:
            return None
        if self._decimal is None:
            fields = split_fields(line, self._layout.delimiter)
            wanted = (fields[column] for column in self._layout.columns if column < len(fields))
            self._decimal = next(filter(None, map(proven_mark, wanted)), None)
        return self._layout._replace(decimal=self._decimal or self._layout.decimal).row(line)

    def _find_header(self, line: str) -> bool:
        features, columns, _ = self._schema
        # A model from a file with no header has numbers for names, which a row may hold too.
        is_numbered = columns == numbered_columns(len(columns))
        for delimiter in self._delimiters:
            fields = split_fields(line, delimiter)
            if fields == [CLUSTER_COLUMN, *features] if is_numbered else {*features} <= {*fields}:
                self._layout, self._title = self._layout_of(delimiter, fields), None
                return True
        return False

    def _find_columns(self, line: str) -> None:
        splits = {delimiter: split_fields(line, delimiter) for delimiter in self._delimiters}
        if not all(splits.values()):
            return
        features, columns, _ = self._schema
        fitting = [
            self._layout_of(delimiter, names)
            for delimiter, fields in splits.items()
            for names in (features, columns)
            if len(fields) == len(names) and any(map(is_number, fields))
        ]
        if fitting:
            self.finish()
            self._layout = max(
                fitting, key=lambda by: sum(is_number(splits[by.delimiter][c]) for c in by.columns)
            )
            return
        self._title = self._title or (
            f"{self._source}, line {self._line}: {line[:40]!r} is neither a row of "
            f"{len(features)} number(s) nor a header that names the model's columns: "
            f"{', '.join(map(repr, features[:30]))}."
        )
        if any(is_number(fields[0]) for fields in splits.values()):
            self.finish()

    def _layout_of(self, delimiter: str, names: list[str]) -> Layout:
        columns = [names.index(name) for name in self._schema.features]
        certain = frozenset(columns if self._is_given else ())
        return Layout(delimiter, usual_mark(delimiter), names, columns, certain)
