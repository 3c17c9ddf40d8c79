"""Three small syntaxes that any kind of message may hold."""

import re

from mtcore.syntaxes.syntax import Arguments, Flat, Part, Syntax, beside, pair, reader
from mtcore.text.tokens import is_unspaced

# Apple's reference to a plural of a .stringsdict file, and its ^[a file](inflect: true).
APPLE = Syntax(
    reader(r"%(?:\d{1,3}\$)?\#@\w{1,100}@ | \^\[(?P<text>[^\[\]]{1,500})\]\(\w+:[^()]{1,200}\)"),
    r"%(?:\d{1,3}\$)?#@\w|\^\[[^\[\]]{1,500}\]\(\w+:",
)

# In Qt, wxWidgets and Windows, && shows one ampersand.
AMPERSANDS = Syntax(reader(r"(?P<break>(?<!&)&&(?!&)|&amp;&amp;)"), r"&(?:&|amp;&amp;)")

_WEBLATE = r"\[X\d{1,6}X\]"
_read_marks = reader(_WEBLATE)


def _read_weblate(text: str) -> list[Part]:
    """Weblate hides tags and placeholders alike. Two that hug some words are taken for a pair."""
    if len(marks := re.findall(_WEBLATE, text)) == 2:
        before, held, after = re.split(_WEBLATE, text)
        is_apart = not (before[-1:].isalnum() or after[:1].isalnum())
        if is_apart and held[:1].isalnum() and held == held.strip():
            return [part for part in [before, *pair(marks[0], [held], marks[1]), after] if part]
    return _read_marks(text)


def _write_weblate(parts: Flat, source: str) -> Flat:
    """A mark that touched a word on one side does so again, and on that side alone."""
    written: Flat = []
    hugs = False
    for before, part, after in beside(parts):
        if isinstance(part, str):
            written.append(part.lstrip(" ") if hugs else part)
            hugs = False
            continue
        left, _, right = source.partition(part.written)
        hugs = right[:1].isalnum() and not left[-1:].strip()
        closes = left[-1:].isalnum() and not right[:1].isalnum()
        if closes and written and isinstance(written[-1], str):
            written[-1] = written[-1].rstrip(" ")
        if hugs and before.isalnum() and not is_unspaced(before):
            written.append(" ")
        written.append(part)
        if closes and after.isalnum() and not is_unspaced(after):
            written.append(" ")
    return written


def _in_order(text: str) -> Arguments:
    return set(enumerate(re.findall(_WEBLATE, text), 1))


WEBLATE = Syntax(_read_weblate, _WEBLATE, write=_write_weblate, arguments=_in_order)
