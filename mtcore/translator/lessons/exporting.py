"""What a system has learned, as TMX 1.4."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from itertools import compress

from lxml import etree
from lxml.builder import E

from mtcore.corpus.rawtext import languages_of
from mtcore.translator.lessons.book import Book, Taught
from mtcore.translator.lessons.folder import lessons_url
from mtcore.translator.lessons.standing import is_broken, standing
from mtcore.translator.memory.pairs import ApprovedPair
from mtcore.translator.memory.templates import normal
from storage.artifacts.artifact import Artifact

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Tags for private use stand for languages that training was not told.
_UNTOLD = ("qaa", "qab")


def tmx(system: Artifact) -> Iterator[bytes]:
    """The pairs that are served, with the oldest first."""
    pairs, own = _standing(Book(lessons_url(system)).current()), languages_of(system)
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
    for lesson, pair in pairs:
        if _NOT_IN_XML.search("".join(pair[:5])):
            logging.getLogger("mtflows").warning(
                "XML cannot hold a character of %r, so that pair is left out.", pair.source
            )
            continue
        tags = [next(filter(None, x)) for x in zip(lesson.languages, own, _UNTOLD, strict=True)]
        properties = {"x-lesson": str(lesson.number), "x-context": pair.context}
        properties |= {"x-key": pair.key, "x-plural": pair.plural}
        unit = E.tu(creationdate=f"{lesson.time:%Y%m%dT%H%M%SZ}")
        unit.extend(E.prop(value, type=name) for name, value in properties.items() if value)
        for tag, text in zip(tags, pair[:2], strict=True):
            unit.append(E.tuv({_LANGUAGE: tag}, E.seg(text)))
        yield _line(unit)
    yield b"</body>\n</tmx>\n"


def _standing(book: Book) -> list[tuple[Taught, ApprovedPair]]:
    pairs = [(stored.lesson, pair) for stored in book for pair in stored.lesson.pairs]
    by_source = defaultdict(list)
    for at, (lesson, pair) in enumerate(pairs):
        by_source[lesson.languages, normal(pair.source)].append(at)
    kept: list[int] = []
    for places in by_source.values():
        own = [pairs[at][1] for at in places]
        broken = list(map(is_broken, own))
        stands = zip(standing(own, broken), broken, strict=True)
        kept += compress(places, (each and not is_unsound for each, is_unsound in stands))
    return [pairs[at] for at in sorted(kept)]


def _line(element: etree._Element) -> bytes:
    return etree.tostring(element, encoding="utf-8") + b"\n"
