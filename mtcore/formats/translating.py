"""Translate one document, from its bytes or from its file."""

from typing import NamedTuple

from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages
from mtcore.formats.table import THAT_WORK, format_of
from mtcore.formats.units import Job, Translate
from mtcore.inputs.lines import READ_BYTES
from mtcore.inputs.opening import open_input
from storage.errors import InputError

MAX_DOCUMENT_BYTES = 64 << 20


class Translated(NamedTuple):
    """`kept` counts the units that were finished already, or not to be translated."""

    data: bytes
    translated: int
    kept: int

    def __str__(self) -> str:
        return f"{self.translated:,} translated" + f", {self.kept:,} kept" * bool(self.kept)


def translate_document(
    data: bytes,
    name: str,
    translate: Translate,
    languages: Languages = (None, None),
    encoding: str = "utf-8",
) -> Translated:
    """`name` gives the format. `languages` are the system's, as far as they are known.

    `encoding` is that of a file that does not name its own.
    """
    job = Job(name, translate, languages, encoding)
    try:
        data = format_of(name).translate(data, job)
    except Broken as error:
        raise InputError(f"{error} {THAT_WORK}") from None
    return Translated(data, job.translated, job.finished)


def read_document(url: str) -> bytes:
    format_of(url)
    data = bytearray()
    with open_input(url) as file:
        while piece := file.read(READ_BYTES):
            data += piece
            if len(data) > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"{url} is larger than a document's limit of {MAX_DOCUMENT_BYTES >> 20} MiB. "
                    "Split it, or use `decode` for lines of text."
                )
    return bytes(data)
