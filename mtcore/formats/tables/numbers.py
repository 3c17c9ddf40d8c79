"""Tables of numbers: their header and decimal mark, and their rows as a matrix.

pyarrow reads the usual rows. Lines that it refuses go to `NumberColumns.row`, which is the
definition: it reads thousands separators and empty rows too, and says what is wrong with a field.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.formats.tables.dialect import Dialect, Locate, Row, find_dialect, usual
from mtcore.inputs.lines import join_lines
from storage.columns import Ragged, slice_rows, take
from storage.errors import InputError

MAX_COLUMNS = 20_000
MAX_MAGNITUDE = 1e100  # The squares of such numbers can still be added up.

_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f'’"
# The other mark groups thousands only where it cannot be a decimal mark: 1,234.5 but not 1,234.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d++[{mark}]?+\d*|[{mark}]\d+)([eE][-+]?\d+)?|[1-9]\d?\d?"
        rf"(([{_SPACES}]\d{{3}})+([{mark}]\d*)?|([{other}]\d{{3}})+[{mark}]\d*"
        rf"|([{other}]\d{{3}}){{2,}}))",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", _SPACES + other) for mark, other in _OTHER.items()}
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d?\d?[.,]\d{3}", re.ASCII).fullmatch
_LEAST_BULK_LINES = 64  # Fewer don't repay the import of pyarrow.
_RETRIED_LINES = 1024


class CsvOptions(NamedTuple):
    """What the user says of a file. `header_line` counts from 1, and is 0 for no header."""

    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None


class Numbers(NamedTuple):
    values: np.ndarray  # float64 (rows, wanted columns)
    lines: np.ndarray  # int64 (rows,): the line of each row. Empty rows are left out.


def number(field: str, decimal: str) -> float | None:
    field = field.strip().replace("−", "-")
    is_written = _NUMBER[decimal].fullmatch(field)
    return float(field.translate(_TO_PYTHON[decimal])) if is_written else None


def is_number(field: str) -> bool:
    return any(number(field, mark) is not None for mark in _OTHER)


def proven_mark(fields: Iterable[str]) -> str | None:
    """The decimal mark that the first telling field must have been written with."""
    for field in fields:
        marks = [mark for mark in _OTHER if number(field, mark) is not None]
        if len(marks) == 1 and not _EITHER_WAY(field):
            return marks[0]
    return None


def names_of(row: Row) -> list[str]:
    return [" ".join(field.split()) for field in row.used]


def numbered_columns(count: int) -> list[str]:
    """The names of the columns of a file with no header."""
    return [str(column + 1) for column in range(count)]


class NumberColumns(NamedTuple):
    """How to read rows: `columns` are the positions wanted among `names`.

    In the columns `certain` the decimal mark was given or seen, so 1,234 is not in doubt there.
    """

    delimiter: str
    decimal: str | None
    names: list[str]
    columns: list[int]
    certain: frozenset[int] = frozenset()

    @property
    def mark(self) -> str:
        """Spreadsheets separate fields with semicolons where the comma is the decimal mark."""
        return self.decimal or ("," if self.delimiter == ";" else ".")

    def read(self, lines: Ragged, locate: Locate, first: int = 0) -> Numbers:
        """`locate` knows the first of `lines` as `first`."""
        if numbers := self.read_in_bulk(lines):
            return numbers
        if lines.rows <= _RETRIED_LINES:
            texts = enumerate(lines.to_strings())
            rows = {at: row for at, text in texts if (row := self.row(text, locate, first + at))}
            values = np.array(list(rows.values())).reshape(-1, len(self.columns))
            return Numbers(values, np.array(list(rows), np.int64))
        pieces = []
        for at in range(0, lines.rows, _RETRIED_LINES):
            piece = self.read(slice_rows(lines, at, at + _RETRIED_LINES), locate, first + at)
            pieces.append((piece.values, at + piece.lines))
        return Numbers(*map(np.concatenate, zip(*pieces, strict=True)))

    def read_in_bulk(self, lines: Ragged) -> Numbers | None:
        """The numbers, if there are many and all are plainly written."""
        filled = np.flatnonzero(lines.lengths)
        if len(filled) < _LEAST_BULK_LINES or ord("\r") in lines.data:
            return None
        import pyarrow as pa
        from pyarrow import csv

        (first,) = Dialect(self.delimiter).rows([lines.row(filled[0]).tobytes().decode()])
        names = [str(column) for column in range(max(len(first.fields), len(self.names)))]
        wanted = [names[column] for column in self.columns]
        types = dict.fromkeys(wanted, pa.float64())
        types |= dict.fromkeys(names[len(self.names) :], pa.null())
        try:
            table = csv.read_csv(
                # A final row shows an open quote, which pyarrow would let the file's end close.
                pa.py_buffer(join_lines(take(lines, np.append(filled, filled[0])))),
                csv.ReadOptions(column_names=names, use_threads=False),
                csv.ParseOptions(delimiter=self.delimiter),
                csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    decimal_point=self.mark,
                ),
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None
        values = np.column_stack([table[name].to_numpy() for name in wanted])[:-1]
        sound = len(values) == len(filled) and np.all(np.abs(values) <= MAX_MAGNITUDE)
        return Numbers(values, filled) if sound else None

    def row(self, text: str, locate: Locate, line: int) -> list[float]:
        """The wanted numbers of one line, or none if it is empty."""
        (row,) = Dialect(self.delimiter).rows([text], locate, line)
        fields = row.used
        try:
            if len(fields) > len(self.names):
                raise ValueError(
                    f"the row has {len(fields)} fields but the table has {len(self.names)} "
                    f"columns. Put quotes around a field that holds {self.delimiter!r}."
                )
            padded = fields + [""] * len(self.names)
            return [self._value(padded[column], column) for column in self.columns if fields]
        except ValueError as error:
            raise InputError(f"{locate(line)}: {error}") from None

    def _value(self, field: str, column: int) -> float:
        name, value = self.names[column], number(field, self.mark)
        if value is None and column in self.certain and _EITHER_WAY(field):
            value = number(field.replace(_OTHER[self.mark], ""), self.mark)
        if value is not None and abs(value) <= MAX_MAGNITUDE:
            return value
        if not field:
            raise ValueError(f"column {name!r} is empty. Fill the field in, or remove the row.")
        holds = f"column {name!r} holds {field[:40]!r}"
        if value is not None:
            raise ValueError(f"{holds}, which is past the limit of {MAX_MAGNITUDE}. Rescale it.")
        if is_number(field):
            raise ValueError(
                f"{holds}, but the decimal mark is taken to be {self.mark!r}. Write all numbers "
                "with one mark. If the other one separates thousands, give the mark with --decimal."
            )
        raise ValueError(
            f"{holds}, which is not a number. Write a plain number with no unit, or choose other "
            "columns with --columns. If the line is a header, give its number with --header-line."
        )


class Head:
    """What the first lines of a file show. `named` are the columns that the user asked for."""

    def __init__(
        self, lines: list[str], locate: Locate, options: CsvOptions, named: Sequence[str]
    ) -> None:
        self._locate, self._decimal = locate, options.decimal
        dialect = find_dialect(lines, locate, options.delimiter)
        dialect = dialect._replace(first=max(dialect.first, (options.header_line or 0) - 1))
        self.delimiter, self.has_header, self.names = dialect.delimiter, False, list[str]()
        self.rows = [row for row in dialect.rows(lines, locate) if any(row.fields)]
        if not self.rows:
            return
        data = list(filter(_has_number, self.rows)) or self.rows
        width, titles = usual(len(row.used) for row in data), 0
        if options.header_line is None:
            while titles + 1 < len(self.rows) and _is_title(self.rows[titles:], width, named):
                titles += 1
        self._top, self.rows = self.rows[titles], self.rows[titles:]
        if width > MAX_COLUMNS:
            raise self._error(f"{width:,} columns are past the limit of {MAX_COLUMNS:,}.")
        given = options.header_line
        self.has_header = self._is_header(named) if given is None else given > 0
        if titles and not self.has_header:
            raise InputError(
                f"{locate(0)}: the first row has fewer fields than the {width} of those below. "
                "If their commas are decimal marks, pass --delimiter ';'. If it is a title, remove "
                "it or put a header below it."
            )
        self.names = names_of(self.rows.pop(0)) if self.has_header else numbered_columns(width)
        self.first_line = self._top.next_line if self.has_header else self._top.line

    def default_columns(self) -> list[str]:
        """All columns, but for blank ones."""
        for at, name in enumerate(self.names):
            if not name and any(self._fields(at)):
                raise self._error(
                    f"column {at + 1} has no name. Name it, or leave it out with --columns."
                )
        return [name for name in self.names if name]

    def resolve(self, name: str) -> str:
        """The name of a column that is given by its name, or by its number from 1."""
        known = dict(zip(numbered_columns(len(self.names)), self.names, strict=True))
        found = (known | {each: each for each in self.names}).get(" ".join(name.split()))
        if not found:
            listed = ", ".join(map(repr, self.names[:30]))
            raise self._error(f"there is no column {name!r}. The columns are {listed}.")
        if self.names.count(found) > 1:
            raise self._error(f"two columns are named {found!r}. Rename one.")
        return found

    def columns(self, wanted: list[str]) -> NumberColumns:
        columns = [self.names.index(self.resolve(name)) for name in wanted]
        fields = [(row, row.fields[c]) for row in self.rows for c in columns if c < len(row.fields)]
        decimal = self._decimal or proven_mark(field for _, field in fields)
        found = NumberColumns(self.delimiter, decimal, self.names, columns)
        for row, field in [] if decimal else fields:
            if _EITHER_WAY(field) and found.mark not in field:
                raise InputError(
                    f"{self._locate(row.line)}: {field!r} may have a decimal mark or a thousands "
                    "separator. Pass --decimal with the file's decimal mark, '.' or ','."
                )
        shown = (
            at
            for at in columns
            if self._decimal
            or proven_mark(each for each in self._fields(at) if found.mark in each) == decimal
        )
        return found._replace(certain=frozenset(shown if decimal else ()))

    def _fields(self, column: int) -> list[str]:
        return [row.fields[column] for row in self.rows if column < len(row.fields)]

    def _is_header(self, named: Sequence[str]) -> bool:
        top, below = names_of(self._top), self.rows[1:]
        if not _has_number(self._top) or any(n in top and not is_number(n) for n in named):
            return True
        # Text in a column that holds text further down too is no sign of a header.
        under = zip(top, below[0].fields if below else [], strict=False)
        text = [
            field for field, lower in under if field and not is_number(field) and is_number(lower)
        ]
        counts = (
            min(len(top), len(below)) > 1
            and top == [str(column) for column in range(len(top))]
            and all(re.search("[.,]", field) for row in below for field in row.used)
        )
        if text or counts:
            cause = f"{text[0][:40]!r} is not a number" if text else "the fields count from 0"
            raise self._error(
                f"{cause}, so this may be a header or a row of data. For a header pass "
                f"--header-line {self._top.line + 1}. For data "
                + ("mend the field." if text else "pass --header-line 0."),
            )
        return False

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._locate(self._top.line)}: {cause}")


def _has_number(row: Row) -> bool:
    return any(map(is_number, row.fields))


def _is_title(rows: list[Row], width: int, named: Sequence[str]) -> bool:
    row, below = rows[:2]
    if is_number(next(filter(None, row.fields))):
        return False
    if len(row.used) < width:
        return True
    # A title with delimiters in it is as wide as a header, so it takes more to tell them apart.
    if _has_number(below) or len(below.used) < width:
        return False
    names_are_below = {*named} <= {*names_of(below)} and not {*named} <= {*names_of(row)}
    return names_are_below or below.line > row.next_line
