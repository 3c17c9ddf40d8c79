"""The one table from file names to formats.

A format is a module with `read(file: File, languages: Languages) -> Document`. All but pages take
a third argument, the file of existing translations or None. One that holds both languages has
`entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]` too, which streams for training.
"""

import importlib
import re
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
    Format("Qt TS", ".ts", "bilingual", "catalogues.qt"),
    Format("Xcode catalogues", ".xcstrings", "bilingual", "catalogues.xcstrings"),
    Format("JSON messages", ".json .arb", "keyed", "keyed.json_messages"),
    Format("YAML messages", ".yml .yaml", "keyed", "keyed.yaml_messages"),
    Format("Android strings", ".xml", "keyed", "keyed.android"),
    Format("Apple strings", ".strings", "keyed", "keyed.strings"),
    Format("Apple plurals", ".stringsdict", "keyed", "keyed.stringsdict"),
    Format("Java properties", ".properties", "keyed", "keyed.properties"),
    Format("RESX", ".resx .resw", "keyed", "keyed.resx"),
    Format("Fluent", ".ftl", "keyed", "keyed.fluent"),
    # Pages
    Format("HTML", ".html .htm .xhtml", "page", "pages.html"),
    Format("Markdown", ".md .markdown .mdx", "page", "pages.markdown"),
    Format("DOCX", ".docx .docm .dotx", "page", "pages.docx"),
    Format("ODT", ".odt .ott", "page", "pages.odt"),
    Format("SRT", ".srt", "page", "pages.srt"),
    Format("WebVTT", ".vtt", "page", "pages.webvtt"),
    Format("plain text", ".txt .text", "page", "pages.plain"),
)


def _listed(formats: Iterable[Format]) -> str:
    return ", ".join(f"{each.name} ({each.suffixes.split()[0]})" for each in formats)


# The settings of well-known tools, in the formats that message files use too.
_SETTINGS = re.compile(
    r"(?:^|/)(?:_?config|mkdocs|hugo|_?toc|pubspec|crowdin|l10n|(?:docker-)?compose|environment"
    r"|pnpm-lock|gradle|gradle-wrapper|local|application|log4j2?)\.(?:ya?ml|properties)$"
    r"|(?:^|/)(?:(?:package(?:-lock)?|[jt]sconfig)\.json|_category_\.\w+"
    r"|(?:robots|requirements|CMakeLists)\.txt)$"
)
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
    """Whether a file of this name, found in a folder, is one to translate."""
    found = format_of(name)
    return found is not None and found.kind != "memory" and not _SETTINGS.search(name)
