"""Translation memories in TMX 1.1 to 1.4, read as a stream."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from mtcore.corpus.lines import MAX_LINE_BYTES, READ_BYTES, open_input
from storage.errors import InputError

# These hold the markup of the document that was translated, not its text.
_CODES = {"bpt", "ept", "it", "ph", "ut"}
_SPACE = re.compile(r"[ \t\r\n]+")
_BATCH_PAIRS = 20_000


def read_tmx(
    url: str, languages: tuple[str | None, str | None]
) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """Batches of sources and targets, a pair for each unit. A missing side is empty.

    The source language defaults to the header's, and the target to the first unit's other one.
    """
    reader = _Reader(url, languages)
    with open_input(url) as file:
        data = b" "
        while data:
            reader.feed(data := file.read(READ_BYTES))
            if reader.sides[0] and (len(reader.sides[0]) >= _BATCH_PAIRS or not data):
                yield reader.sides
                reader.sides = [], []
    if not reader.pairs:
        raise InputError(
            f"{url} has no unit with both {' and '.join(filter(None, reader.languages)) or 'sides'}"
            f". Its languages are: {', '.join(sorted(reader.seen)) or 'none'}. "
            "Name two with --source-lang and --target-lang."
        )


def _tag(language: str) -> str:
    return language.lower().replace("_", "-")


class _Reader:
    def __init__(self, url: str, languages: tuple[str | None, str | None]) -> None:
        self.languages = [each and _tag(each) for each in languages]
        self.sides: tuple[list[bytes], list[bytes]] = [], []
        self.seen: set[str] = set()
        self.pairs = 0
        self._url = url
        self._unit: dict[str, str] = {}
        self._language = self._header_language = ""
        self._segment: list[str] | None = None
        self._codes = self._fed = self._last_unit = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.EntityDeclHandler = self._entity

    def feed(self, data: bytes) -> None:
        try:
            self._parser.Parse(data, not data)
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(f"{self._url} is not well-formed XML: {error}.") from None
        self._fed += len(data)
        if self._fed - self._last_unit > MAX_LINE_BYTES:
            raise self._error(f"has a unit longer than the limit of {MAX_LINE_BYTES >> 20} MiB")

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._url}, line {self._parser.CurrentLineNumber:,} {problem}.")

    def _entity(self, *_: object) -> None:
        raise self._error("declares an entity, which TMX does not allow. Remove it")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "header":
            self._header_language = _tag(attributes.get("srclang", ""))
        elif name == "tuv":
            self._language = _tag(attributes.get("xml:lang") or attributes.get("lang", ""))
        elif name == "seg":
            self._segment = []
        self._codes += name in _CODES

    def _text(self, text: str) -> None:
        if self._segment is not None and not self._codes:
            self._segment.append(text)

    def _end(self, name: str) -> None:
        self._codes -= name in _CODES
        if name == "seg" and self._segment is not None:
            self._unit.setdefault(
                self._language, _SPACE.sub(" ", "".join(self._segment)).strip(" ")
            )
            self._segment = None
        elif name == "tu":
            self._end_unit()

    def _end_unit(self) -> None:
        self.seen.update(self._unit)
        if None in self.languages and len(self._unit) > 1:
            self._choose_languages()
        texts = [self._unit.get(self._match(language), "") for language in self.languages]
        for side, text in zip(self.sides, texts, strict=True):
            side.append(text.encode())
        self.pairs += all(texts)
        self._unit, self._last_unit = {}, self._fed

    def _match(self, language: str | None) -> str:
        """The unit's tag for a language, where `en` stands for `en-gb` too."""
        if language in self._unit or language is None:
            return language or "-"
        return next((tag for tag in self._unit if tag.startswith(f"{language}-")), "-")

    def _choose_languages(self) -> None:
        taken = set(map(self._match, self.languages))
        free = [tag for tag in self._unit if tag not in taken]
        free.sort(key=lambda tag: tag != self._match(self._header_language))
        if len(free) != self.languages.count(None):
            raise self._error(
                f"has the languages {', '.join(self._unit)}. "
                "Name two with --source-lang and --target-lang"
            )
        self.languages = [language or free.pop(0) for language in self.languages]
