"""Open a document of any format, and translate it."""

import re

from mtcore.formats.document import Document, File, TooLong
from mtcore.formats.entries import Broken
from mtcore.formats.filling import Filled, fill
from mtcore.formats.languages import Languages
from mtcore.formats.table import THAT_WORK, Format, format_of
from mtcore.inputs.lines import (
    MAX_LINE_BYTES,
    MAX_SENTENCE_BYTES,
    READ_BYTES,
    first_long_line,
    line_too_long,
)
from mtcore.inputs.opening import open_input
from mtcore.text.message import Translate
from storage.errors import InputError

# Formats whose lines are refused unparsed if they are too long, images within them aside.
_OF_LINES = ("Markdown", "SRT", "WebVTT", "plain text", "Fluent", "Java properties")
_EMBEDDED = re.compile(rb";base64,[\w+/=]+")
MAX_DOCUMENT_BYTES = 64 << 20


def read_file(url: str, encoding: str = "utf-8", like: str = "") -> File:
    """The name of the file, or else `like`, must be that of a document."""
    _document_format(like or url)
    data = bytearray()
    with open_input(url) as file:
        while piece := file.read(READ_BYTES):
            data += piece
            if len(data) > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"{url} is larger than a document's limit of {MAX_DOCUMENT_BYTES >> 20} MiB. "
                    "Split it, or use `decode` for lines of text."
                )
    return File(url, bytes(data), encoding)


def open_document(
    file: File, languages: Languages = (None, None), target: File | None = None
) -> Document:
    """`languages` are those to translate between, as far as they are known.

    `target` is a file of the same format with existing translations, which a page ignores. The
    document's messages then have these, and it writes that file with the answers added.
    """
    own = _document_format(file.name)
    if own.name in _OF_LINES:
        row = first_long_line(_EMBEDDED.sub(b"", file.data), MAX_SENTENCE_BYTES)
        if row is not None:
            raise line_too_long(f"{file.name}, line {row + 1:,}", MAX_SENTENCE_BYTES)
    if (
        own.name == "HTML"
        and first_long_line(file.data.replace(b"<", b"\n"), MAX_LINE_BYTES) is not None
    ):
        raise line_too_long(f"A line of text in {file.name}", MAX_LINE_BYTES)
    target = None if target and target.is_blank else target
    try:
        document = own.module.read(file, languages, *([target] if own.kind != "page" else []))
        for unit in document.units:
            if len(unit.message.text) > MAX_SENTENCE_BYTES and not unit.is_copied:
                raise TooLong(unit.message.text)
    except Broken as error:
        raise InputError(f"{error} {THAT_WORK}") from None
    except TooLong as error:
        place = f"In {file.name}, the text that starts with {error.args[0][:40]!r}"
        raise line_too_long(place, MAX_SENTENCE_BYTES) from None
    return document


def translate_document(
    file: File,
    translate: Translate,
    languages: Languages = (None, None),
    min_confidence: float = 0,
    target: File | None = None,
) -> tuple[bytes, Filled]:
    document = open_document(file, languages, target)
    filled = fill(document, translate, min_confidence)
    return document.write(filled.answers), filled


def _document_format(name: str) -> Format:
    if not (found := format_of(name)) or found.kind == "memory":
        raise InputError(f"{name} is not named as a document that can be translated. {THAT_WORK}")
    return found
