"""What a syntax is, and the parts into which it cuts a message."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import regex

Role = Literal["word", "count", "choice", "single", "open", "close", "break"]
# The arguments that a text uses, each with how it is printed.
Arguments = set[tuple[int | str, str]]


class Mark(NamedTuple):
    """What must come back as it is `written`.

    A word, a count or a translated choice has a place in the sentence. A single mark stands between
    words, and a pair around them. The texts on either side of a break are translated apart. `name`
    tells the same mark in another language, where it may be written otherwise.
    """

    role: Role
    written: str
    name: str = ""


class Choice(NamedTuple):
    """Branches, of which a program shows one. `write` spells them, from their labels and texts.

    The labels of a plural or an ordinal are CLDR's categories, or exact numbers such as "=0".
    """

    kind: Literal["plural", "ordinal", "select"]
    name: str
    branches: Sequence[tuple[str, Sequence["Part"]]]
    write: Callable[[list[tuple[str, str]]], str]


Part = str | Mark | Choice
Flat = list[str | Mark]


class Syntax(NamedTuple):
    """`read` cuts a text into parts. A text that is not in this syntax is its own only part.

    `clue` is a pattern for `re` that tells the syntax in a message whose file does not name it.
    With `is_guess`, it counts only if the file names no syntax at all. It runs on every line, so
    each of its alternatives starts with a literal sign.

    `write` escapes a translation's text and sets its marks apart, given the whole source. A
    translation may bring in none of the `reserved` characters. `doubled` ones stand for themselves
    when they are written twice. `arguments` reads a text's placeholders, where their order counts.
    `fault` says what else makes a text invalid, if anything does.
    """

    read: Callable[[str], Sequence[Part]]
    clue: str = ""
    is_guess: bool = False
    write: Callable[[Flat, str], Flat] | None = None
    reserved: str = ""
    doubled: str = ""
    arguments: Callable[[str], Arguments] | None = None
    fault: Callable[[str], str] | None = None


@functools.cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """In the verbose form, and only once a text needs it."""
    return regex.compile(pattern, regex.VERBOSE)


def reader(pattern: str) -> Callable[[str], list[Part]]:
    """Reads the matches of a verbose pattern, in which groups may share a name.

    A match with the group `text` is a pair around that text, which is read in turn. One with the
    group `single`, `break` or `count` has that role, and any other is a word.
    """

    def read(text: str) -> list[Part]:
        parts: list[Part] = []
        done = 0
        for match in compiled(pattern).finditer(text):
            parts.append(text[done : match.start()])
            groups, done = match.groupdict(), match.end()
            if groups.get("text"):
                opening, closing = (
                    text[match.start() : match.start("text")],
                    text[match.end("text") : done],
                )
                parts += pair(opening, read(groups["text"]), closing)
            else:
                roles: tuple[Role, ...] = ("single", "break", "count")
                parts.append(Mark(next((r for r in roles if groups.get(r)), "word"), match[0]))
        return [part for part in [*parts, text[done:]] if part]

    return read


def pair(opening: str, held: Sequence[Part], closing: str) -> list[Part]:
    name = f"{opening}…{closing}"
    return [Mark("open", opening, name), *held, Mark("close", closing, name)]


def spelled(parts: Sequence[str | Mark]) -> str:
    return "".join(part if isinstance(part, str) else part.written for part in parts)


def beside(parts: Flat) -> Iterator[tuple[str, str | Mark, str]]:
    """Each part, between the characters that touch it."""
    texts = ["", *(spelled([part]) for part in parts), ""]
    for before, part, after in zip(texts, parts, texts[2:], strict=False):
        yield before[-1:], part, after[:1]


def everything(parts: Sequence[Part]) -> Iterator[Part]:
    """The parts, and those of all their branches."""
    for part in parts:
        yield part
        for _, branch in part.branches if isinstance(part, Choice) else ():
            yield from everything(branch)
