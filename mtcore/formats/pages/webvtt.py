"""WebVTT subtitles. Notes, styles, regions, and each cue's identifier and settings stay."""

import html
import re

from mtcore.formats.document import Answers, Document, File
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages
from mtcore.formats.pages.cues import CueSyntax, add_cue
from mtcore.formats.pages.runs import Page, check_size

_SIGNATURE = re.compile(
    r"[\ufeff\s]*WEBVTT(?![^ \t\r\n])(?:.*\n(?!Language:|\s*$))*+", re.MULTILINE
)
_LANGUAGE = re.compile(r".*\nLanguage: *([\w-]+)")
_TIME = r"(?:\d+:)?\d\d?:\d\d[.,]\d+"
# A cue's text ends at an empty line, or at the next timing.
_CUE = re.compile(r"^(?P<timing>.*-->.*)(?P<text>(?:\n(?!\r?$|.*-->).+)*+)", re.MULTILINE)
_TIMING = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}")
_MISTYPED = re.compile(rf"^[ \t]*{_TIME}[ \t]*[-–—]?>", re.MULTILINE)
_MARKUP = re.compile(r"<(?P<closes>/)?(?P<tag>[a-zA-Z]+)[^<>]*>|(?P<time><\d[^<>]*>)")
_SYNTAX = CueSyntax(_MARKUP, html.unescape, lambda text: html.escape(text, quote=False))


def read(file: File, languages: Languages) -> Document:
    page = Page(text := file.text())
    check_size(file.name, text.count("\n"), "lines")
    if not (header := _SIGNATURE.match(text)):
        raise Broken.at(file.name, 1, "does not start with WEBVTT")
    cues = list(_CUE.finditer(text))
    broken = next((cue for cue in cues if not _TIMING.match(cue["timing"])), _MISTYPED.search(text))
    if broken:
        problem = "is not a cue's timing, such as 00:01.000 --> 00:02.500"
        raise Broken.at(file.name, text.count("\n", 0, broken.start()) + 1, problem)
    for cue in cues:
        add_cue(page, *cue.span("text"), _SYNTAX)
    named, target = _LANGUAGE.match(text, header.end()), languages[1]

    def render(answers: Answers) -> bytes:
        edits = page.edits(answers)
        marks = [Edit(*named.span(1), target)] if named and target and edits else []
        return edited(text, marks + edits).encode()

    return Document(file.name, page.units(), render)
