"""The one table from file names to formats.

A format is a module with `translate(data: bytes, job: Job) -> bytes`.
"""

import importlib
from types import ModuleType

from mtcore.inputs.inputs import suffix_of
from storage.errors import InputError

# Each module, with the format's name and the endings of its files' names.
_FORMATS = {
    "po_filling": ("PO", (".po", ".pot")),
    "xliff_filling": ("XLIFF", (".xlf", ".xliff", ".sdlxliff", ".mqxliff")),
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


def module_name(name: str) -> str | None:
    return SUFFIXES.get(f".{suffix_of(name)}")


def format_of(name: str) -> ModuleType:
    if not (module := module_name(name)):
        raise InputError(f"{name} is not named as a document that can be translated. {THAT_WORK}")
    return importlib.import_module(f"mtcore.formats.{module}")
