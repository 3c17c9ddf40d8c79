"""The one table from file names to formats.

A format is a module with `translate(data: bytes, job: Job) -> bytes`.
"""

import importlib
import re
from types import ModuleType

from storage.errors import InputError

# Each module, with the format's name and the endings of its files' names.
_FORMATS = {
    "po": ("PO", (".po", ".pot")),
    "xliff": ("XLIFF", (".xlf", ".xliff", ".sdlxliff", ".mqxliff")),
    "html": ("HTML", (".html", ".htm", ".xhtml")),
    "markdown": ("Markdown", (".md", ".markdown")),
    "srt": ("SRT", (".srt",)),
    "json_messages": ("JSON messages", (".json", ".arb")),
    "plain": ("plain text", (".txt", ".text")),
}
SUFFIXES = {suffix: module for module, (_, own) in _FORMATS.items() for suffix in own}
THAT_WORK = "The formats that work are {}.".format(
    ", ".join(f"{name} ({suffixes[0]})" for name, suffixes in _FORMATS.values())
)

_SUFFIX = re.compile(r"(\.\w+?)(\.(gz|bz2|xz|zst))?$")


def module_name(name: str) -> str | None:
    match = _SUFFIX.search((name.partition("?")[0] if "://" in name else name).lower())
    return SUFFIXES.get(match[1]) if match else None


def format_of(name: str) -> ModuleType:
    if not (module := module_name(name)):
        raise InputError(f"{name} is not named as a document that can be translated. {THAT_WORK}")
    return importlib.import_module(f"mtcore.documents.{module}")
