"""HTML's tags with their places, and which of them hold text to translate.

The standard library's parser gives places, where one that builds a tree would rewrite the page.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from typing import Literal, NamedTuple

from mtcore.formats.inline import Code, Role
from mtcore.formats.pages.runs import Piece, sentences, text_pieces

Kind = Literal["start", "empty", "end", "text", "other"]

_ROLES: dict[Kind, Role] = {"start": "open", "end": "close"}
_VOID = {
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source",
    "track", "wbr",
}  # fmt: skip
_CODE = {
    "code", "kbd", "math", "pre", "samp", "script", "style", "svg", "textarea", "tt", "var", "xmp",
}  # fmt: skip
_BLOCKS = {
    "address", "article", "aside", "blockquote", "body", "br", "button", "caption", "center",
    "colgroup", "dd", "details", "dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure",
    "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header", "hr", "html", "iframe",
    "legend", "li", "main", "menu", "nav", "noscript", "ol", "optgroup", "option", "p", "pre", "rt",
    "script", "section", "select", "style", "summary", "table", "tbody", "td", "template",
    "textarea", "tfoot", "th", "thead", "title", "tr", "ul",
}  # fmt: skip
# The open elements that a start tag ends, as their end tags may be left out.
_ENDS = {
    **dict.fromkeys(_BLOCKS - {"br", "button", "script", "select", "textarea"}, ("p",)),
    **dict.fromkeys(("dd", "dt"), ("p", "dd", "dt")),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    **dict.fromkeys(("tr", "tbody", "tfoot"), ("p", "td", "th", "tr")),
    "li": ("p", "li"),
    "option": ("option",),
}
_TEMPLATE = re.compile(r"(?P<word>\{\{[^{}]*\}\})|\{%[^{}]*%\}")


class Event(NamedTuple):
    kind: Kind
    start: int
    stop: int
    tag: str
    attributes: dict[str, str]


class _Parser(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.events: list[Event] = []
        self._lines = [0, *(match.end() for match in re.finditer("\n", text))]

    def _add(self, kind: Kind, tag: str = "", attrs: Sequence[tuple[str, str | None]] = ()) -> None:
        line, column = self.getpos()
        attributes = {name: value or "" for name, value in attrs}
        self.events.append(Event(kind, self._lines[line - 1] + column, 0, tag, attributes))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty" if tag in _VOID else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Some releases of Python fail on a "<![" that is not SGML's. Browsers see a comment."""
        if self.rawdata.startswith("<![CDATA[", i):
            return super().parse_marked_section(i, report)
        return self.parse_bogus_comment(i, report)


def events(document: str, start: int, stop: int) -> Iterator[Event]:
    """The events of a stretch of a document, which they cover."""
    parser = _Parser(document[start:stop])
    parser.feed(document[start:stop])
    # What is left is a last text, or else a tag, a comment or a script that never ends.
    if parser.rawdata.startswith("<"):
        parser.handle_comment("")
    else:
        parser.close()
    stops = [*(start + event.start for event in parser.events[1:]), stop]
    for event, end in zip(parser.events, stops, strict=False):
        yield event._replace(start=start + event.start, stop=end)


class Scope:
    """The open elements, each with whether its text is translated."""

    def __init__(self) -> None:
        self._open = [("", True)]
        self._tags = Counter[str]()

    @property
    def translates(self) -> bool:
        return self._open[-1][1]

    def allows(self, event: Event) -> bool:
        """Whether an element that starts here is translated, by its `translate` attribute."""
        mode = event.attributes.get("translate", "inherit").lower()
        if mode == "no" or "notranslate" in event.attributes.get("class", "").split():
            return False
        return mode in ("yes", "") or self.translates

    def follow(self, event: Event) -> None:
        if event.kind == "end":
            self._close((event.tag,), within_block=False)
        while event.kind in ("start", "empty") and self._close(_ENDS.get(event.tag, ()), True):
            pass
        if event.kind == "start":
            is_asked_for = event.attributes.get("translate") == "yes"
            translates = self.allows(event) and (is_asked_for or event.tag not in _CODE)
            self._open.append((event.tag, translates))
            self._tags[event.tag] += 1

    def _close(self, tags: tuple[str, ...], within_block: bool) -> bool:
        if not any(self._tags[tag] for tag in tags):
            return False
        for depth in reversed(range(len(self._open))):
            if self._open[depth][0] in tags:
                self._tags.subtract(tag for tag, _ in self._open[depth:])
                del self._open[depth:]
                return True
            if within_block and self._open[depth][0] in _BLOCKS:
                break
        return False


class Collector:
    """Cuts a document into runs at its blocks. An inline element that is kept is one word."""

    def __init__(self, document: str) -> None:
        self._document = document
        self._scope = Scope()
        self._blocks: list[list[Piece]] = [[]]

    def take(self) -> list[list[Piece]]:
        """The runs so far."""
        blocks, self._blocks = self._blocks, [[]]
        return [list(run) for pieces in blocks for run in sentences(pieces)]

    def cut(self) -> None:
        self._blocks.append([])

    def add(self, piece: Piece) -> None:
        if self._scope.translates:
            self._blocks[-1].append(piece)
        else:
            self._extend_word(piece.stop)

    def add_html(self, start: int, stop: int) -> None:
        for event in events(self._document, start, stop):
            if event.kind == "text":
                text = self._document[event.start : event.stop]
                for piece in text_pieces(text, event.start, html.unescape, _TEMPLATE):
                    self.add(piece)
            else:
                self._add_tag(event)

    def _add_tag(self, event: Event) -> None:
        before = self._scope.translates
        self._scope.follow(event)
        after, starts = self._scope.translates, event.kind == "start"
        if event.tag in _BLOCKS or (before != after and starts == after):
            self.cut()
        elif before:
            code = Code(_ROLES.get(event.kind, "single") if after else "word", event.tag)
            self._blocks[-1].append(Piece(code, event.start, event.stop))
        else:
            self._extend_word(event.stop)

    def _extend_word(self, stop: int) -> None:
        if pieces := self._blocks[-1]:
            pieces[-1] = pieces[-1]._replace(stop=stop)
