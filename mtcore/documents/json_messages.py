"""JSON message files. String values are translated, at any depth; keys and layout stay."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mtcore.corpus.pairs.entries import Broken
from mtcore.corpus.pairs.languages import tag_of
from mtcore.documents.directives import MESSAGES, unit_of
from mtcore.documents.units import Edit, Job, edited

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]')
# Flutter's ARB keeps notes under keys that start with @. The others are comments by custom.
_NOTES = re.compile(r"@|\$schema$|(//|_+|\$)comment|//$")
_ADDRESS = re.compile(r"\w+://\S+")


def translate(data: bytes, job: Job) -> bytes:
    text = job.decode(data)
    try:
        messages = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise Broken.at(job.name, error.lineno, f"is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise Broken(f"{job.name} is nested too deeply, or has too long a number.") from None
    field = _message_field(messages)
    wanted, edits = [], []
    for keys, string in _strings(text):
        if keys == ["@@locale"]:
            job.check_languages((tag_of(string.text), None))
            edits.append(string._replace(text=_quoted(job.languages[1], string.text)))
        elif _is_message(keys, string.text, field):
            wanted.append(string)
    units = [unit_of(s.text, [MESSAGES] if MESSAGES.arguments(s.text) else []) for s in wanted]
    edits += [
        string._replace(text=json.dumps(translation, ensure_ascii=False))
        for string, translation in zip(wanted, job.translate(units), strict=True)
        if translation != string.text
    ]
    # Half of a surrogate pair can only be written as an escape.
    return edited(text, edits).encode(errors="backslashreplace")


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
