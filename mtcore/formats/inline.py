"""A format's inline markup, as the simple tags that the text steps carry across a translation.

A pair of codes becomes <g1> and </g1>, and a single code <x2/>. One that takes the place of a word,
as inline code does, becomes the placeholder {x3}.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

Role = Literal["open", "close", "single", "word"]

TAG = re.compile(r"</?g\d+>|<x\d+/>|\{x\d+\}")
_SPELLINGS = {"open": "<g{}>", "close": "</g{}>", "single": "<x{}/>", "word": "{{x{}}}"}


class Code(NamedTuple):
    """An opening and a closing code of one `name` are a pair. `markup` is the format's own.

    `identity` tells the same code in another language, where the name does not.
    """

    role: Role
    name: str = ""
    markup: Any = None
    identity: str = ""


Part = str | Code
Numbers = dict[tuple[str, int], int]


def partners(parts: Sequence[Part]) -> dict[int, int]:
    """Where each opening code is closed. Of two pairs that overlap, the second is no pair."""
    closed: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    names = Counter[str]()
    for at, part in enumerate(parts):
        if isinstance(part, str):
            continue
        if part.role == "open":
            opened.append((part.name, at))
            names[part.name] += 1
        while part.role == "close" and names[part.name]:
            name, start = opened.pop()
            names[name] -= 1
            if name == part.name:
                closed[start] = at
                break
    return closed


def plain(parts: Iterable[Part]) -> str:
    """The text alone, for models of tokenized text. No two words are joined where a code stood."""
    return "".join(part if isinstance(part, str) else " " for part in parts)


def text_only(parts: Iterable[Part]) -> str:
    return "".join(part for part in parts if isinstance(part, str))


class Tagged:
    """`text` has a tag for each code. Texts that share `numbers` give the same code one tag."""

    def __init__(self, parts: Sequence[Part], numbers: Numbers | None = None) -> None:
        numbers = {} if numbers is None else numbers
        # What only looks like one of the tags stays text.
        taken = {int(number) for number in re.findall(r"[<{/][gx](\d{1,9})", text_only(parts))}
        free = (n for n in count(max(numbers.values(), default=0) + 1) if n not in taken)
        closed, seen = partners(parts), Counter[str]()
        tags: dict[int, str] = {}
        self.codes: dict[str, Code] = {}
        self._unpaired: set[str] = set()
        for at, code in enumerate(parts):
            if isinstance(code, str):
                continue
            if at not in tags:
                seen[identity := code.identity or code.name] += 1
                if (key := (identity, seen[identity])) not in numbers:
                    numbers[key] = next(free)
                is_unpaired = code.role in ("open", "close") and at not in closed
                tags[at] = _SPELLINGS["single" if is_unpaired else code.role].format(numbers[key])
                if is_unpaired:
                    self._unpaired.add(tags[at])
                elif at in closed:
                    tags[closed[at]] = _SPELLINGS["close"].format(numbers[key])
            self.codes[tags[at]] = code
        self.text = "".join(p if isinstance(p, str) else tags[at] for at, p in enumerate(parts))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where this text's tags stand in `text`."""
        return [match.span() for match in TAG.finditer(text) if match[0] in self.codes]

    def parts(self, translation: str) -> list[Part]:
        parts: list[Part] = []
        done = 0
        for start, stop in self.spans(translation):
            parts += self._unescaped(translation[done:start]), self.codes[translation[start:stop]]
            done = stop
        return [part for part in [*parts, self._unescaped(translation[done:])] if part]

    def _unescaped(self, text: str) -> str:
        """Among tags, a system escapes its own < and & as XML does. The format will do that."""
        for entity, character in ("&lt;", "<"), ("&amp;", "&"):
            if self.codes and entity in text and entity not in self.text:
                text = text.replace(entity, character)
        return text

    def is_kept_by(self, translation: str) -> bool:
        """Whether each tag stands once, within the same pair, and halves of pairs in order."""
        return self._structure(translation) == self._structure(self.text)

    def _structure(self, text: str) -> tuple[list[tuple[str, str]], list[str]]:
        tags = [text[start:stop] for start, stop in self.spans(text)]
        parents, opened = [], [""]
        for tag in tags:
            parents.append((tag, opened[-1]))
            if tag.startswith("<g"):
                opened.append(tag)
            elif tag.replace("/", "") == opened[-1]:
                opened.pop()
        return sorted(parents), [tag for tag in tags if tag in self._unpaired]
