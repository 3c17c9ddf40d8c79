"""The entries of a PO file with their places, by the grammar that msgfmt accepts.

The parser of translate-toolkit gives no places within a line, and knows no `domain`.
"""

import codecs
import re
from typing import NamedTuple

from translate.storage.poheader import parseheaderstring

from mtcore.formats.document import Span
from mtcore.formats.entries import Broken
from mtcore.formats.layout import Text

_CHARSET = re.compile(rb'"[^\n"]*?Content-Type:[^\n]*?charset=\s*(?!CHARSET)([\w.:-]+)')
_STRING = r'"(?:[^"\\\n]++|\\\r?[\s\S])*+"'
_STRINGS = rf"(?:\s*{_STRING})++"
_FORM = re.compile(rf"\s*msgstr(?:\s*\[\s*\d+\s*\])?({_STRINGS})")
_COMMENTS = re.compile(r"[\s\ufeff]*+((?:#[^\n]*+\s*+)*+)")
_DOMAIN = re.compile(rf"domain{_STRINGS}")
_IDS = re.compile(rf"(?:msgctxt({_STRINGS})\s*)?msgid({_STRINGS})(?:\s*msgid_plural({_STRINGS}))?")
_QUOTED = re.compile(_STRING)
_ESCAPE = re.compile(r"(?:\\(?:[0-7]{1,3}|x[0-9a-fA-F]{2}|[abfnrtv\\\"]|\r?\n))+")
_FLAGS = re.compile(r"^[ \t]*#[,=!](.*)", re.M)
_FORMAT = re.compile(r"(?!no-)(?:possible-)?(.+)-format")
OBSOLETE_ENTRY = re.compile(
    r"^(?:#~\|.*\n)*(?:#~\s*msgctxt.*\n(?:#~\s*\".*\n)*)?#~\s*msgid\b.*"
    r"(?:\n#~\s*(?:\"|msgid_plural|msgstr).*)*",
    re.M,
)


class PoEntry(NamedTuple):
    """`sources` are the singular and any plural. The spans are those of comments and msgstrs."""

    context: str | None
    sources: list[str]
    targets: list[str]
    flags: list[str]
    comments: Span
    forms: Span

    @property
    def key(self) -> tuple[str | None, str]:
        return self.context, self.sources[0]

    @property
    def is_header(self) -> bool:
        return self.key == (None, "")

    @property
    def is_finished(self) -> bool:
        return all(self.targets) and "fuzzy" not in self.flags

    @property
    def span(self) -> Span:
        return self.comments[0], self.forms[1]

    @property
    def syntaxes(self) -> tuple[str, ...]:
        return tuple(match[1] for flag in self.flags if (match := _FORMAT.fullmatch(flag)))


class Catalogue(Text):
    """`entries` are the messages that are not obsolete. `head` is the header's entry."""

    def __init__(self, name: str, text: str, encoding: str) -> None:
        super().__init__(name, text, encoding)
        found, at = [], 0
        while (comments := _COMMENTS.match(text, at)) and (at := comments.end()) < len(text):
            if domain := _DOMAIN.match(text, at):
                at = domain.end()
            else:
                found.append(self._entry(comments))
                at = found[-1].forms[1]
        self.entries = [entry for entry in found if not entry.is_header]
        self.head = next((entry for entry in found if entry.is_header), None)
        self.header: dict[str, str] = parseheaderstring(self.head.targets[0]) if self.head else {}

    @staticmethod
    def read(data: bytes, name: str) -> "Catalogue":
        """In the encoding that the header names. Msgfmt refuses a byte-order mark, so it goes."""
        data = data if b"\n" in data else data.replace(b"\r", b"\n")
        declared = _CHARSET.search(data) if b"charset" in data else None
        encoding = declared[1].decode() if declared else "utf-8"
        try:
            return Catalogue(name, data.removeprefix(codecs.BOM_UTF8).decode(encoding), encoding)
        except LookupError:
            at, problem = declared.start() if declared else 0, "names an unknown encoding"
        except UnicodeDecodeError as error:
            at, problem = error.start, f"has bytes that are not {encoding}"
        line = data.count(b"\n", 0, at) + 1
        raise Broken.at(name, line, f"{problem}. Mend the header's charset")

    def _entry(self, comments: re.Match[str]) -> PoEntry:
        start, stop = comments.span(1)
        if "#~" in comments[1]:
            # The comments up to here are those of obsolete entries.
            start = stop - len(re.split(r"(?m)^#~.*\s*", comments[1])[-1])
        if not (ids := _IDS.match(self.text, stop)):
            raise self.broken(stop, "is not valid PO (a stray word, or a stray or missing quote)")
        targets, at = [], ids.end()
        while form := _FORM.match(self.text, at):
            targets.append(self._string(form[1]))
            at = form.end()
        if not targets or (targets[1:] and not ids[3]):
            problem = "several msgstr but no msgid_plural" if targets else "no msgstr"
            raise self.broken(start, f"starts an entry with {problem}, or a stray or missing quote")
        lines = _FLAGS.findall(self.text[start:stop])
        return PoEntry(
            ids[1] and self._string(ids[1]),
            [self._string(written) for written in ids.groups()[1:] if written],
            targets,
            [flag for line in lines for flag in re.findall(r"[^\s,]+", line)],
            (start, stop),
            (self.text.index("msgstr", ids.end()), at),
        )

    def _string(self, written: str) -> str:
        pieces = (quoted[1:-1] for quoted in _QUOTED.findall(written))
        return "".join(_ESCAPE.sub(self._unescaped, own) if "\\" in own else own for own in pieces)

    def _unescaped(self, match: re.Match[str]) -> str:
        escapes = match[0].replace("\r", "").encode()
        return codecs.escape_decode(escapes)[0].decode(self.encoding, "replace")
