"""Changes to stretches of a text, which leave all else as it is."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    stop: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The edits do not overlap. Insertions at one place keep their order."""
    pieces: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[done : edit.start], edit.text
        done = edit.stop
    return "".join([*pieces, text[done:]])
