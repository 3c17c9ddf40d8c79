"""SubRip subtitles. A cue's lines are one unit, or one for each speaker, and keep their number."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from mtcore.formats.document import Document, File
from mtcore.formats.edits import edited
from mtcore.formats.entries import Broken
from mtcore.formats.inline import Code, Part
from mtcore.formats.languages import Languages
from mtcore.formats.pages.runs import Piece, Run, Runs, sentences, text_pieces

_TIME = r"\d+:\d\d?:\d\d?(?:[,.:]\d+)?"
_CUE = re.compile(rf"^\ufeff?(?:[ \t]*\d+[ \t]*\r?\n)?[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*", re.M)
_STRAY_CUE = re.compile(rf"\n[ \t\r]*\n\d+[ \t\r]*\n(?=[ \t]*\S)|^(?=[ \t]*{_TIME} *-+>)", re.M)
_SPEECH = re.compile(r"\S(?:.|\n(?![ \t]*(?:\r?\n|(?:<[^<>]*>)*[-–—])))*")
_MARKUP = re.compile(r"</?(b|i|u|font)\b[^<>]*>|\{\\[^{}]*\}|(?<![^\n>])[-–—](?!-)", re.I)


def read(file: File, languages: Languages) -> Document:
    text = file.text()
    newline = "\r\n" if "\r\n" in text else "\n"
    runs = []
    for start, stop in _cue_texts(text, file.name):
        for speech in _SPEECH.finditer(text, start, stop):
            for pieces in sentences(list(_pieces(text, *speech.span()))):
                lines = text.count("\n", pieces[0].start, pieces[-1].stop) + 1
                runs.append(Run(pieces, partial(_write, lines, newline)))
    cues = Runs(text, runs)
    return Document(file.name, cues.units, lambda own: edited(text, cues.edits(own)).encode())


def _cue_texts(text: str, name: str) -> Iterator[tuple[int, int]]:
    def broken(at: int) -> Broken:
        problem = "is not a cue's timing, such as 00:00:01,000 --> 00:00:02,500"
        return Broken.at(name, text.count("\n", 0, at) + 1, problem)

    cues = list(_CUE.finditer(text))
    starts = [*(cue.start() for cue in cues), len(text)]
    if text[: starts[0]].strip("\ufeff \t\r\n"):
        first = re.match(r"[\ufeff\s]*(\d+\s*\n)?", text)
        raise broken(first.end() if first else 0)
    for cue, stop in zip(cues, starts[1:], strict=True):
        if stray := _STRAY_CUE.search(text, cue.end(), stop):
            raise broken(stray.end())
        yield cue.end(), stop


def _pieces(text: str, start: int, stop: int) -> Iterator[Piece]:
    for match in _MARKUP.finditer(text, start, stop):
        yield from text_pieces(text[start : match.start()], start)
        code = Code("single")
        if match[1]:
            code = Code("close" if match[0].startswith("</") else "open", match[1].lower())
        yield Piece(code, *match.span())
        start = match.end()
    yield from text_pieces(text[start:stop], start)


def _write(lines: int, newline: str, parts: list[Part]) -> str:
    """Lines of about one length. The format has no escapes, so only a timing's arrow is changed."""
    words = [""]
    for part in parts:
        own = part.replace("-->", "→").split(" ") if isinstance(part, str) else [part.markup]
        words[-1:] = [words[-1] + own[0], *own[1:]]
    ends = list(accumulate(len(word) + 1 for word in words))
    breaks = {
        min(
            range(len(words) - 1), key=lambda at: abs(ends[at] * lines - ends[-1] * line), default=0
        )
        for line in range(1, lines)
    }
    spaced = (word + (newline if at in breaks else " ") for at, word in enumerate(words[:-1]))
    return "".join(spaced) + words[-1]
