"""JSON message files. String values are translated, at any depth; keys and layout stay."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages, tag_of
from mtcore.text.message import Message

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]')
# Flutter's ARB keeps notes under keys that start with @. The others are comments by custom.
_NOTES = re.compile(r"@|\$schema$|(//|_+|\$)comment|//$")
_ADDRESS = re.compile(r"\w+://\S+")


def read(file: File, languages: Languages, target: File | None) -> Document:
    text = file.text()
    try:
        messages = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise Broken.at(file.name, error.lineno, f"is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise Broken(f"{file.name} is nested too deeply, or has too long a number.") from None
    field = _message_field(messages)
    wanted, edits = [], []
    for keys, string in _strings(text):
        if keys == ["@@locale"]:
            file.check_languages((tag_of(string.text), None), languages)
            edits.append(string._replace(text=_quoted(languages[1], string.text)))
        elif _is_message(keys, string.text, field):
            wanted.append(string)

    def render(answers: Answers) -> bytes:
        changed = [
            wanted[at]._replace(text=json.dumps(answer.text, ensure_ascii=False))
            for at, answer in answers.items()
            if answer.text != wanted[at].text
        ]
        # Half of a surrogate pair can only be written as an escape.
        return edited(text, edits + changed).encode(errors="backslashreplace")

    return Document(file.name, [Unit(Message(string.text)) for string in wanted], render)


def _quoted(language: str | None, old: str) -> str:
    return json.dumps(language.replace("-", "_") if language else old)


def _message_field(messages: Any) -> str | None:
    """Browser extensions and FormatJS give each message an object, with notes beside its text."""
    entries = list(messages.values()) if isinstance(messages, dict) else messages
    if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
        for field in ("message", "defaultMessage"):
            notes = {field, "description", "placeholders", "id", "file", "start", "end"}
            if all(field in entry and entry.keys() <= notes for entry in entries):
                return field
    return None


def _is_message(keys: list[str], text: str, field: str | None) -> bool:
    is_note = keys[1:] != [field] if field else any(map(_NOTES.match, keys))
    return not is_note and any(map(str.isalpha, text)) and not _ADDRESS.fullmatch(text)


def _strings(text: str) -> Iterator[tuple[list[str], Edit]]:
    """Each string value with its place, and the keys that lead to it."""
    keys: list[str] = []
    for token in _TOKEN.finditer(text):
        if token[2]:
            keys[-1] = json.loads(token[1])
        elif token[1]:
            yield keys, Edit(*token.span(), json.loads(token[1]))
        elif token[0] in "[{":
            keys.append("")
        else:
            keys.pop()
