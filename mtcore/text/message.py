"""A message, which a format hands to the translator, and the answer that comes back."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

State = Literal["missing", "draft", "approved", "locked"]
Origin = Literal["memory", "lesson", "model", "person"]


class Message(NamedTuple):
    """One text to translate, with all that its file says of it.

    `plural` is the CLDR category of the target form, such as "few". Each form is a message of its
    own, with the same `key`. `syntaxes` are those that the file names, such as "c" or "icu".
    `translation` is the one that the file has already, and `state` says what it is worth.
    """

    text: str
    key: str = ""
    context: str = ""
    plural: str = ""
    syntaxes: tuple[str, ...] = ()
    translation: str = ""
    state: State = "missing"
    line: int = 0


class Answer(NamedTuple):
    """A message's translation, and how far to trust it.

    `confidence` is the chrF that it can be expected to have against a person's, from 0 to 100.
    `flags` name the checks that it fails. The origin "person" is for text that a reviewer has
    confirmed, which a format writes as approved.
    """

    text: str
    origin: Origin = "model"
    confidence: float = 0.0
    flags: tuple[str, ...] = ()


Translate = Callable[[Sequence[Message]], list[Answer]]
