"""The rows of a table in text. The csv module parses them, in a dialect that is found here.

`csv.Sniffer` is no help: a title or decimal commas lead it to the wrong delimiter.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from storage.errors import InputError

Locate = Callable[[int], str]  # Names a line, which is counted from 0, for a message

DELIMITERS = "\t;|,"  # The comma is last, since it is also a decimal mark and common in prose.
BLANKS = " \t\r"
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

_DECLARED = re.compile(r'"?sep=([^"\r])"? *')  # Excel's first line
_TAB_FIELD = re.compile(rf'(?:{QUOTED.pattern}|([^"\t\n]*+))([\t\n])')
_TELLING_ROWS, _SAMPLED_LINES = 5, 200
_NEARLY = 0.75


class Row(NamedTuple):
    """A row's fields without the spaces around them. A quoted field may run over lines."""

    line: int
    next_line: int
    fields: list[str]

    @property
    def used(self) -> list[str]:
        """Without the empty fields at the end, with which a spreadsheet pads its rows."""
        return self.fields[: max((at for at, each in enumerate(self.fields, 1) if each), default=0)]


class Dialect(NamedTuple):
    """Unless `quoted`, a quote is text. Rows start at the line `first`."""

    delimiter: str
    quoted: bool = True
    first: int = 0
    line_end: str = "\n"

    def rows(
        self, lines: Iterable[str], locate: Locate | None = None, line: int = 0
    ) -> Iterator[Row]:
        """`lines` start at `line`. Without `locate`, one with a misplaced quote is one field."""
        if self.line_end != "\n":
            lines = (part for text in lines for part in text.split(self.line_end))
        lines = iter(lines)
        for _ in range(line, self.first):
            line += next(lines, None) is not None
        if not self.quoted:
            for at, text in enumerate(lines, line):
                fields = [field.strip(BLANKS) for field in text.split(self.delimiter)]
                yield Row(at, at + 1, [*map(_unquoted, fields)] if '""' in text else fields)
            return
        # The csv module refuses a space after a closing quote, and ends a line at a CR.
        padded = re.compile(rf'(?<!")" +(?={re.escape(self.delimiter)}|$)')
        taken: list[str] = []

        def tidied() -> Iterator[str]:
            for text in lines:
                taken.append(text)
                yield (padded.sub('"', text) if '" ' in text else text).replace("\r", " ") + "\n"

        reader = csv.reader(tidied(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        while True:
            try:
                for fields in reader:
                    yield Row(line, line + len(taken), [field.strip(BLANKS) for field in fields])
                    line += len(taken)
                    taken.clear()
                return
            except csv.Error as error:
                if locate:
                    raise InputError(
                        f"{locate(line)} has a misplaced quote ({error}). Put quotes around the "
                        "whole field, and double those within it."
                    ) from None
            yield Row(line, line + 1, taken[:1])
            for at, text in enumerate(taken[1:], line + 1):
                yield from self.rows([text], None, at)
            line += len(taken)
            taken.clear()


def find_dialect(lines: Sequence[str], locate: Locate, delimiter: str | None = None) -> Dialect:
    """From a table's first lines: the delimiter that cuts most of them into as many fields."""
    if len(lines) == 1 and "\r" in lines[0].strip():
        raise InputError(
            f"{locate(0)}: the rows end with CR alone, as in 'CSV (Macintosh)'. Save the file "
            "as 'CSV UTF-8', whose rows end with a line feed."
        )
    if declared := _DECLARED.fullmatch(lines[0] if lines else ""):
        return Dialect(delimiter or declared[1], first=1)
    if delimiter:
        return Dialect(delimiter)
    sample, alike = [line for line in lines if line.strip()][:_SAMPLED_LINES], {}
    for mark in DELIMITERS:
        widths = Counter(len(row.fields) for row in Dialect(mark).rows(sample))
        alike[mark] = max((rows for width, rows in widths.items() if width > 1), default=0)
    least = max(_NEARLY * max(alike.values()), 1)
    return Dialect(next((mark for mark in DELIMITERS if alike[mark] >= least), ","))


def text_dialect(lines: Sequence[str], locate: Locate, suffix: str) -> Dialect:
    """For a table of words or sentences, whose commas and quotes may be part of the text."""
    if len(lines) == 1 and "\r" in lines[0].strip():  # Excel's "CSV (Macintosh)"
        return text_dialect(lines[0].split("\r"), locate, suffix)._replace(line_end="\r")
    telling = [line.strip() for line in lines if line.strip()][:_SAMPLED_LINES]
    tabbed = sum("\t" in line for line in telling)
    found = find_dialect(lines, locate, "\t" if tabbed and suffix != "csv" else None)
    if found.delimiter != "\t":
        return found
    return found._replace(quoted=_is_quoted("".join(f"{line}\n" for line in lines[found.first :])))


def usual(widths: Iterable[int]) -> int:
    """The commonest number of fields. Of several, the least that can hold a pair."""
    counts = Counter(widths)
    return min(counts, key=lambda width: (-counts[width], width < 2, width), default=2)


def _is_quoted(sample: str) -> bool:
    """Whether the quotes of TSV are a program's, and not those of direct speech.

    A program leaves no quote outside a quoted field, and quotes by a rule: every field, or just
    those that hold a quote, a tab, a line break or another character such as the comma.
    """
    if '"' not in sample:
        return False
    quoted: list[str] = []
    bare: list[str] = []
    at = rows = 0
    while match := _TAB_FIELD.match(sample, at):
        (bare if match[1] is None else quoted).append(match[1] or match[2] or "")
        at, rows = match.end(), rows + (match[3] == "\n")
    # The sample may end within a quoted field.
    if not quoted or (at < len(sample) and not re.fullmatch(r'"[^"]*', sample[at:])):
        return False
    # Speech that runs over two rows looks like one field with a line break and a tab.
    if any("\t" in field and "\n" in field and '""' not in field for field in quoted):
        return False
    if any(re.search('["\t\n]', field) for field in quoted):
        return True
    if not any(letter.isalpha() for field in bare for letter in field):
        # In a few rows, only whole sentences may be speech.
        return rows >= _TELLING_ROWS or any(field[-1:].isalnum() for field in quoted)
    marks = {*",;", *" " * (len(quoted) >= 2 * _TELLING_ROWS)} - set("".join(bare))
    return all(marks.intersection(field) for field in quoted)


def _unquoted(field: str) -> str:
    """Doubled quotes within quotes are a program's, whatever the other fields look like."""
    match = QUOTED.fullmatch(field) if '""' in field else None
    return match[1].replace('""', '"') if match else field
