"""A subtitle's text. Its lines are one unit, or one for each speaker, and keep their number."""

import bisect
import functools
import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from mtcore.formats.inline import Code, Part
from mtcore.formats.pages.runs import Page, Piece, Spelling, sentences, text_pieces

_TAGS = r"(?:[ \t]|<[^<>\n]*>|\{[^{}\n]*\})*+"
# A dash, or the arrows of captions, with the tags before it. WebVTT also has a tag for a voice.
_TURN = re.compile(
    rf"^{_TAGS}(?:[-‐–—](?!-)|>>+|(?:&gt;){{2,}})|<v[ .][^<>\n]*>(?:[ \t]*[-‐–—](?!-))?"
    rf"|(?<=[.!?…]){_TAGS}(?<![.!?…])-(?= )|\n[ \t\r]*$",
    re.MULTILINE,
)


class CueSyntax(NamedTuple):
    """In `markup`, the group `tag` names a pair, `closes` marks its end, and `time` is a timing."""

    markup: re.Pattern[str]
    unescape: Callable[[str], str]
    escape: Callable[[str], str]


def add_cue(page: Page, start: int, stop: int, syntax: CueSyntax) -> None:
    turns = (edge for turn in _TURN.finditer(page.text, start, stop) for edge in turn.span())
    edges = [start, *turns, stop]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        for pieces in sentences(list(_pieces(page.text, first, last, syntax))):
            spoken = page.text[pieces[0].start : pieces[-1].stop]
            newline = "\r\n" if "\r\n" in spoken else "\n"
            page.add(pieces, _spelling(spoken.count("\n") + 1, newline, syntax.escape))


def _pieces(text: str, start: int, stop: int, syntax: CueSyntax) -> Iterator[Piece]:
    for match in syntax.markup.finditer(text, start, stop):
        yield from text_pieces(text[start : match.start()], start, syntax.unescape)
        groups, code = match.groupdict(), Code("single")
        if tag := groups["tag"] or groups.get("style"):
            is_end = groups["closes"] or groups.get("ends")
            code = Code("close" if is_end else "open", tag.lower())
        elif groups.get("time"):
            code = Code("open", match[0])  # Codes that open and never close keep their order.
        yield Piece(code, *match.span())
        start = match.end()
    yield from text_pieces(text[start:stop], start, syntax.unescape)


@functools.lru_cache(64)
def _spelling(lines: int, newline: str, escape: Callable[[str], str]) -> Spelling:
    return Spelling(functools.partial(_write, lines, newline, escape))


def _write(lines: int, newline: str, escape: Callable[[str], str], parts: list[Part]) -> str:
    """Lines of about one length. None starts with a dash, which would be another speaker's."""
    words = [""]
    for part in parts:
        own = re.split(" (?![-–—])", escape(part)) if isinstance(part, str) else [part.markup]
        words[-1:] = [words[-1] + own[0], *own[1:]]
    ends = list(accumulate(len(word) + 1 for word in words))
    breaks = set()
    for line in range(1, lines):
        middle = ends[-1] * line / lines
        after = min(bisect.bisect(ends, middle), len(words) - 2)
        breaks.add(after - (after > 0 and middle - ends[after - 1] <= ends[after] - middle))
    spaced = (word + (newline if at in breaks else " ") for at, word in enumerate(words[:-1]))
    return "".join(spaced) + words[-1]
