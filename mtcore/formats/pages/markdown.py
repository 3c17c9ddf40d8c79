"""Markdown and MDX: CommonMark, with what GitHub, MkDocs, Docusaurus, Hugo, Jekyll and MyST add."""

import bisect
import functools
import re
from array import array
from collections.abc import Iterator

from mtcore.formats.document import Answers, Document, File, Span
from mtcore.formats.edits import Edit, edited
from mtcore.formats.inline import Code
from mtcore.formats.languages import Languages
from mtcore.formats.pages import front_matter
from mtcore.formats.pages.anchors import Anchors
from mtcore.formats.pages.html_scope import HTML_TEXT, Collector, masked
from mtcore.formats.pages.markdown_blocks import BRACED, READ_OUT, Blocks, Text
from mtcore.formats.pages.markdown_inline import ATTRIBUTES, InlineReader
from mtcore.formats.pages.markdown_text import write
from mtcore.formats.pages.runs import Page, Piece, Spelling, check_size, within
from mtcore.formats.pages.sites import site_of
from storage.errors import InputError

LONGEST_PARAGRAPH = 1_000_000  # characters

_OWN_ANCHOR = re.compile(r"\{(?::?[^{}]* )?:?(?:#|id=)[^{}]*\}$|\{/\* *#[^{}]*\}$")
_HEADING_ATTRIBUTES = re.compile(rf" {ATTRIBUTES}$")
_CALLOUT = re.compile(r"(?:[!?] ?)?[A-Z]{2,}:(?:\s+|$)(?P<title>(?:\*\*[^*]+\*\*)?)")
_EXPRESSION = re.compile(r"(?!\{\})" + BRACED)
_COMPONENT = re.compile(r"<[A-Z]|\{\{[<%](?!/\*)")
_QUOTE_MARKS = re.compile(r"^[ \t]*>[ \t>]*", re.MULTILINE)
# A shortcode's or a component's value has no escapes that all of them read.
_CURLED = str.maketrans("\"'", "”’", "\\{}<>")
_VALUE = Spelling.plain(lambda text: " ".join(text.split()).translate(_CURLED))


def read(file: File, languages: Languages) -> Document:
    saved = file.text()
    check_size(file.name, saved.count("\n") + saved.count("|"), "lines and table cells")
    # The parser knows one line end and no NUL. Places in `text` are moved back when it is written.
    text = saved.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
    returns = array("q", (m.start() - n for n, m in enumerate(re.finditer("\r\n", saved))))
    page = Page(text)
    start = front_matter.add_values(page, file.name)
    blocks = Blocks(file.name, text, start, is_mdx := file.name.lower().endswith(".mdx"))
    if blocks.shows_mdx and not is_mdx:
        blocks = Blocks(file.name, text, start, is_mdx := True)
    reader = _Reader(file.name, page, InlineReader(blocks.env, is_mdx), is_mdx)
    site = site_of(file.name, text)
    reader.has_callouts = site.has_extension("callouts")
    blocks.texts.reverse()
    while blocks.texts:
        reader.add(blocks.texts.pop())

    def moved(place: int) -> int:
        return place + bisect.bisect_left(returns, place)

    def render(answers: Answers) -> bytes:
        edits = page.edits(answers)
        edits += list(reader.anchor_edits(edits, Anchors(site)))
        return edited(saved, (Edit(moved(a), moved(b), new) for a, b, new in edits)).encode()

    return Document(file.name, page.units(), render)


