"""Placeholders that take their values in order, such as %s and {}, must not just change places."""

import re
from collections.abc import Sequence

import regex

from mtcore.text.patterns import FLAGS, PRINTF

_PRINTF = regex.compile(f"%%|{PRINTF}", FLAGS)
# Numbered, named, or with no value of its own: %m is the last error's message.
_FREE = re.compile(r"%(?:%|m|\d+\$|\()")
_OF_C = re.compile(r"%[-+#0'\d.]*(?:hh|ll|[hlLqjzt])?(?:[diouxXeEfgGscp@]|<PRI\w+>)")
_BRACES = re.compile(r"\{(?:![rsa])?(?::[^{}]*)?\}")
_OF_WEBLATE = re.compile(r"\[X\d+X\]")  # It may hide a tag, whose partner must follow it.
_NUMBERED = re.compile(r"%%|%(\d+)\$")


def takes_next_value(copy: str) -> bool:
    """Also true of a URL, a tag or inline code with such a placeholder in it."""
    if "%" in copy and any(not _FREE.match(match[0]) for match in _PRINTF.finditer(copy)):
        return True
    return bool(_BRACES.fullmatch(copy) or _OF_WEBLATE.fullmatch(copy))


def numbered(placeholders: Sequence[str], printf: bool) -> list[str] | None:
    """The same with their numbers, or None if their format has none.

    Python's %s looks like C's and cannot be numbered, so `printf` says whether C's may be.
    """
    if all(map(_BRACES.fullmatch, placeholders)):
        return [f"{{{number}{each[1:]}" for number, each in enumerate(placeholders)]
    if printf and all(map(_OF_C.fullmatch, placeholders)):
        return [f"%{number}${each[1:]}" for number, each in enumerate(placeholders, 1)]
    return None


def has_numbered(text: str) -> bool:
    return any(_NUMBERED.findall(text))


def without_numbers(source: str, translation: str) -> str:
    """A translation for a format that has no %2$s: its placeholders are in the source's order."""
    if has_numbered(source):
        return translation
    given = (match[0] for match in _PRINTF.finditer(source) if not _FREE.match(match[0]))
    return _PRINTF.sub(
        lambda each: next(given, "") if has_numbered(each[0]) else each[0], translation
    )
