"""Reads CSV rows for a trained model one line at a time, with no look ahead."""

from mtcore.learn.cells import (
    DELIMITERS,
    Layout,
    RowError,
    is_number,
    proven_mark,
    split_cells,
    usual_mark,
)
from storage.errors import InputError

HEADER = "header"


class RowStream:
    """Rows hold the model's features, or all of its training file's columns, or have a header."""

    def __init__(self, features: list[str], columns: list[str], decimal: str | None) -> None:
        self._features, self._columns, self._decimal = features, columns, decimal
        self._layout: Layout | None = None
        self._title: str | None = None
        self._line = 0

    def read(self, line: str) -> list[float] | str | None:
        """The line's features, or HEADER, or None for an empty row or a title."""
        self._line += 1
        try:
            if self._layout is None and self._find_header(line):
                return HEADER
            if self._layout is None and not self._find_columns(line):
                return None
            return self._row(line)
        except RowError as error:
            raise InputError(f"Standard input, line {self._line}: {error}") from None

    def finish(self) -> None:
        """Refuse a line that passed as a title, if no header came after it."""
        if self._title:
            raise InputError(self._title)

    def _row(self, line: str) -> list[float] | None:
        assert self._layout is not None
        if self._decimal is None:
            cells = split_cells(line, self._layout.delimiter)
            wanted = (cells[column] for column in self._layout.columns if column < len(cells))
            self._decimal = next(filter(None, map(proven_mark, wanted)), None)
        decimal = self._decimal or usual_mark(self._layout.delimiter)
        return self._layout._replace(decimal=decimal).row(line)

    def _find_header(self, line: str) -> bool:
        # A model from a file with no header has numbers for names, which a row may hold too.
        if all(map(is_number, self._columns)):
            return False
        for delimiter in DELIMITERS:
            if set(self._features) <= set(cells := split_cells(line, delimiter)):
                self._use(delimiter, cells)
                self._title = None
                return True
        return False

    def _find_columns(self, line: str) -> bool:
        splits = {delimiter: split_cells(line, delimiter) for delimiter in DELIMITERS}
        if not all(splits.values()):
            return False
        with_numbers = [d for d, cells in splits.items() if any(map(is_number, cells))]
        for names in (self._features, self._columns):
            for delimiter in with_numbers:
                if len(splits[delimiter]) == len(names):
                    self.finish()
                    self._use(delimiter, names)
                    return True
        wanted = ", ".join(map(repr, self._features[:30]))
        self._title = self._title or (
            f"Standard input, line {self._line}: {line[:40]!r} is neither a row of "
            f"{len(self._features)} number(s) nor a header that names the model's columns: {wanted}."
        )
        if any(is_number(splits[delimiter][0]) for delimiter in with_numbers):
            self.finish()
        return False

    def _use(self, delimiter: str, names: list[str]) -> None:
        columns = [names.index(name) for name in self._features]
        self._layout = Layout(delimiter, usual_mark(delimiter), names, columns)
