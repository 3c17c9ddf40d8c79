"""What a system has learned, as TMX 1.4."""

import logging
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version

from lxml import etree
from lxml.builder import E

from mtcore.corpus.rawtext import languages_of
from mtcore.translator.lessons.book import Book, Taught
from mtcore.translator.lessons.folder import has_lessons, lessons_url
from storage.artifacts.artifact import Artifact
from storage.cells.table import CellTable

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Tags for private use stand for languages that training was not told.
_UNTOLD = ("qaa", "qab")


def read_lessons(system: Artifact) -> Mapping[int, Taught]:
    url = lessons_url(system)
    return Book().caught_up(CellTable.open(url)).lessons if has_lessons(url) else {}


def time_of(lesson: Taught) -> datetime:
    return datetime.fromtimestamp(lesson.timestamp // 10**6, UTC)


def tmx(system: Artifact) -> Iterator[bytes]:
    """The oldest first, so that the latest translation wins again if the file is learned."""
    lessons, own = read_lessons(system), languages_of(system)
    header = {
        "creationtool": "mtflows",
        "creationtoolversion": version("mtflows"),
        "segtype": "sentence",
        "o-tmf": "mtflows",
        "adminlang": "en",
        "srclang": own[0] or _UNTOLD[0],
        "datatype": "plaintext",
    }
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
    yield _line(E.header(header)) + b"<body>\n"
    for number, lesson in lessons.items():
        tags = [
            next(filter(None, tags)) for tags in zip(lesson.languages, own, _UNTOLD, strict=True)
        ]
        created = f"{time_of(lesson):%Y%m%dT%H%M%SZ}"
        for pair in lesson.pairs:
            if _NOT_IN_XML.search("".join(pair)):
                logging.getLogger("mtflows").warning(
                    "XML cannot hold a character of %r, so that pair is left out.", pair.source
                )
                continue
            sides = (
                E.tuv({_LANGUAGE: tag}, E.seg(text)) for tag, text in zip(tags, pair, strict=True)
            )
            yield _line(E.tu(E.prop(str(number), type="x-lesson"), *sides, creationdate=created))
    yield b"</body>\n</tmx>\n"


def _line(element: etree._Element) -> bytes:
    return etree.tostring(element, encoding="utf-8") + b"\n"
