"""Finds a CSV file's delimiter, header and decimal mark in its first lines, or says why it can't.

`csv.Sniffer` is no help here: a title or decimal commas lead it to the wrong delimiter.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mtcore.toolkit.learners.csv.fields import (
    DELIMITERS,
    MAX_HEADER_LINES,
    Layout,
    RowError,
    ends_in_quotes,
    is_number,
    numbered_columns,
    proven_mark,
    reads_either_way,
    split_fields,
    usual_mark,
)
from storage.errors import InputError

MAX_COLUMNS = 20_000
_ROWS_FOR_DELIMITER = 50
_EXCEL_DELIMITER = re.compile(r'"?sep=(.)"?')


@dataclass(frozen=True)
class CsvOptions:
    """What the user says of a file. `header_line` counts from 1, and is 0 for no header."""

    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None


class _Row(NamedTuple):
    line: int
    next_line: int
    fields: list[str]

    def has_number(self) -> bool:
        return any(map(is_number, self.fields))

    def starts_with_text(self) -> bool:
        return not is_number(next(filter(None, self.fields)))


class Head:
    """The first lines of a file. `place` names a line, counted from 0, for a message."""

    def __init__(
        self, lines: list[str], place: Callable[[int], str], options: CsvOptions, named: list[str]
    ) -> None:
        """`named` are columns that the user asked for, which help to tell the header."""
        self._place, self._options = place, options
        if len(lines) == 1 and "\r" in lines[0].strip():
            raise InputError(
                f"{place(0)}: the rows end with CR alone, as in 'CSV (Macintosh)'. Save the file "
                "as 'CSV UTF-8', whose rows end with a line feed."
            )
        skipped = max(0, (options.header_line or 0) - 1)
        declared = _EXCEL_DELIMITER.fullmatch(lines[0].rstrip(" ")) if lines else None
        skipped = max(skipped, bool(declared))
        self.delimiter = options.delimiter or (declared[1] if declared else _delimiter(lines))
        self.rows = [row for row in self._split(lines, skipped) if row.fields]
        for row in self.rows:
            if len(row.fields) > MAX_COLUMNS:
                cause = f"{len(row.fields):,} columns are past the limit of {MAX_COLUMNS:,}."
                raise self._error(row, cause)
        self.header: _Row | None = None
        self.names: list[str] = []
        self.first_line = len(lines)
        if self.rows:
            self._find_header(named)

    def follow(self, first: "Head") -> None:
        """Take the first file's names, if this one is a later part of it that has no header."""
        if self.header is None and len(self.names) == len(first.names):
            self.names = first.names

    def default_columns(self) -> list[str]:
        """All columns, but for blank ones."""
        for column, name in enumerate(self.names):
            if not name and any(any(row.fields[column : column + 1]) for row in self.rows):
                raise self._error(
                    self.header or self.rows[0],
                    f"column {column + 1} has no name. Name it, or leave it out with --columns.",
                )
        return [name for name in self.names if name]

    def resolve(self, name: str) -> str:
        """The name of a column that is given by its name, or by its number from 1."""
        by_number = {str(number): known for number, known in enumerate(self.names, 1) if known}
        tidy = " ".join(name.split())
        found = tidy if tidy and tidy in self.names else by_number.get(tidy)
        if found is None:
            known = ", ".join(repr(known) for known in self.names[:30])
            cause = f"there is no column {name!r}. The columns are {known}."
            raise self._error(self.header or self.rows[0], cause)
        if self.names.count(found) > 1:
            cause = f"two columns are named {found!r}. Rename one."
            raise self._error(self.header or self.rows[0], cause)
        return found

    def layout(self, wanted: list[str]) -> Layout:
        columns = [self.names.index(self.resolve(name)) for name in wanted]
        mark = self._decimal(columns)
        certain = frozenset(c for c in columns if self._options.decimal or self._shows(mark, c))
        return Layout(self.delimiter, mark, self.names, columns, certain)

    def _shows(self, mark: str, column: int) -> bool:
        fields = (row.fields[column] for row in self.rows if column < len(row.fields))
        return any(mark in field and proven_mark(field) == mark for field in fields)

    def _split(self, lines: list[str], line: int) -> Iterator[_Row]:
        """The rows from `line` on. Those above the first with a number may span lines."""
        may_wrap = True
        while line < len(lines):
            text, stop = lines[line], line + 1
            last = min(line + MAX_HEADER_LINES, len(lines))
            while may_wrap and stop < last and ends_in_quotes(text, self.delimiter):
                text, stop = f"{text} {lines[stop]}", stop + 1
            try:
                row = _Row(line, stop, split_fields(text, self.delimiter))
            except RowError as error:
                raise InputError(f"{self._place(line)}: {error}") from None
            yield row
            line, may_wrap = stop, may_wrap and not row.has_number()

    def _find_header(self, named: list[str]) -> None:
        data = [row for row in self.rows if row.has_number()] or self.rows
        widths = Counter(len(row.fields) for row in data)
        width = max(widths, key=lambda fields: (widths[fields], fields))
        if self._options.header_line is None:
            titles = 0
            while titles + 1 < len(self.rows) and self._is_title(titles, width, named):
                titles += 1
            has_header = self._is_header(titles, named)
            if titles and not has_header:
                raise self._error(
                    self.rows[titles - 1],
                    f"this line has {len(self.rows[titles - 1].fields)} field(s) but the rows "
                    f"below have {width}. If their commas are decimal marks, pass --delimiter ';'. "
                    "If it is a title, remove it or put a header below it.",
                )
            del self.rows[:titles]
        else:
            has_header = self._options.header_line > 0
        if has_header:
            self.header = self.rows.pop(0)
            self.names, self.first_line = self.header.fields, self.header.next_line
        else:
            self.names = numbered_columns(width)
            self.first_line = self.rows[0].line

    def _is_title(self, index: int, width: int, named: list[str]) -> bool:
        row, below = self.rows[index : index + 2]
        if not row.starts_with_text():
            return False
        if len(row.fields) < width:
            return True
        # A title with delimiters in it is as wide as a header, so it takes more to tell them apart.
        if below.has_number() or len(below.fields) < width:
            return False
        names_are_below = set(named) <= set(below.fields) and not set(named) <= set(row.fields)
        return names_are_below or below.line > row.next_line

    def _is_header(self, index: int, named: list[str]) -> bool:
        row, below = self.rows[index], self.rows[index + 1 :]
        if not row.has_number() or any(n in row.fields and not is_number(n) for n in named):
            return True
        # Text in a column that holds text further down too is no sign of a header.
        text_above_numbers = below and any(
            field and not is_number(field) and is_number(under)
            for field, under in zip(row.fields, below[0].fields, strict=False)
        )
        numbers_its_columns = (
            len(row.fields) > 1
            and len(below) > 1
            and row.fields == [str(column) for column in range(len(row.fields))]
            and all(re.search("[.,]", field) for under in below for field in under.fields)
        )
        if text_above_numbers or numbers_its_columns:
            text = [field for field in row.fields if field and not is_number(field)]
            cause = f"{text[0][:40]!r} is not a number" if text else "the fields count from 0"
            raise self._error(
                row,
                f"{cause}, so this may be a header or a row of data. For a header pass "
                f"--header-line {row.line + 1}. For data "
                + ("mend the field." if text else "pass --header-line 0."),
            )
        return False

    def _decimal(self, columns: list[int]) -> str:
        if self._options.decimal:
            return self._options.decimal
        fields = [(row, row.fields[c]) for row in self.rows for c in columns if c < len(row.fields)]
        if mark := next(filter(None, (proven_mark(field) for _, field in fields)), None):
            return mark
        usual = usual_mark(self.delimiter)
        for row, field in fields:
            if reads_either_way(field) and usual not in field:
                raise self._error(
                    row,
                    f"{field!r} may have a decimal mark or a thousands separator. Pass --decimal "
                    f"with the file's decimal mark, '.' or ','.",
                )
        return usual

    def _error(self, row: _Row, cause: str) -> InputError:
        return InputError(f"{self._place(row.line)}: {cause}")


def _delimiter(lines: list[str]) -> str:
    """The first to part numbers from other fields. The comma is last: it may be a decimal mark."""
    sample = [line for line in lines if any(map(str.isdigit, line))][-_ROWS_FOR_DELIMITER:]

    def rows_split(delimiter: str) -> int:
        return sum(_splits(line, delimiter) for line in sample)

    return next((d for d in DELIMITERS if 2 * rows_split(d) >= len(sample) > 0), ",")


def _splits(line: str, delimiter: str) -> bool:
    try:
        fields = split_fields(line, delimiter)
    except RowError:
        return False
    return len(fields) > 1 and any(map(is_number, fields))
