"""SubRip subtitles."""

import re
from collections.abc import Iterator

from mtcore.formats.document import Document, File
from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages
from mtcore.formats.pages.cues import CueSyntax, add_cue
from mtcore.formats.pages.runs import Page, check_size

_TIME = r"\d+:\d\d?:\d\d?(?:[,.:]\d+)?"
_CUE = re.compile(rf"^\ufeff?(?:[ \t]*\d+[ \t]*\r?\n)?[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*", re.M)
_STRAY_CUE = re.compile(rf"\n[ \t\r]*\n\d+[ \t\r]*\n(?=[ \t]*\S)|^(?=[ \t]*{_TIME} *-+>)", re.M)
_MARKUP = re.compile(
    r"<(?P<closes>/)?(?P<tag>b|i|u|s|font)\b[^<>]*>|\{\\(?P<style>[bius])(?:1|(?P<ends>0))\}"
    r"|\{\\[^{}]*\}|\{/?[biu]\}",
    re.IGNORECASE,
)
# The format has no escapes, so only a timing's arrow is changed.
_SYNTAX = CueSyntax(_MARKUP, str, lambda text: text.replace("-->", "→"))


def read(file: File, languages: Languages) -> Document:
    page = Page(file.text())
    check_size(file.name, page.text.count("\n"), "lines")
    for start, stop in _cue_texts(page.text, file.name):
        add_cue(page, start, stop, _SYNTAX)
    return Document(file.name, page.units(), page.render)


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
