"""A file's text as it was saved: its encoding, its lines, and where a new entry can go."""

import json
import re
from bisect import bisect_right
from functools import cached_property

from mtcore.formats.document import File
from mtcore.formats.edits import Edit
from mtcore.formats.entries import Broken

# The dash of a YAML list counts as indentation.
_INDENT = re.compile(r"\ufeff?([ \t-]*)")
_REST_OF_LINE = re.compile(
    r"[ \t]*(?:(?:#|//)[^\r\n]*|(?>/\*.*?\*/|<!--.*?-->))?[ \t]*(?=\r?\n|\Z)"
)


class Text:
    """`text` keeps its byte-order mark. `encoding` is the one to write it in again."""

    def __init__(self, name: str, text: str, encoding: str = "utf-8") -> None:
        self.name, self.text, self.encoding = name, text, encoding
        self.newline = "\r\n" if "\r\n" in text else "\n"

    @staticmethod
    def of(file: File, declared: str | None = None) -> "Text":
        """UTF-16, or else the encoding that the file has `declared`, stays.

        A file in an encoding that the user had to name becomes UTF-8.
        """
        is_named = file.encoding != "utf-8" and not declared
        own: str = json.detect_encoding(file.data)
        if own.startswith("utf-8") or is_named:
            own = declared or ""
        elif not own.endswith("e"):
            own += "-le" if file.data.startswith(b"\xff") else "-be"
        return Text(file.name, file.text(own), own or "utf-8")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line(self, at: int) -> int:
        return bisect_right(self._starts, at)

    def broken(self, at: int, problem: str) -> Broken:
        return Broken.at(self.name, self.line(at), problem)

    def indent(self, at: int) -> str:
        """That of the line which holds this place."""
        return self._indent(at)[1].replace("-", " ")

    def starts_line(self, at: int) -> bool:
        return self._indent(at).end() == at

    def _indent(self, at: int) -> re.Match[str]:
        match = _INDENT.match(self.text, self._starts[self.line(at) - 1], at)
        assert match
        return match

    def gap(self, at: int, separator: str = "") -> str:
        """What parts the entry that starts here from a new neighbour."""
        if self.starts_line(at):
            return separator + self.newline + self.indent(at)
        if separator:
            return separator + " " * (self.text[at - 1] == " ")
        return self.newline + self.indent(at) + "    "

    def after(self, start: int, stop: int, entry: str, separator: str = "") -> Edit:
        """Add an entry after the one in this span, which keeps a comment on its line."""
        rest = None if separator else _REST_OF_LINE.match(self.text, stop)
        at = rest.end() if rest else stop
        return Edit(at, at, self.gap(start, separator) + entry)

    def before(self, start: int, entry: str, separator: str = "") -> Edit:
        return Edit(start, start, entry + self.gap(start, separator))

    def with_own_newlines(self, text: str) -> str:
        return re.sub(r"\r?\n", self.newline, text)
