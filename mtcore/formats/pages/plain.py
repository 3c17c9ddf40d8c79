"""Plain text. Each line is a unit, and keeps its indentation and its line end."""

import re

from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.languages import Languages
from mtcore.formats.pages.runs import changes
from mtcore.text.message import Message

_LINE = re.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")


def read(file: File, languages: Languages) -> Document:
    text = file.text()
    lines = [Edit(*line.span(), line[0]) for line in _LINE.finditer(text)]

    def render(answers: Answers) -> bytes:
        return edited(text, changes(lines, answers, _one_line)).encode()

    return Document(file.name, [Unit(Message(line.text)) for line in lines], render)


def _one_line(translation: str) -> str:
    return re.sub(r"[ \t]*\n\s*", " ", translation.strip())
