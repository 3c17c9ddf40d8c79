"""Runs of text and inline markup, for formats in which a translation takes its source's place.

Only a run whose translation differs is written again, so all else keeps its bytes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from mtcore.formats.document import Answers, Unit
from mtcore.formats.edits import Edit
from mtcore.formats.inline import Code, Part, Tagged, partners
from mtcore.text.message import Message

_BLANKS = " \t\r\n\f"
_SPACE = re.compile(f"[{_BLANKS}]+")
_WORDS = re.compile(f"[{_BLANKS}]+|[^{_BLANKS}](?:.*[^{_BLANKS}])?", re.DOTALL)


class Piece(NamedTuple):
    """A part of a run, and its place in the document. A code with no markup has what is there."""

    part: Part
    start: int
    stop: int


class Run(NamedTuple):
    """`write` spells parts in the format. `fits` says whether that may stand in the run's place."""

    pieces: Sequence[Piece]
    write: Callable[[list[Part]], str]
    fits: Callable[[Edit], bool] = bool


def text_pieces(
    text: str, start: int, unescape: Callable[[str], str] = str, kept: re.Pattern[str] | None = None
) -> Iterator[Piece]:
    """A text that stands at `start`, with the white space at its ends in pieces of its own.

    What matches `kept` is a single code or, if it matches the group "word", a word.
    """
    done = 0
    for code in [*(kept.finditer(text) if kept else ()), None]:
        for match in _WORDS.finditer(text, done, code.start() if code else len(text)):
            yield Piece(unescape(match[0]), start + match.start(), start + match.end())
        if code:
            done = code.end()
            yield Piece(
                Code("word" if code["word"] else "single"), start + code.start(), start + done
            )


def sentences(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """The stretches with words to translate, without the markup and the space around them.

    Elements with no word between them, such as the links of a menu, are translated one by one.
    A code with markup of its own is never left outside, as it changes with its text.
    """
    closed = partners([piece.part for piece in pieces])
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


class Runs:
    """The units of a document's runs."""

    def __init__(self, document: str, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._sources = [Tagged(list(_parts(document, run.pieces))) for run in runs]
        self.units = list(map(_unit, runs, self._sources))

    def edits(self, answers: Answers, first: int = 0) -> list[Edit]:
        """`first` is the place of the first run's unit among the document's."""
        return [
            _edit(run, source, answers[at].text)
            for at, (run, source) in enumerate(zip(self._runs, self._sources, strict=True), first)
            if at in answers and answers[at].text != source.text
        ]


def changes(texts: Sequence[Edit], answers: Answers, spell: Callable[[str], str]) -> list[Edit]:
    """For texts with no markup, whose units are the document's first."""
    return [
        text._replace(text=spell(answers[at].text))
        for at, text in enumerate(texts)
        if at in answers and answers[at].text != text.text
    ]


def _parts(document: str, pieces: Sequence[Piece]) -> Iterator[Part]:
    for is_code, group in groupby(pieces, lambda piece: isinstance(piece.part, Code)):
        if not is_code:
            yield _SPACE.sub(" ", "".join(str(piece.part) for piece in group))
            continue
        for code, start, stop in group:
            assert isinstance(code, Code)
            yield code._replace(markup=code.markup or document[start:stop])


def _unit(run: Run, source: Tagged) -> Unit:
    def accepts(translation: str) -> bool:
        if translation == source.text:
            return True
        return source.is_kept_by(translation) and run.fits(_edit(run, source, translation))

    return Unit(Message(source.text), source.spans(source.text), accepts)


def _edit(run: Run, source: Tagged, translation: str) -> Edit:
    parts = source.parts(_SPACE.sub(" ", translation).strip(" "))
    return Edit(run.pieces[0].start, run.pieces[-1].stop, run.write(parts))
