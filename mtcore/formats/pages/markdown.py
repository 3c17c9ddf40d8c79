"""CommonMark, with GitHub's tables and strikethrough, by markdown-it-py."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.token import Token

from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.inline import Code
from mtcore.formats.languages import Languages
from mtcore.formats.pages import front_matter, html
from mtcore.formats.pages.html_scope import Collector
from mtcore.formats.pages.markdown_text import FOREIGN, KEPT, write
from mtcore.formats.pages.runs import Piece, Run, Runs, changes, text_pieces
from mtcore.text.message import Message

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_BREAK = re.compile(r"[ \t]*\\?\n[ \t]*")


def _noting_its_end(rule: Callable[..., bool]) -> Callable[..., bool]:
    """The library gives no places within a line, and only a link's cannot be told from tokens."""

    def noting(state: rules_inline.StateInline, silent: bool) -> bool:
        if (found := rule(state, silent)) and not silent:
            state.tokens[-1].meta["stop"] = state.pos
        return found

    return noting


def _foreign(state: rules_inline.StateInline, silent: bool) -> bool:
    if match := FOREIGN.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("foreign", "", 0).content = match[0]
        state.pos = match.end()
    return bool(match)


# Without text_join, escapes and entities stay tokens that show how they were written.
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")
_PARSER.inline.ruler.at("link", _noting_its_end(rules_inline.link))
_PARSER.inline.ruler.at("image", _noting_its_end(rules_inline.image))
_PARSER.inline.ruler.push("foreign", _foreign)
_PARSER.disable("inline")
_INLINE = _PARSER.inline


def read(file: File, languages: Languages) -> Document:
    head, document = front_matter.split(file.text())
    lines = [match.span(1) for match in _LINE.finditer(document)]
    references: dict[str, Any] = {}
    collector, runs, done = Collector(document), [], 0
    within = Counter[str]()
    for token in _PARSER.parse(document, references):
        within[token.tag] += token.nesting
        if token.type not in ("inline", "html_block") or not token.content.strip():
            continue
        assert token.map
        own = lines[token.map[0] : token.map[1]]
        if token.type == "html_block":
            collector.add_html(document.index("<", own[0][0]), own[-1][1])
            # Within a quote, the marks at the starts of further lines would pass for text.
            is_clear = len(own) == 1 or not within["blockquote"]
            runs += [Run(pieces, html.write) for pieces in collector.take() if is_clear]
            continue
        inline = _Inline(document, token.content, own, done, references)
        inline.collect(collector)
        spell = partial(write, in_table=bool(within["table"]))
        runs += [Run(pieces, spell, inline.fits) for pieces in collector.take()]
        done = inline.places[-1]
    fields, body = front_matter.texts(head, file.name), Runs(document, runs)

    def render(answers: Answers) -> bytes:
        start = edited(head, changes(fields, answers, front_matter.scalar))
        return (start + edited(document, body.edits(answers, len(fields)))).encode()

    return Document(file.name, [*(Unit(Message(f.text)) for f in fields), *body.units], render)


class _Inline:
    """The text of a paragraph, a heading or a table's field, and each character's place."""

    def __init__(
        self,
        document: str,
        content: str,
        lines: Sequence[tuple[int, int]],
        done: int,
        references: dict[str, Any],
    ) -> None:
        self.places: list[int] = []
        found = []
        for text, (start, stop) in zip(content.split("\n"), lines, strict=False):
            # The library has taken a table's escapes off its bars, and replaced NUL.
            pattern = re.escape(text.lstrip(" \t")).replace(r"\|", r"\\?\|")
            pattern = pattern.replace("\ufffd", "[\0\ufffd]")
            match = _find(pattern, document, max(start, done), stop)
            found.append(match[0])
            self.places += range(match.start(), match.end() + 1)
        self._text, self._references = "\n".join(found), references
        self._tokens = self._parse(self._text)

    def _parse(self, text: str) -> list[Token]:
        return _INLINE.parse(text, _PARSER, self._references, [])

    def fits(self, edit: Edit) -> bool:
        """Whether the markup would be read as before."""
        start, stop = (bisect_left(self.places, place) for place in (edit.start, edit.stop))
        tokens = self._parse(self._text[:start] + edit.text + self._text[stop:])
        return _markup(tokens) == _markup(self._tokens)

    def collect(self, collector: Collector) -> None:
        for part, start, stop in self._walk(self._tokens, 0):
            first, last = self.places[start], self.places[stop]
            if isinstance(part, str):
                collector.add(Piece(part, first, last))
            elif part.name == "html_inline":
                collector.add_html(first, last)
            elif part.name == "hardbreak":
                collector.cut()
            else:
                collector.add(Piece(part, first, last))

    def _walk(self, tokens: Sequence[Token], base: int) -> Iterator[Piece]:
        """Pieces with places in the text. The tokens' own text starts at `base`."""
        text, at, labels = self._text, base, []
        remaining = iter(tokens)
        for token in remaining:
            kind, start = token.type, at
            if kind == "text":
                at += len(token.content)
                yield from text_pieces(token.content, start, kept=KEPT)
            elif kind == "text_special":
                yield Piece(token.content, start, at := at + len(token.markup))
            elif kind in ("softbreak", "hardbreak"):
                at = _end_of(_BREAK, text, at)
                yield Piece(" " if kind == "softbreak" else Code("single", kind), start, at)
            elif kind == "code_inline":
                closer = re.compile(f"(?<!`){token.markup}(?!`)")
                at = _end_of(closer, text, at + len(token.markup))
                yield Piece(Code("word", kind), start, at)
            elif kind in ("html_inline", "foreign"):
                yield Piece(Code("word", kind), start, at := at + len(token.content))
            elif token.markup == "autolink":
                next(remaining), next(remaining)
                yield Piece(Code("word", kind), start, at := text.index(">", at) + 1)
            elif kind == "link_open":
                labels.append(at := at + 1)
                yield Piece(Code("open", "link"), start, at)
            elif kind == "link_close":
                yield self._closer("link", labels.pop(), start, at := base + token.meta["stop"])
            elif kind == "image":
                label, at = start + len("!["), base + token.meta["stop"]
                yield Piece(Code("open", kind), start, label)
                yield from self._walk(token.children or [], label)
                yield self._closer(kind, label, label + len(token.content), at)
            else:
                code = Code("open" if token.nesting > 0 else "close", token.markup)
                yield Piece(code, start, at := at + len(token.markup))

    def _closer(self, name: str, label: int, start: int, stop: int) -> Piece:
        """A link whose text is its own reference must name that once the text is translated."""
        is_own = self._text[start:stop] in ("]", "][]")
        markup = "][{}]".format(" ".join(self._text[label:start].split())) if is_own else None
        return Piece(Code("close", name, markup), start, stop)


def _find(pattern: str, document: str, start: int, stop: int) -> re.Match[str]:
    """A text's place in its line: at the end, after any marks of lists and quotes, or a field."""
    ending = re.compile(rf"(?:{pattern})(?=\s*(?:\||#*\s*$))")
    match = ending.search(document, start, stop)
    assert match
    return match


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.search(text, start)
    assert match
    return match.end()


def _markup(tokens: Sequence[Token]) -> Counter[tuple[str, object]]:
    nested = [*tokens, *(child for token in tokens for child in token.children or ())]
    words = ("text", "text_special", "softbreak")
    return Counter((t.type, t.attrs.get("href")) for t in nested if t.type not in words)
