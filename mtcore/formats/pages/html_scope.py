"""HTML's tags with their places, and which of them hold text to translate.

The standard library's parser gives places, where one that builds a tree would rewrite the page.
"""

import html
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from mtcore.formats.document import TooLong
from mtcore.formats.inline import Code, Part, Role
from mtcore.formats.pages.runs import Page, Piece, Spelling, sentences, text_pieces
from mtcore.inputs.lines import MAX_SENTENCE_BYTES

Kind = Literal["start", "empty", "end", "text", "other"]

_FEED = 1 << 18  # characters, so that the events of a large page are not all held at once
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
    "textarea", "tfoot", "th", "thead", "title", "tr", "ul", "datalist", "hgroup", "search",
}  # fmt: skip
# The elements of a drawing that hold words.
_CAPTIONS = {"desc", "foreignobject", "text", "title"}
# The open elements that a start tag ends, as their end tags may be left out.
_ENDS = {
    **dict.fromkeys(_BLOCKS - {"br", "button", "script", "select", "textarea"}, ("p",)),
    **dict.fromkeys(("dd", "dt"), ("p", "dd", "dt")),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    **dict.fromkeys(("tr", "tbody", "tfoot"), ("p", "td", "th", "tr")),
    "li": ("p", "li"),
    "option": ("option",),
}
# A template's tag that opens or closes a block must stay where it is, so it ends a run.
_TEMPLATE = re.compile(
    r"(?P<cut>--8<--.*|\{%[^{}]*%\}|\{#[^{}]*#\}|\{\0+%\}"
    r"|\{\{-?\s*(?:[#/^!]|(?:if|else|end|range|with)\b)[^{}]*\}\})"
    r"|(?P<word>\{\{\{?[^{}]*\}\}\}?|\{\0+\})"
)
# The code of ERB, EJS and JSP, and a template's tag with a sign that a parser takes for HTML's.
_SERVER_CODE = re.compile(
    r"<%(?:[^%<]|%(?!>)|<(?!%))*+%>|\{%[^{}<>]*+[<>][^{}]*%\}|\{\{[^{}<>]*+[<>][^{}]*+\}\}"
)
_ATTRIBUTE = re.compile(r"""([^\s/>"'=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_READ_OUT = {
    "alt", "aria-description", "aria-label", "aria-placeholder", "aria-roledescription",
    "aria-valuetext", "placeholder", "title",
}  # fmt: skip
_OWN_READ_OUT = {
    **dict.fromkeys(("optgroup", "option", "track"), "label"),
    "table": "summary",
    "th": "abbr",
}
_DESCRIPTIONS = re.compile(r"description|keywords|(og|twitter):(title|description|image:alt)")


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
        self._lines = array("q", chain([0], (match.end() for match in re.finditer("\n", text))))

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


def masked(text: str, code: re.Pattern[str] = _SERVER_CODE) -> str:
    """With a mask of the same length for each piece of code. That of a block's tag ends with %}."""

    def mask(match: re.Match[str]) -> str:
        is_block = re.match(r"<%(?![=-])|\{%|\{\{-?\s*(?:[#/]|if\b|else\b)", match[0])
        end = "%}" if is_block else "}"
        return "{".ljust(len(match[0]) - len(end), "\0") + end

    return code.sub(mask, text)


def events(text: str) -> Iterator[Event]:
    """The events that cover a text."""
    for event, following in pairwise(chain(_starts(text), [Event("other", len(text), 0, "", {})])):
        yield event._replace(stop=following.start)


def _starts(text: str) -> Iterator[Event]:
    parser, kind = _Parser(text), ""
    for start in range(0, len(text), _FEED):
        parser.feed(text[start : start + _FEED])
        # What is left is a last text, or else a tag, a comment or a script that never ends.
        if start + _FEED >= len(text) and parser.rawdata.startswith("<"):
            parser.handle_comment("")
        elif start + _FEED >= len(text):
            parser.close()
        for event in parser.events:
            if not event.kind == kind == "text":
                yield event
            kind = event.kind
        parser.events = []


def values(tag: str, start: int) -> Iterator[tuple[str, int, int, bool]]:
    """Each attribute of a tag at `start`: its name, its value's place, and whether it is quoted."""
    for match in _ATTRIBUTE.finditer(tag):
        first, last = match.span(match.lastindex or 0)
        yield match[1].lower(), start + first, start + last, match[4] is None


def _write(parts: list[Part], quote: bool = False) -> str:
    return "".join(html.escape(p, quote) if isinstance(p, str) else p.markup for p in parts)


HTML_TEXT = Spelling(_write)
_QUOTED_VALUE = Spelling(lambda parts: _write(parts, quote=True))
_BARE_VALUE = Spelling(lambda parts: f'"{_write(parts, quote=True)}"')


def _text_attributes(event: Event) -> set[str]:
    own = event.attributes
    if event.tag == "meta":
        name = own.get("name") or own.get("property", "")
        return {"content"} if _DESCRIPTIONS.fullmatch(name.lower()) else set()
    # A submit button with a name sends its value to the server.
    kind = own.get("type", "").lower() if event.tag == "input" else ""
    is_label = kind in ("button", "reset") or (kind == "submit" and "name" not in own)
    return {*_READ_OUT, "value" if is_label else _OWN_READ_OUT.get(event.tag, "")}


class _Open(NamedTuple):
    tag: str
    is_allowed: bool  # by the `translate` attributes
    is_text: bool  # and not code or a drawing


class Scope:
    """The open elements, each with whether its text is translated."""

    def __init__(self) -> None:
        self._open = [_Open("", True, True)]
        self._tags = Counter[str]()

    @property
    def translates(self) -> bool:
        return self._open[-1].is_allowed and self._open[-1].is_text

    def is_caption(self, event: Event) -> bool:
        return event.tag in _CAPTIONS and self._tags["svg"] > 0

    def allows(self, event: Event) -> bool:
        """Whether an element that starts here is translated, by its `translate` attribute."""
        mode = event.attributes.get("translate", "inherit").lower()
        if mode == "no" or "notranslate" in event.attributes.get("class", "").split():
            return False
        return mode in ("yes", "") or self._open[-1].is_allowed

    def follow(self, event: Event) -> None:
        if event.kind == "end":
            self._close((event.tag,), within_block=False)
        while event.kind in ("start", "empty") and self._close(_ENDS.get(event.tag, ()), True):
            pass
        if event.kind == "start":
            is_asked_for = event.attributes.get("translate") == "yes"
            is_allowed = self.allows(event)
            is_text = self._open[-1].is_text and event.tag not in _CODE
            is_text |= is_asked_for or self.is_caption(event)
            self._open.append(_Open(event.tag, is_allowed, is_text))
            self._tags[event.tag] += 1

    def _close(self, tags: tuple[str, ...], within_block: bool) -> bool:
        if not any(self._tags[tag] for tag in tags):
            return False
        for depth in reversed(range(len(self._open))):
            if self._open[depth].tag in tags:
                self._tags.subtract(each.tag for each in self._open[depth:])
                del self._open[depth:]
                return True
            if within_block and self._open[depth].tag in _BLOCKS:
                break
        return False


class Collector:
    """Cuts a page into runs at its blocks. An inline element that is kept is one word."""

    def __init__(self, page: Page) -> None:
        self.spelling = HTML_TEXT  # of the next run
        self._page = page
        self._scope = Scope()
        self._pieces: list[Piece] = []
        self._length = 0  # about that of the run's text with its tags

    def cut(self) -> None:
        for pieces in sentences(self._pieces) if self._pieces else ():
            self._page.add(pieces, self.spelling)
        self._pieces, self._length = [], 0

    def add(self, piece: Piece) -> None:
        if not self._scope.translates:
            self.extend(piece.stop)
        elif isinstance(piece.part, Code) and piece.part.name == "cut":
            self.cut()
        else:
            self._append(piece)

    def _append(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self._length += len(piece.part) if isinstance(piece.part, str) else len("<g1>")
        if self._length > MAX_SENTENCE_BYTES:
            raise TooLong(self._page.text[self._pieces[0].start : piece.stop])

    def extend(self, stop: int) -> None:
        """Make the text up to `stop` part of the last code."""
        if self._pieces:
            self._pieces[-1] = self._pieces[-1]._replace(stop=stop)

    def add_html(self, text: str, start: int) -> None:
        for event in events(text := masked(text)):
            self.add_event(event, text[event.start : event.stop], start + event.start)

    def add_event(self, event: Event, text: str, start: int) -> None:
        if event.kind == "text" and not self._scope.translates:
            return self.extend(start + len(text))
        if event.kind == "text":
            for piece in text_pieces(text, start, html.unescape, _TEMPLATE):
                self.add(piece)
            return None
        scope = self._scope
        before, is_caption = scope.translates, scope.is_caption(event)
        if event.attributes and scope.allows(event):
            self._add_attributes(event, text, start)
        scope.follow(event)
        after, starts = scope.translates, event.kind == "start"
        if event.tag in _BLOCKS or is_caption or (before != after and starts == after):
            self.cut()
        elif before:
            code = Code(_ROLES.get(event.kind, "single") if after else "word", event.tag)
            self._append(Piece(code, start, start + len(text)))
        else:
            self.extend(start + len(text))

    def _add_attributes(self, event: Event, text: str, start: int) -> None:
        names = _text_attributes(event)
        for name, first, last, is_quoted in values(text, start):
            value = text[first - start : last - start]
            # In JSX, a value in braces is code.
            if name not in names or (value.startswith("{") and not is_quoted):
                continue
            pieces = list(text_pieces(value, first, html.unescape, _TEMPLATE))
            if any(isinstance(piece.part, Code) and piece.part.name == "cut" for piece in pieces):
                continue
            for own in sentences(pieces):
                self._page.add(*((own, _QUOTED_VALUE) if is_quoted else (pieces, _BARE_VALUE)))
