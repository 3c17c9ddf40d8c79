"""An uploaded file: its translation, its rows for review, and its reviewed version."""

from collections.abc import Iterator, Mapping
from typing import Any

from flows.service.stopping import interruptible
from mtcore.formats.document import Document, File, Unit
from mtcore.formats.filling import FAILED, UNSAFE_FLAGS, Filled, fill, is_unfinished
from mtcore.formats.languages import Languages
from mtcore.formats.translating import open_document
from mtcore.syntaxes import checking
from mtcore.text.message import Answer
from mtcore.translator.translator import Translator
from storage.errors import InputError

_SHOWN_MARKUP = 80  # characters


class Unfit(InputError):
    """`faults` say why the file cannot take some answers, by the places of their messages."""

    def __init__(self, name: str, faults: Mapping[int, str]) -> None:
        super().__init__(f"{name} cannot take {len(faults):,} of the translations.")
        self.faults = faults


def size_of(file: File) -> int:
    """About the characters that it holds. An Office file is an archive."""
    return len(file.data) * (100 if file.data.startswith(b"PK") else 1)


def opened(file: File, languages: Languages = (None, None)) -> Document:
    try:
        with interruptible():
            return open_document(file, languages)
    except InputError as error:
        raise InputError(str(error).replace("--encoding", "the parameter encoding")) from None


def text_of(file: File) -> str:
    """All that is to be translated, without the keys and keywords that would pass for English."""
    return "\n".join(each.text for each in opened(file).messages)


def translated(document: Document, translator: Translator, least: float) -> tuple[bytes, Filled]:
    filled = fill(document, translator.answer, least)
    with interruptible():
        return document.write(filled.answers), filled


def answer_fields(answer: Answer) -> dict[str, Any]:
    return answer._asdict() | {"isUnsafe": bool(UNSAFE_FLAGS.intersection(answer.flags))}


def rows_of(document: Document, translator: Translator) -> Iterator[dict[str, Any]]:
    """A message that is approved, or whose draft is kept, has its own translation and no answer."""
    filled = fill(document._replace(marks_review=True), translator.answer)
    answers = {row.at: row.answer for row in filled.rows}
    # The other forms of a plural that failed are still worth showing.
    answers |= {
        row.at: row.answer
        for row in filled.left
        if row.answer.text and not (row.left == FAILED and row.message.translation.strip())
    }
    for at, unit in enumerate(document.units):
        if unit.message.state != "locked" and not _is_wordless(unit):
            answer = answer_fields(answers[at]) if at in answers else None
            message = unit.message._asdict() | {"hidden": _hidden_words(unit)}
            yield {"at": at, "message": message, "answer": answer}


def _hidden_words(unit: Unit) -> dict[str, str]:
    """What each placeholder such as {x1} stands for, since the words around it must fit that."""
    return {
        tag: code.markup[:_SHOWN_MARKUP]
        for tag, code in (unit.codes or {}).items()
        if code.role == "word" and isinstance(code.markup, str)
    }


def reviewed(document: Document, given: Mapping[int, Answer]) -> tuple[bytes, int]:
    """The file, and how many answers it leaves out because their plural or list is not whole."""
    units, answers, faults = document.units, {}, {}
    for at, answer in given.items():
        if not 0 <= at < len(units) or units[at].message.state == "locked":
            raise InputError(f"{document.name} has no message {at} to translate.")
        if _is_by_hand(answer) and (own := checking.faults(units[at].message, answer.text)):
            faults[at] = "; ".join(own)
        elif text := units[at].fitted(answer.text):
            answers[at] = answer._replace(text=text)
        else:
            faults[at] = "The file cannot take this. Give it the source's tags and placeholders."
    wordless = {unit.message for unit in units if _is_wordless(unit)}
    copies = fill(document, lambda _: [], 0, lambda x: x in wordless and is_unfinished(x)).answers
    gaps = {
        unit.group
        for at, unit in enumerate(units)
        if at not in given and not (unit.message.translation or _is_wordless(unit))
    } - {None}
    for at, answer in answers.items():
        if units[at].group in gaps and _is_by_hand(answer):
            faults[at] = "Confirm the other forms of this plural, or items of this list, too."
    if faults:
        raise Unfit(document.name, faults)
    whole = {at: each for at, each in (copies | answers).items() if units[at].group not in gaps}
    with interruptible():
        return document.write(whole), len(answers.keys() - whole.keys())


def _is_by_hand(answer: Answer) -> bool:
    """A correction that is not confirmed has the flag "edited", and is marked for review."""
    return answer.origin == "person" or "edited" in answer.flags


def _is_wordless(unit: Unit) -> bool:
    return unit.is_copied or not unit.message.text.strip()
