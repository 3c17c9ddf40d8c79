"""The one table from file names to formats.

A format is a module with `read(file: File, languages: Languages) -> Document`. One that is KEYED
takes the file of existing translations as a third argument. One that holds both languages may
have `entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]`, which streams for training.
"""

import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import Literal, NamedTuple

Kind = Literal["memory", "bilingual", "keyed", "page"]


class Format(NamedTuple):
    """A "memory" can only be trained on. A "bilingual" file holds its translations, while those
    of a "keyed" file or a "page" are in another file.
    """

    name: str
    suffixes: str
    kind: Kind
    path: str

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"mtcore.formats.{self.path}")


FORMATS = (
    Format("TMX", ".tmx", "memory", "catalogues.tmx"),
    Format("MO", ".mo .gmo", "memory", "catalogues.mo"),
    Format("PO", ".po .pot", "bilingual", "catalogues.po"),
    Format("XLIFF", ".xlf .xliff .sdlxliff .mqxliff", "bilingual", "catalogues.xliff"),
    Format("JSON messages", ".json .arb", "keyed", "catalogues.json_messages"),
    # Pages
    Format("HTML", ".html .htm .xhtml", "page", "pages.html"),
    Format("Markdown", ".md .markdown", "page", "pages.markdown"),
    Format("SRT", ".srt", "page", "pages.srt"),
    Format("plain text", ".txt .text", "page", "pages.plain"),
)


def _listed(formats: Iterable[Format]) -> str:
    return ", ".join(f"{each.name} ({each.suffixes.split()[0]})" for each in formats)


_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes.split()}
SUFFIXES = [suffix for suffix, each in _BY_SUFFIX.items() if each.kind != "memory"]
DOCUMENTS = _listed(each for each in FORMATS if each.kind != "memory")
WITH_PAIRS = _listed(each for each in FORMATS if each.kind in ("memory", "bilingual"))
THAT_WORK = f"The formats that work are {DOCUMENTS}."


def format_of(name: str) -> Format | None:
    # The help is made from this table, and must not wait for the file systems to load.
    from mtcore.inputs.inputs import suffix_of

    return _BY_SUFFIX.get(f".{suffix_of(name)}")


def is_document(name: str) -> bool:
    """Whether a file of this name can be translated."""
    found = format_of(name)
    return found is not None and found.kind != "memory"
