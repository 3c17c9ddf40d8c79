"""Finds the inline tags and the Markdown emphasis of a text, and the plain text that they hold.

No XML parser serves here: a segment is a fragment, perhaps not well formed, and every tag must
come back byte for byte.
"""

import functools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from mtcore.text.patterns import FLAGS, MASK, PRINTF, WITH_SPACES
from mtcore.text.segment import Span
from mtcore.text.tokens import UNSPACED, is_unspaced

DEEPEST = 100  # Elements that nest more deeply are ordinary text.

MAY_HAVE_MARKUP = re.compile(r"[<*_~\]](?:(?<=<)\S|(?<=[*~])\S|(?<=\])\(|(?<=_)(?<![A-Za-z\d]_)\S)")
_VALUE = r"""(?:"[^"]{0,2000}+"|'[^']{0,2000}+'|[^\s"'<>=`]{1,2000}?(?=/?>|\s))"""
_ATTRIBUTES = rf"(?:\s++[\w:@.-]++(?:\s*+=\s*+{_VALUE})?){{0,50}}+\s*+"
_TARGET = r"""\((?:[^\s()]|\([^\s()]*+\)){0,2000}+(?:\ "[^"]{0,200}+")?\)"""
_ALNUM = rf"[[\p{{L}}\d]--[{UNSPACED}]]"
_MARKS = rf"""
    # In TMX and XLIFF these hold the markup of another document, and not text.
    (?P<code><(?P<name>bpt|ept|it|ut|ph(?=\s|>&lt;|>[{{\\%]))(?P<attributes>{_ATTRIBUTES})>
        (?:[^<]|</?sub\b[^<>]*+>)*+</(?P=name)>)
  | <(?P<closes>/)?(?P<name>[A-Za-z][\w:.-]*+|\d{{1,3}})(?P<attributes>{_ATTRIBUTES})(?P<empty>/)?>
  | (?P<comment><!--.{{0,2000}}?-->|<\?[^<>]{{1,2000}}\?>)
  | \\[*_\[\]~] | {WITH_SPACES} | {PRINTF} | ://[^\s<>()*]*+
  | (?<!\w)__(?:init|main|name|file|all|doc|dict|class|str|repr|len|call|new|del|eq|hash|iter|next
        |enter|exit|future|version|path|slots|(?:get|set)(?:attr|item)?|pycache|[A-Z_]+?|[a-z]+_[a-z_]+?)__(?!\w)
  | (?P<link>!?\[(?=(?:[^\[\]]|\[[^\[\]]*+\]){{1,1000}}+\]{_TARGET}))
  | (?P<target>\]{_TARGET})
  | (?P<emphasis>\*++|_++|~~)
"""
_PAIRED_CODES = {"bpt": "ept", "bx": "ex", "sc": "ec"}
_PAIRING = re.compile(r"""\b(?:i|rid|startRef|id)\s*=\s*["']?([^"'\s/]*)""")
_CODE = {"code", "codeph", "kbd", "samp", "tt", "var", "pre", "script", "style"}
_NOT_TRANSLATED = re.compile(r"""translate\s*=\s*["']?no\b|\bnotranslate\b""")
# HTML's tags that need no closing tag. Any other lone <word> is a placeholder.
_LONE = {"br", "hr", "wbr", "p", "li", "b", "i", "u", "em", "strong"}
_BLOCK = re.compile(r"</?(?:br|hr|p|div|li|dt|dd|td|th|h[1-6]|title|option)[\s/>]", re.IGNORECASE)


@dataclass(slots=True)
class Element:
    """`span` is that of the content in the text. A lone tag has no `closing`, and an empty span."""

    opening: str
    closing: str
    span: Span
    children: list["Element"] = field(default_factory=list)
    parts_words: bool = False  # the plain text has a space before it that the text has not

    @property
    def is_tag(self) -> bool:
        return self.opening.startswith("<")


class Markup(NamedTuple):
    text: str
    plain: str
    origins: list[int]  # the place in `text` of each character of `plain`
    elements: list[Element]
    tags: list[Span]  # all that was taken out

    def breaks(self) -> list[int]:
        """The places in `text` of the tags that start or end a line, such as <br> and </p>."""
        return [start for start, _ in self.tags if _BLOCK.match(self.text, start)]


@dataclass(slots=True)
class _Mark:
    start: int
    stop: int
    key: str  # which its partner shares
    opens: bool = False
    closes: bool = False
    stands_alone: bool = False  # Without a partner it is a lone tag, and not text.
    is_code: bool = False
    partner: "_Mark | None" = None


def parse(text: str, mask_code: bool = False) -> Markup:
    """With `mask_code`, the content of such as <code> is hidden in `plain` as one thing to copy."""
    marks = _marks(text) if MAY_HAVE_MARKUP.search(text) else []
    _pair(marks)
    reader = _Reader(text)
    for mark in marks:
        if (mark.partner or mark.stands_alone) and mark.start >= reader.done:
            reader.take(mark, mask_code)
            if len(reader.open) > DEEPEST:
                return Markup(text, text, list(range(len(text))), [], [])
    reader.keep(len(text))
    return Markup(
        text, "".join(reader.pieces), reader.origins, reader.open[0].children, reader.tags
    )


