"""Get answers for a document's messages, and decide which of them it takes."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mtcore.formats.document import Document, Unit, has_words
from mtcore.text.message import Answer, Message, Translate
from storage.errors import InputError

DOUBTFUL = "below the least confidence"
UNSAFE = "withheld for a negation or a number"
FAILED = "failed"

# A translation with one of these may say something else, so it is never written without a mark.
UNSAFE_FLAGS = {"negation", "number"}
_PREVIEW = 40


class Row(NamedTuple):
    """`at` is the message's place in its document. `left` says why the answer was not taken."""

    at: int
    message: Message
    answer: Answer
    left: str = ""


class Filled(NamedTuple):
    """`answers` are for `Document.write`: those of `rows`, and copies of texts with no words.

    `left` has the answers that were not taken. `kept` counts the messages that needed none.
    In all counts, the forms of a plural are one message.
    """

    answers: dict[int, Answer]
    rows: list[Row]
    left: list[Row]
    kept: int

    @property
    def origins(self) -> Counter[str]:
        return Counter(weakest(own).origin for own in self._messages)

    @property
    def flags(self) -> Counter[str]:
        return Counter(flag for own in self._messages for flag in weakest(own).flags)

    @property
    def reasons(self) -> Counter[str]:
        return Counter({_identity(*row[:2]): row.left for row in self.left}.values())

    @property
    def _messages(self) -> list[list[Answer]]:
        found: dict[Hashable, list[Answer]] = {}
        for row in self.rows:
            found.setdefault(_identity(*row[:2]), []).append(row.answer)
        return list(found.values())

    def __str__(self) -> str:
        details = {"origin": self.origins, "flags": self.flags, "left for a person": self.reasons}
        counts = f"{len(self._messages):,} translated" + f", {self.kept:,} kept" * bool(self.kept)
        listed = [f"{title}: {described(own)}" for title, own in details.items() if own]
        return "; ".join([counts, *listed])


def _identity(at: int, message: Message) -> Hashable:
    return (message.key, message.context) if message.plural else at


def weakest(answers: Sequence[Answer]) -> Answer:
    """The least confident of a message's forms, with the flags of them all."""
    flags = dict.fromkeys(flag for answer in answers for flag in answer.flags)
    return min(answers, key=lambda answer: answer.confidence)._replace(flags=tuple(flags))


def described(counts: Mapping[str, int]) -> str:
    """Such as "3 fuzzy, 1 obsolete"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def is_unfinished(message: Message) -> bool:
    return message.state in ("missing", "draft")


def fill(
    document: Document,
    translate: Translate,
    min_confidence: float = 0,
    wanted: Callable[[Message], bool] = is_unfinished,
) -> Filled:
    """Translate the `wanted` messages. Locked and reserved ones never are."""
    units = _open_units(document, wanted)
    copies = {
        at: Answer(unit.message.text, "memory", 100)
        for at, unit in units.items()
        if _is_wordless(unit) and not unit.message.translation
        if unit.message.text.strip() or not document.marks_review
    }
    asked = to_translate(document, wanted)
    names = [_identity(*each) for each in enumerate(document.messages)]
    filled = Filled(copies, [], [], len({*names} - {names[at] for at in asked}))
    answers = _answers(asked, _naming(document.name, translate))
    rows = [Row(at, asked[at].message, answer) for at, answer in answers.items()]
    reasons = [_objection(row, min_confidence, document.marks_review) for row in rows]
    spoiled = {asked[row.at].group: own for row, own in zip(rows, reasons, strict=True) if own}
    spoiled.pop(None, None)
    for row, own in zip(rows, reasons, strict=True):
        if reason := own or spoiled.get(asked[row.at].group):
            filled.left.append(row._replace(left=reason))
        else:
            filled.rows.append(row)
            filled.answers[row.at] = row.answer
    for at in units:
        if units[at].group in spoiled:
            filled.answers.pop(at, None)
    return filled


def to_translate(document: Document, wanted: Callable[[Message], bool]) -> dict[int, Unit]:
    """The units that `fill` asks a system for, by their places."""
    return {
        at: unit for at, unit in _open_units(document, wanted).items() if not _is_wordless(unit)
    }


def _open_units(document: Document, wanted: Callable[[Message], bool]) -> dict[int, Unit]:
    return {
        at: unit
        for at, unit in enumerate(document.units)
        if wanted(unit.message) and unit.message.state != "locked" and not unit.is_reserved
    }


def _is_wordless(unit: Unit) -> bool:
    return unit.is_copied or not unit.message.text.strip()


def _objection(row: Row, min_confidence: float, marks_review: bool) -> str:
    message, answer = row.message, row.answer
    # Whatever a message has already is worth more than its source, or than a faulty translation.
    is_poor = answer.origin == "model" and (answer.flags or answer.text == message.text)
    has_own = message.translation.strip() and message.translation not in (message.text, answer.text)
    if not answer.text or (is_poor and has_own):
        return FAILED
    if answer.confidence < min_confidence:
        return DOUBTFUL
    return UNSAFE if UNSAFE_FLAGS.intersection(answer.flags) and not marks_review else ""


def _answers(units: Mapping[int, Unit], translate: Translate) -> dict[int, Answer]:
    """An answer that its unit accepts, or else one with no text."""
    found = translate([unit.message for unit in units.values()])
    answers = {
        at: answer._replace(text=unit.fitted(answer.text) or "")
        for (at, unit), answer in zip(units.items(), found, strict=True)
    }
    cut = {at: _stretches(unit) for at, unit in units.items() if unit.kept and not answers[at].text}
    places = [
        (at, n) for at, own in cut.items() for n in range(0, len(own), 2) if has_words(own[n])
    ]
    messages = [units[at].message._replace(text=cut[at][n].strip()) for at, n in places]
    parts: dict[int, list[Answer]] = {}
    for (at, n), message, answer in zip(places, messages, translate(messages), strict=True):
        cut[at][n] = cut[at][n].replace(message.text, answer.text.strip())
        parts.setdefault(at, []).append(answer)
    for at, own in parts.items():
        flags = tuple(dict.fromkeys(flag for part in own for flag in part.flags))
        confidence = min(part.confidence for part in [answers[at], *own])
        answers[at] = Answer(units[at].fitted("".join(cut[at])) or "", "model", confidence, flags)
    return answers


def _stretches(unit: Unit) -> list[str]:
    """Text and kept spans in turn."""
    text = unit.message.text
    cuts = [0, *(edge for span in unit.kept for edge in span), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts)]


def _naming(name: str, translate: Translate) -> Translate:
    """The system's own errors count the texts that it was given, which the user never saw."""

    def named(messages: Sequence[Message]) -> list[Answer]:
        try:
            return translate(messages) if messages else []
        except InputError as error:
            if not (row := re.match(r"Line ([\d,]+)", str(error))):
                raise
            text = messages[int(row[1].replace(",", "")) - 1].text[:_PREVIEW]
            raise InputError(
                f"In {name}, the text that starts with {text!r}{str(error)[row.end() :]}"
            ) from None

    return named