class _Reader:
    """Adds the texts of a page's blocks to it, in their order."""

    def __init__(self, name: str, page: Page, inline: InlineReader, is_mdx: bool) -> None:
        self._name, self._page, self._inline = name, page, inline
        self._collector, self._is_mdx = Collector(page), is_mdx
        self._spellings = [
            Spelling(functools.partial(write, in_table=own, is_mdx=is_mdx), inline.is_alike)
            for own in (False, True)
        ]
        self.has_callouts = False
        self._headings: list[Span] = []
        self._done = 0

    def add(self, block: Text) -> None:
        if block.kind == "html":
            start = self._page.text.index("<", block.start)
            written = self._page.text[start : block.stop]
            if written.count("\n") and ">" in self._page.text[block.start : start]:
                written = _QUOTE_MARKS.sub(lambda marks: " " * len(marks[0]), written)
            self._collector.spelling = HTML_TEXT
            self._add_html(written, start)
        elif not any(map(str.isalpha, block.content)):
            return
        elif block.kind == "value":
            self._add_value(block.start, block.stop)
        else:
            self._collector.spelling = self._spellings[block.kind == "cell"]
            self._add_inline(block)
        self._collector.cut()

    def _add_html(self, text: str, start: int) -> None:
        self._collector.add_html(masked(text, _EXPRESSION) if self._is_mdx else text, start)

    def _add_value(self, start: int, stop: int) -> None:
        value = self._page.text[start:stop]
        if any(map(str.isalpha, value)) and "{" not in value:
            self._page.add_text((start, stop), value, _VALUE)

    def _add_inline(self, block: Text) -> None:
        if len(block.content) > LONGEST_PARAGRAPH:
            number = self._page.text.count("\n", 0, block.start) + 1
            raise InputError(
                f"{self._name}, line {number:,} starts a paragraph of more than the limit of "
                f"{LONGEST_PARAGRAPH:,} characters. Split it with blank lines."
            )
        lines, starts, places = list[str](), [0], list[int]()
        for line, place in self._lines(block):
            lines.append(line)
            starts.append(starts[-1] + len(line) + 1)
            places.append(place)
        self._done = places[-1] + len(lines[-1])
        if block.kind == "heading":
            self._headings.append((places[0], self._done))

        def place_of(at: int) -> int:
            line = bisect.bisect(starts, at) - 1
            return places[line] + at - starts[line]

        text, collector, follows_code = "\n".join(lines), self._collector, False
        for part, start, stop in self._pieces(text, block):
            name = part.name if isinstance(part, Code) else None
            if name == "html" and "\n" not in text[start:stop]:
                self._add_html(text[start:stop], place_of(start))
            elif name == "html":
                first = place_of(start)
                self._add_html(self._page.text[first : place_of(stop)].replace("\n>", "\n "), first)
            elif name == "attributes" and follows_code:
                collector.extend(place_of(stop))
            else:
                collector.add(piece := Piece(part, place_of(start), place_of(stop)))
                if name and _COMPONENT.match(text, start):
                    for value in READ_OUT.finditer(self._page.text, piece.start, piece.stop):
                        self._add_value(*value.span(value.lastindex or 0))
            follows_code = (
                isinstance(part, Code) and part.role in ("close", "word") and not part.markup
            )

    def _pieces(self, text: str, block: Text) -> Iterator[Piece]:
        """A callout's keyword stays, and its title is a sentence of its own."""
        callout = self.has_callouts and block.kind == "paragraph" and _CALLOUT.match(text)
        first, title_end = (callout.start("title"), callout.end()) if callout else (0, 0)
        for part, start, stop in self._inline.pieces(text[first:]):
            yield Piece(part, first + start, first + stop)
            if first + stop == title_end:
                yield Piece(Code("single", "cut"), title_end, title_end)

    def _lines(self, block: Text) -> Iterator[tuple[str, int]]:
        """Each line of a block's content, as it is written, and its place."""
        text, start = self._page.text, block.start
        if block.kind == "title":
            yield block.content, start
        elif block.kind == "cell":
            # The parser has taken the escapes off a cell's bars.
            written = block.content.replace("|", "\\|")
            yield written, text.index(written, max(start, self._done), block.stop)
        else:
            for line in block.content.split("\n"):
                stop = text.find("\n", start, block.stop)
                stop, line = block.stop if stop < 0 else stop, line.lstrip(" \t")
                yield line, text.rindex(line, start, stop)
                start = stop + 1

    def anchor_edits(self, edits: list[Edit], anchors: Anchors) -> Iterator[Edit]:
        for start, stop in self._headings if edits else ():
            old = self._page.text[start:stop]
            if not _OWN_ANCHOR.search(old):
                words = map(self._inline.words, (old, edited(old, within(edits, start, stop))))
                has_attributes = bool(_HEADING_ATTRIBUTES.search(old))
                yield from anchors.edits(next(words), next(words), start, stop, has_attributes)
