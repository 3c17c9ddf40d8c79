"""What every format gives: a file's messages, and a way to write answers back into it."""

import codecs
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mtcore.formats.inline import Code
from mtcore.formats.languages import Languages, direction, fits
from mtcore.text.message import Answer, Message
from storage.errors import InputError

# The name under which files record a machine's translations.
TOOL = "mtflows"

Span = tuple[int, int]
# Answers by the place of their message in `Document.messages`.
Answers = Mapping[int, Answer]

# No format can hold all of these, and no translation needs one that its source lacks.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_NO_WORD = re.compile(
    r"\b\w{2,20}://\S+|%#@\w+@|%arg|%[-+#\d.$]{0,9}l{0,2}[a-zA-Z@]|\{\s?[\w.$]{1,40}\s?\}"
)
_ENOUGH_TO_JUDGE = 1 << 16  # characters


def has_words(text: str) -> bool:
    """Addresses and placeholders are no words."""
    return any(map(str.isalpha, _NO_WORD.sub("", text[:_ENOUGH_TO_JUDGE])))


class TooLong(Exception):
    """A reader has met a text past the limit, before cutting it up. The argument is its start."""


class File(NamedTuple):
    """`name` gives the format. `encoding` is that of a file that does not name its own."""

    name: str
    data: bytes
    encoding: str = "utf-8"

    @property
    def is_blank(self) -> bool:
        return not self.data.removeprefix(codecs.BOM_UTF8).strip()

    def text(self, encoding: str | None = None) -> str:
        encoding = encoding or self.encoding
        try:
            text = self.data.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            raise InputError(
                f"{self.name}, line {line:,} has bytes that are not {encoding}. Name the text's "
                "encoding with --encoding, such as cp1252 or utf-16."
            ) from None
        # Old Macs ended lines with a carriage return alone.
        return text if "\n" in text else text.replace("\r", "\n")

    def check_languages(self, found: Languages, wanted: Languages) -> None:
        if not fits(found, wanted):
            raise InputError(
                f"{self.name} is marked for translation {direction(found)}, but the system "
                f"translates {direction(wanted)}. Use another system, or mend the "
                "file's language."
            )


class Unit(NamedTuple):
    """A message, and the test of whether a translation leaves its document valid.

    If a translation fails the test, the stretches between the `kept` spans are translated one by
    one. A unit that `is_copied`, such as an address, needs an entry but has no words to translate.
    The units of a `group`, such as the forms of a plural, are of no use one without the other.
    One that `is_reserved` has a person's unfinished work, which no machine may replace.
    In a page, `codes` say what each tag stands for. `answer` is what a file says of a draft that
    mtflows wrote. One that is locked as the translated file has an entry of another shape, such as
    a shorter list, has that entry's messages as `displaced`.
    """

    message: Message
    kept: Sequence[Span] = ()
    accepts: Callable[[str], bool] = bool
    is_copied: bool = False
    group: int | None = None
    is_reserved: bool = False
    codes: Mapping[str, Code] | None = None
    answer: Answer | None = None
    displaced: Sequence[Message] = ()

    def fitted(self, translation: str) -> str | None:
        """Printable, and with a line break at either end just where the source has one.

        None if the document cannot take the translation.
        """
        source = self.message.text
        text = _UNPRINTABLE.sub(lambda match: match[0] * (match[0] in source), translation)
        if not text.strip():
            return None
        if text.startswith("\n") != source.startswith("\n"):
            text = source[: -len(source.lstrip())] + text.lstrip()
        if text.endswith("\n") != source.endswith("\n"):
            text = text.rstrip() + source[len(source.rstrip()) :]
        return text if self.accepts(text) else None


class Document(NamedTuple):
    """A file's units, finished ones too. `languages` are those that the file itself names.

    `render` gives the translated file for answers that fit. It changes no state, so it can be
    called again with other answers. With `marks_review`, it marks all but a person's for review.
    """

    name: str
    units: Sequence[Unit]
    render: Callable[[Answers], bytes]
    languages: Languages = (None, None)
    marks_review: bool = False

    @property
    def messages(self) -> list[Message]:
        return [unit.message for unit in self.units]

    def write(self, answers: Answers) -> bytes:
        """The file with these answers in the place of what their messages had, if anything.

        A system's answers come from `fill`, which has tested them. A person's are tested here.
        """
        return self.render({at: self._tested(at, answer) for at, answer in answers.items()})

    def _tested(self, at: int, answer: Answer) -> Answer:
        if answer.origin != "person":
            return answer
        if (text := self.units[at].fitted(answer.text)) is None:
            raise InputError(
                f"{self.name} cannot take {answer.text!r} as the translation of "
                f"{self.units[at].message.text!r}. Give it the source's tags and placeholders."
            )
        return answer._replace(text=text)
