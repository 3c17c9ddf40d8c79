"""Units: the stretches of a document that are translated, and what a translation must keep."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from mtcore.formats.languages import Languages, direction, fits
from storage.errors import InputError

Translate = Callable[[list[str]], list[str]]
Span = tuple[int, int]

# No format can hold all of these, and no translation needs one that its source lacks.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_PREVIEW = 40


class Unit(NamedTuple):
    """A text, and the test of whether a translation leaves the document valid.

    If it does not, the stretches between the `kept` spans are translated one by one, and each
    passes through `escape`.
    """

    text: str
    kept: Sequence[Span] = ()
    accepts: Callable[[str], bool] = bool
    escape: Callable[[str], str] = str


class Job:
    """One document's translation. `finished` counts the units that needed none."""

    def __init__(self, name: str, system: Translate, languages: Languages, encoding: str) -> None:
        self.name, self.languages, self.encoding = name, languages, encoding
        self.translated = self.finished = 0
        self._system = system

    def decode(self, data: bytes, encoding: str | None = None) -> str:
        encoding = encoding or self.encoding
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            raise InputError(
                f"{self.name}, line {line:,} has bytes that are not {encoding}. Name the text's "
                "encoding with --encoding, such as cp1252 or utf-16."
            ) from None
        # Old Macs ended lines with a carriage return alone.
        return text if "\n" in text else text.replace("\r", "\n")

    def check_languages(self, found: Languages) -> None:
        if not fits(found, self.languages):
            raise InputError(
                f"{self.name} is marked for translation {direction(found)}, but the system "
                f"translates {direction(self.languages)}. Use another system, or mend the "
                "file's language."
            )

    def translate(self, units: Sequence[Unit]) -> list[str]:
        """A translation that each unit accepts. The last resort is the unit's own text."""
        found = self._answers([unit.text for unit in units])
        translations = [found[unit.text] for unit in units]
        refused = [at for at, unit in enumerate(units) if not unit.accepts(translations[at])]
        stretches = {at: _stretches(units[at]) for at in refused}
        wanted = [text.strip() for own in stretches.values() for text in own[::2]]
        found = self._answers([text for text in wanted if any(map(str.isalpha, text))])
        for at, own in stretches.items():
            unit = units[at]
            own[::2] = [
                text.replace(core, unit.escape(found[core].strip())) if core in found else text
                for text, core in ((text, text.strip()) for text in own[::2])
            ]
            translations[at] = "".join(own) if unit.accepts("".join(own)) else unit.text
        self.translated += len(units)
        return translations

    def _answers(self, texts: list[str]) -> dict[str, str]:
        distinct = [text for text in dict.fromkeys(texts) if text.strip()]
        answers = dict(zip(distinct, self._ask(distinct) if distinct else [], strict=True))
        return {text: _fitted(answers.get(text, text), text) for text in texts}

    def _ask(self, texts: list[str]) -> list[str]:
        """The system's own errors count the texts that it was given, which the user never saw."""
        try:
            return self._system(texts)
        except InputError as error:
            if not (row := re.match(r"Line ([\d,]+)", str(error))):
                raise
            text = texts[int(row[1].replace(",", "")) - 1][:_PREVIEW]
            raise InputError(
                f"In {self.name}, the text that starts with {text!r}{str(error)[row.end() :]}"
            ) from None


def _stretches(unit: Unit) -> list[str]:
    """Text and kept spans in turn."""
    cuts = [0, *(edge for span in unit.kept for edge in span), len(unit.text)]
    return [unit.text[start:stop] for start, stop in pairwise(cuts)]


def _fitted(translation: str, source: str) -> str:
    """Printable, never blank, and with a line break at either end just where the source has one."""
    translation = _UNPRINTABLE.sub(lambda match: match[0] * (match[0] in source), translation)
    if not translation.strip():
        return source
    if translation.startswith("\n") != source.startswith("\n"):
        translation = source[: -len(source.lstrip())] + translation.lstrip()
    if translation.endswith("\n") != source.endswith("\n"):
        translation = translation.rstrip() + source[len(source.rstrip()) :]
    return translation


class Edit(NamedTuple):
    start: int
    stop: int
    text: str


def edited(text: str, edits: Sequence[Edit]) -> str:
    """All else stays as it is, character for character. The edits do not overlap."""
    pieces: list[str] = []
    done = 0
    for edit in sorted(edits):
        pieces += text[done : edit.start], edit.text
        done = edit.stop
    return "".join([*pieces, text[done:]])
