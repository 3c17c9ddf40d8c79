"""Plain text. Each line is a unit, and keeps its indentation and its line end."""

import re

from mtcore.formats.units import Edit, Job, Unit, edited

_LINE = re.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")


def translate(data: bytes, job: Job) -> bytes:
    text = job.decode(data)
    lines = list(_LINE.finditer(text))
    translations = job.translate([Unit(line[0]) for line in lines])
    edits = [
        Edit(*line.span(), re.sub(r"[ \t]*\n\s*", " ", translation.strip()))
        for line, translation in zip(lines, translations, strict=True)
    ]
    return edited(text, edits).encode()
