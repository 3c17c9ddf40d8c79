"""Plain text. Each line is a unit, and keeps its indentation and its line end."""

import re

from mtcore.formats.document import Document, File
from mtcore.formats.languages import Languages
from mtcore.formats.pages.runs import Page, Spelling, check_size

_LINE = re.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")
_ONE_LINE = Spelling.plain(lambda text: re.sub(r"[ \t]*\n\s*", " ", text.strip()))


def read(file: File, languages: Languages) -> Document:
    page = Page(file.text())
    check_size(file.name, page.text.count("\n"), "lines")
    for line in _LINE.finditer(page.text):
        page.add_text(line.span(), line[0], _ONE_LINE)
    return Document(file.name, page.units(), page.render)
