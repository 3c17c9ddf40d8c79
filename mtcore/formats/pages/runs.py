"""Runs of text and inline markup, for formats in which a translation takes its source's place.

Only a run whose translation differs is written again, so all else keeps its bytes.
"""

import bisect
import copy
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from mtcore.formats.document import Answers, Span, TooLong, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.inline import Code, Part, Role, Tagged, partners, text_only
from mtcore.inputs.lines import MAX_SENTENCE_BYTES
from mtcore.text.message import Message
from storage.errors import InputError

# A text takes about a kilobyte while it is translated, however short it is.
MOST_TEXTS = 1_000_000

_BLANKS = " \t\r\n\f"
_SPACE = re.compile(f"[{_BLANKS}]+")
_WORDS = re.compile(f"[{_BLANKS}]+|[^{_BLANKS}](?:.*[^{_BLANKS}])?", re.DOTALL)
_ROLES: tuple[Role, ...] = ("word", "open", "close")


class Piece(NamedTuple):
    """A part of a run, and its place in the document. A code with no markup has what is there."""

    part: Part
    start: int
    stop: int


class Spelling(NamedTuple):
    """`write` spells parts in a format.

    `is_alike` says whether a written translation has the same markup as its written source.
    """

    write: Callable[[list[Part]], str]
    is_alike: Callable[[str, str], bool] | None = None
    keeps_spaces: bool = False

    @staticmethod
    def plain(write: Callable[[str], str]) -> "Spelling":
        return Spelling(lambda parts: write(text_only(parts)), keeps_spaces=True)


def check_size(name: str, count: int, things: str, limit: int = MOST_TEXTS) -> None:
    if count > limit:
        raise InputError(f"{name} has more than the limit of {limit:,} {things}. Split the file.")


def text_pieces(
    text: str, start: int, unescape: Callable[[str], str] = str, kept: re.Pattern[str] | None = None
) -> Iterator[Piece]:
    """A text that stands at `start`, with the white space at its ends in pieces of its own.

    What matches `kept` is a single code, unless it matches a group "word", "open" or "close". The
    code has the name of any other group that it matches.
    """
    if len(text) > MAX_SENTENCE_BYTES:
        raise TooLong(text)
    done = 0
    for code in [*(kept.finditer(text) if kept else ()), None]:
        for match in _WORDS.finditer(text, done, code.start() if code else len(text)):
            yield Piece(unescape(match[0]), start + match.start(), start + match.end())
        if code:
            done = code.end()
            role = next((role for role in _ROLES if role == code.lastgroup), None)
            own = Code(role) if role else Code("single", code.lastgroup or "")
            yield Piece(own, start + code.start(), start + done)


def sentences(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """The stretches with words to translate, without the markup and the space around them.

    Elements with no word between them, such as the links of a menu, are translated one by one.
    A code with markup of its own is never left outside, as it changes with its text.
    """
    closed = partners([piece.part for piece in pieces]) if len(pieces) > 1 else {}
    pending = [(0, len(pieces))]
    while pending:
        at, stop = pending.pop()
        outer = []
        while at < stop:
            outer.append((at, closed.get(at, at)))
            at = outer[-1][1] + 1
        if any(_is_wording(pieces[last].part) for _, last in outer):
            held = [span for span in outer if span[0] < span[1] or _is_text(pieces[span[0]].part)]
            yield pieces[held[0][0] : held[-1][1] + 1]
        else:
            pending += [(first + 1, last) for first, last in reversed(outer) if first < last]


def _is_wording(part: Part) -> bool:
    if isinstance(part, str):
        return any(map(str.isalpha, part))
    return part.role == "close" and part.markup is not None


def _is_text(part: Part) -> bool:
    return (
        bool(part.strip(_BLANKS))
        if isinstance(part, str)
        else part.role == "word" or _is_wording(part)
    )


class _Run:
    """A large table has very many of these, so one with no codes holds no more than its text."""

    __slots__ = ("places", "spelling", "start", "stop", "tagged", "text")

    def __init__(self, span: Span, text: str, spelling: Spelling) -> None:
        (self.start, self.stop), self.text, self.spelling = span, text, spelling
        self.tagged: Tagged | None = None
        self.places: Sequence[Span] = ()  # of the codes

    def __call__(self, translation: str) -> bool:
        """Whether the page can take this translation."""
        if translation == self.text:
            return True
        if self.tagged and not self.tagged.is_kept_by(translation):
            return False
        is_alike = self.spelling.is_alike
        return not is_alike or is_alike(self.written(self.text), self.written(translation))

    def written(self, translation: str, inner: Sequence[Edit] = ()) -> str:
        """`inner` are the edits within the run's codes, such as that of an image's description."""
        if not self.spelling.keeps_spaces:
            translation = _SPACE.sub(" ", translation).strip(" ")
        if not (tagged := self.tagged):
            return self.spelling.write([translation])
        if inner:
            tagged = copy.copy(tagged)
            tagged.codes = {
                tag: code._replace(markup=edited(code.markup, within(inner, *place)))
                for (tag, code), place in zip(tagged.codes.items(), self.places, strict=True)
            }
        return self.spelling.write(tagged.parts(translation))


def within(edits: Sequence[Edit], start: int, stop: int) -> list[Edit]:
    """Those of the sorted `edits` that start in a stretch, counted from its start."""
    first, last = (bisect.bisect_left(edits, (edge,)) for edge in (start, stop))
    return [Edit(edit.start - start, edit.stop - start, edit.text) for edit in edits[first:last]]


class Page:
    """Gathers the runs of a text. A run may lie within a code of another."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._runs: list[_Run] = []

    def add_text(self, span: Span, text: str, spelling: Spelling) -> None:
        """A value with no markup."""
        self._runs.append(_Run(span, text, spelling))

    def add(self, pieces: Sequence[Piece], spelling: Spelling) -> None:
        parts = list(self._parts(pieces))
        run = _Run((pieces[0].start, pieces[-1].stop), text_only(parts), spelling)
        if places := [piece[1:] for piece in pieces if isinstance(piece.part, Code)]:
            run.tagged, run.places = Tagged(parts), places
            run.text = run.tagged.text
        self._runs.append(run)

    def units(self) -> list[Unit]:
        """In the order of the text. Call it once all runs are added."""
        self._runs.sort(key=lambda run: run.start)
        units, line, done = [], 1, 0
        for run in self._runs:
            line, done = line + self.text.count("\n", done, run.start), run.start
            kept = run.tagged.spans(run.text) if run.tagged else ()
            codes = run.tagged.codes if run.tagged else None
            units.append(Unit(Message(run.text, line=line), kept, run, codes=codes))
        return units

    def edits(self, answers: Answers) -> list[Edit]:
        """In the order of the text."""
        edits: list[Edit] = []
        for at in sorted(answers, reverse=True):
            run, inner = self._runs[at], []
            if answers[at].text != run.text:
                while edits and edits[-1].start < run.stop:
                    inner.append(edits.pop())
                edits.append(Edit(run.start, run.stop, run.written(answers[at].text, inner)))
        return edits[::-1]

    def render(self, answers: Answers) -> bytes:
        return edited(self.text, self.edits(answers)).encode()

    def _parts(self, pieces: Sequence[Piece]) -> Iterator[Part]:
        for is_code, group in groupby(pieces, lambda piece: isinstance(piece.part, Code)):
            if not is_code:
                yield _SPACE.sub(" ", "".join(str(piece.part) for piece in group))
                continue
            for code, start, stop in group:
                assert isinstance(code, Code)
                yield code._replace(markup=code.markup or self.text[start:stop])
