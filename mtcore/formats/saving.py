"""Translate a file to another, and lose nothing that either holds."""

import os

from mtcore.formats.filling import Filled, fill, is_unfinished
from mtcore.formats.languages import Languages
from mtcore.formats.table import format_of
from mtcore.formats.translating import open_document, read_file
from mtcore.text.message import Translate
from storage.errors import InputError, UsageError
from storage.fs import files


def translate_file(
    url: str,
    to: str,
    translate: Translate,
    languages: Languages,
    encoding: str = "utf-8",
    min_confidence: float = 0,
    overwrite: bool = False,
) -> Filled:
    """If `to` is a file of messages already, it keeps its translations, unless `overwrite`."""
    in_place = files.absolute(url) == files.absolute(to)
    if not in_place and _real(url) == _real(to):
        raise UsageError(
            f"{to} and {url} are one file, by a link, so the translation would replace its source. "
            "Remove the link, or choose another --to."
        )
    source, own = read_file(url, encoding), format_of(url)
    assert own
    # Files of many formats are named .txt or .xml.
    if (named := format_of(to)) and named != own and named.suffixes[:4] not in (".txt", ".xml"):
        raise UsageError(
            f"{to} is named as {named.name}, but the translation of {url} is {own.name}. "
            "Give --to the suffix of --file."
        )
    target, wanted = None, is_unfinished
    if in_place and own.kind == "keyed":
        # A message that gets no translation must keep its entry.
        target, wanted = source, lambda message: True
    elif own.kind != "page" and not (in_place or overwrite) and _has_content(to):
        # What an earlier run wrote is in UTF-8, whatever the source's encoding.
        target, wanted = read_file(to, like=url), lambda message: message.state == "missing"
    try:
        document = open_document(source, languages, target)
    except InputError as error:
        if in_place or not str(error).startswith((f"{to},", f"{to} ")):
            raise
        raise InputError(f"{error} To replace that file, give --overwrite.") from None
    filled = fill(document, translate, min_confidence, wanted)
    data = document.write(filled.answers)
    if not (target and data == target.data):
        files.write_pieces(to, [data])
    return filled


def _real(url: str) -> str:
    return os.path.realpath(files.absolute(url)) if files.is_local(url) else url


def _has_content(url: str) -> bool:
    if files.is_local(url) and not os.path.isfile(files.absolute(url)):
        return False
    return files.exists(url) and files.size(url) > 0