@functools.cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, FLAGS | regex.DOTALL)


def _marks(text: str) -> list[_Mark]:
    marks = []
    for match in _compiled(_MARKS).finditer(text):
        if match["name"]:
            marks.append(_tag(match))
        elif match["comment"]:
            marks.append(_Mark(match.start(), match.end(), "", stands_alone=True))
        elif match["link"] or match["target"]:
            marks.append(
                _Mark(match.start(), match.end(), "[", bool(match["link"]), bool(match["target"]))
            )
        elif match["emphasis"] and len(match[0]) <= 3:
            marks += _emphasis(text, *match.span())
    return marks


def _tag(match: regex.Match[str]) -> _Mark:
    name, attributes = match["name"].lower(), match["attributes"]
    if match["code"] or match["empty"]:
        pairing = _PAIRING.search(attributes)
        key = f"<{_PAIRED_CODES.get(name, name)} {pairing and pairing[1]}"
        return _Mark(
            match.start(),
            match.end(),
            key,
            name in _PAIRED_CODES,
            name in _PAIRED_CODES.values(),
            True,
        )
    closes = bool(match["closes"])
    stands_alone = closes or "=" in attributes or (name in _LONE and not attributes.strip())
    is_code = name in _CODE or bool(_NOT_TRANSLATED.search(attributes))
    return _Mark(match.start(), match.end(), f"<{name}", not closes, closes, stands_alone, is_code)


def _emphasis(text: str, start: int, stop: int) -> list[_Mark]:
    """By CommonMark's flanking rule, but a single * in a word, as in 2*3, is no emphasis either."""
    before, after = text[start - 1 : start] or " ", text[stop : stop + 1] or " "
    run, is_alnum = text[start:stop], _compiled(_ALNUM).match
    in_words = run in ("**", "***", "~~")
    opens = not after.isspace() and (in_words or not is_alnum(before))
    closes = not before.isspace() and (in_words or not is_alnum(after))
    if run == "*":  # not that of *.txt or src/*
        opens, closes = opens and after not in "./" and before != "/", closes and before != "/"
    if len(run) < 3:
        return [_Mark(start, stop, run, opens, closes)]
    middle = start + (1 if opens and not is_alnum(before) else 2)
    return [_Mark(a, b, text[a:b], opens, closes) for a, b in ((start, middle), (middle, stop))]


def _pair(marks: list[_Mark]) -> None:
    """Tags first, so that emphasis that crosses one cannot undo it."""
    for of_tags in (True, False):
        stack: list[_Mark] = []
        for mark in marks:
            if mark.key.startswith("<") != of_tags:
                if mark.partner and mark.partner.start > mark.start:
                    stack.append(mark)
                elif mark.partner:
                    while stack.pop() is not mark.partner:
                        pass
                continue
            if mark.closes and (depth := _opener(stack, mark)):
                mark.partner, stack[-depth].partner = stack[-depth], mark
                del stack[-depth:]
            elif mark.opens:
                stack.append(mark)


def _opener(stack: list[_Mark], mark: _Mark) -> int:
    """How far down the stack a closing mark's partner is, or 0."""
    for depth, other in enumerate(reversed(stack[-2 * DEEPEST :]), 1):
        if other.partner:
            break
        if other.key == mark.key and (other.stop < mark.start or mark.key.startswith("<")):
            return depth
    return 0


class _Reader:
    """Builds the plain text and the tree of elements from the marks, in order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.done = 0
        self.pieces: list[str] = []
        self.origins: list[int] = []
        self.tags: list[Span] = []
        self.open = [Element("", "", (0, len(text)))]
        self._parting: Element | None = None  # began since the last text, and ends a word
        self._closed = False  # an element ended since the last text

    def keep(self, stop: int, masked: bool = False) -> None:
        piece = self.text[self.done : stop]
        if not piece:
            return
        if self._parting and self.pieces and _needs_space(self.pieces[-1][-1], piece[0]):
            self._parting.parts_words = True
            self.pieces.append(" ")
            self.origins.append(self._parting.span[0] - 1)
        self.pieces.append(MASK * len(piece) if masked else piece)
        self.origins += range(self.done, stop)
        self.done, self._parting, self._closed = stop, None, False

    def take(self, mark: _Mark, mask_code: bool) -> None:
        self.keep(mark.start)
        self.done, tag = mark.stop, self.text[mark.start : mark.stop]
        self.tags.append((mark.start, mark.stop))
        if mark.partner and mark.partner.start < mark.start:
            element = self.open.pop()
            element.closing, element.span = tag, (element.span[0], mark.start)
            self._closed = True
            return
        element = Element(tag, "", (mark.stop, mark.stop))
        self.open[-1].children.append(element)
        if (self._closed or not mark.partner) and not tag.startswith("<wbr"):
            self._parting = self._parting or element
        if mark.partner:
            self.open.append(element)
            if mask_code and mark.is_code:
                self.keep(mark.partner.start, masked=True)


def _needs_space(before: str, after: str) -> bool:
    is_ended = before.isalnum() or before in ".,:;!?)"
    return is_ended and after.isalnum() and not (is_unspaced(before) or is_unspaced(after))
