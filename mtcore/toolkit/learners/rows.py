"""Rows of numbers for a trained model: a caller's array, or lines of CSV as they arrive."""

from typing import NamedTuple

import numpy as np

from mtcore.formats.tables.dialect import DELIMITERS, Dialect
from mtcore.formats.tables.numbers import (
    NumberColumns,
    Numbers,
    is_number,
    names_of,
    numbered_columns,
    proven_mark,
)
from storage.columns import Ragged, slice_rows
from storage.errors import InputError

# The first heading of exported centroids, which may be read again as a start.
CLUSTER_COLUMN = "cluster"
_MOST_HEAD_LINES = 100


class Schema(NamedTuple):
    """A model's features, among the columns of the file that it was trained on."""

    features: list[str]
    columns: list[str]
    delimiter: str


def as_points(rows: np.ndarray, features: list[str]) -> np.ndarray:
    """A caller's rows, in the form that the kernels can trust."""
    points = np.array(rows, np.float64, order="C")
    if points.shape[1:] != (len(features),) or not np.isfinite(points).all():
        raise InputError(
            f"The model needs rows of {len(features)} finite numbers, "
            f"not this array of shape {points.shape}."
        )
    return points


class RowStream:
    """Rows hold the model's features, or all of its training file's columns, or have a header."""

    def __init__(self, schema: Schema, source: str, decimal: str | None = None) -> None:
        self._schema, self._source, self._decimal = schema, source, decimal
        self._columns: NumberColumns | None = None
        self._head: list[str] = []  # From the first line with text, until the columns are known
        self._line = self._head_line = 0

    def read(self, lines: Ragged) -> Numbers:
        """The features of the next lines, but for titles, the header and empty rows."""
        at = 0
        while at < lines.rows and not self._columns:
            at += self._precedes_rows(lines.row(at).tobytes().decode(), self._line + at)
        if not self._columns:
            self._line += lines.rows
            return Numbers(np.zeros((0, len(self._schema.features))), np.zeros(0, np.int64))
        rest, columns = slice_rows(lines, at, lines.rows), self._columns
        if not columns.decimal:
            rows = Dialect(columns.delimiter).rows(rest.to_strings()[:_MOST_HEAD_LINES])
            fields = (row.fields[c] for row in rows for c in columns.columns if c < len(row.fields))
            self._columns = columns._replace(decimal=proven_mark(fields))
        numbers = self._columns.read(rest, self._locate, self._line + at)
        self._line += lines.rows
        return Numbers(numbers.values, at + numbers.lines)

    def finish(self) -> None:
        """Refuse a line that passed as a title or a header's start, if no header came of it."""
        if self._head:
            features = self._schema.features
            raise InputError(
                f"{self._locate(self._head_line)}: {self._head[0][:40]!r} is neither a row of "
                f"{len(features)} number(s) nor a header that names the model's columns: "
                f"{', '.join(map(repr, features[:30]))}."
            )

    def _locate(self, line: int) -> str:
        return f"{self._source}, line {line + 1}"

    def _precedes_rows(self, text: str, line: int) -> bool:
        """Whether a line is empty, a title or the header. It may show the columns."""
        features, columns, trained = self._schema
        if not self._head:
            if not text.strip(f' "{DELIMITERS}'):
                return True
            self._head_line = line
        self._head.append(text)
        # The training file's delimiter decides whether 1,5 is one number or two.
        last = {
            mark: names_of(list(Dialect(mark).rows(self._head))[-1])
            for mark in trained + DELIMITERS
        }
        # A model from a file with no header has numbers for names, which a row may hold too.
        is_numbered = columns == numbered_columns(len(columns))
        for mark, fields in last.items():
            if fields == [CLUSTER_COLUMN, *features] if is_numbered else {*features} <= {*fields}:
                self._head, self._columns = [], self._columns_of(mark, fields)
                return True
        fitting = [
            self._columns_of(mark, names)
            for mark, fields in last.items()
            for names in (features, columns)
            if len(fields) == len(names) and any(map(is_number, fields))
        ]
        if fitting and len(self._head) == 1:
            best = max(
                fitting, key=lambda by: sum(is_number(last[by.delimiter][c]) for c in by.columns)
            )
            self._head, self._columns = [], best
            return False
        starts = (field for fields in last.values() for field in fields[:1])
        if fitting or any(map(is_number, starts)) or len(self._head) > _MOST_HEAD_LINES:
            self.finish()
        return True

    def _columns_of(self, delimiter: str, names: list[str]) -> NumberColumns:
        columns = [names.index(name) for name in self._schema.features]
        certain = frozenset(columns if self._decimal else ())
        return NumberColumns(delimiter, self._decimal, names, columns, certain)
