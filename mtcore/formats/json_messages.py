"""JSON message files. String values are translated, at any depth; keys and layout stay."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mtcore.formats.directives import MESSAGES, unit_of
from mtcore.formats.entries import Broken
from mtcore.formats.languages import tag_of
from mtcore.formats.units import Edit, Job, Unit, edited

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]')
# Flutter's ARB keeps notes under keys that start with @. The others are comments by custom.
_NOTES = re.compile(r"@|\$schema$|(//|_+|\$)comment|//$")
# What stands between the branches of ICU's choices, and between vue-i18n's plural forms.
_BETWEEN = re.compile(
    r"(?P<opens>\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,(?:\s*offset:\s*\d+)?"
    r"\s*[=\w-]+\s*\{)|(?P<placeholder>\{\{[^{}]*\}\}|\{[^{}]*\})|\}\s*[=\w-]+\s*\{"
    r"|(?P<closes>\}\s*\})| \| "
)
# Within a choice, # stands for the count. This stand-in is a placeholder to the system.
_COUNT = "{count_of_choice}"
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
    cut = [_branches(string.text) for string in wanted]
    units = [_unit(branch.text, len(own) > 1) for own in cut for branch in own]
    translations = iter(job.translate(units))
    for string, own in zip(wanted, cut, strict=True):
        done = [each._replace(text=next(translations).replace(_COUNT, "#")) for each in own]
        if (message := edited(string.text, done)) != string.text:
            edits.append(string._replace(text=json.dumps(message, ensure_ascii=False)))
    job.translated = len(wanted)
    # Half of a surrogate pair can only be written as an escape.
    return edited(text, edits).encode(errors="backslashreplace")


def _branches(message: str) -> list[Edit]:
    """The stretches of a message that are translated apart. Most messages are one."""
    branches, start, depth = [], 0, 0
    for match in _BETWEEN.finditer(message):
        if not match["placeholder"]:
            text = message[start : match.start()]
            branches.append(
                Edit(start, match.start(), text.replace("#", _COUNT) if depth else text)
            )
            start, depth = match.end(), depth + bool(match["opens"]) - bool(match["closes"])
    return [*branches, Edit(start, len(message), message[start:])]


def _unit(text: str, is_branch: bool) -> Unit:
    """A stray brace does no harm in a message that has none."""
    return unit_of(text, [MESSAGES] if is_branch or MESSAGES.arguments(text) else [])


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
