"""A text with marks, as a plain text in which the text steps carry each mark across a translation.

A word becomes {x1}, a count %(x1)d, a single mark <x1/>, and a pair <g1> and </g1>. A placeholder
that the steps copy anyway stays as it is, so the memory and the models know the text.
"""

import bisect
import functools
import re
from collections import Counter
from collections.abc import Sequence

from mtcore.syntaxes.directives import DIRECTIVE
from mtcore.syntaxes.syntax import Flat, Mark, spelled
from mtcore.text.steps.chain import Steps
from mtcore.text.usage import Usage

Numbers = dict[tuple[str, int], int]

_SPELLINGS = {
    "word": "{{x{}}}",
    "choice": "{{x{}}}",
    "count": "%(x{})d",
    "single": "<x{}/>",
    "open": "<g{}>",
    "close": "</g{}>",
}
_STAND_IN = r"\{x\d+\}|%\(x\d+\)d|<x\d+/>|</?g\d+>"
_XML = re.compile(r"</?[A-Za-z\d][^<>]*>|&#?\w+;")
_NUMBER = re.compile(r"[<{(/][gx](\d{1,9})")
_ALWAYS_COPIED = re.compile(r"%(?:\d\$)?[sd]|%%|\{\w{1,100}\}")


class StandIns:
    """Texts that share `numbers` give the same mark the same stand-in."""

    def __init__(self, parts: Flat, numbers: Numbers | None = None) -> None:
        source = spelled(parts)
        self._is_xml, self._has_percent = bool(_XML.search(source)), "%" in source
        self._places: dict[str, int] = {}  # of each mark, by how `text` has it
        self._stand_ins: list[str] = []
        numbers = {} if numbers is None else numbers
        # What only looks like a stand-in stays text.
        last = max([*numbers.values(), *map(int, _NUMBER.findall(source))], default=0)
        seen, opened, texts = Counter[str](), list[int](), []
        for at, (part, stays) in enumerate(zip(parts, _left_in_place(parts), strict=True)):
            text = spelled([part])
            if isinstance(part, Mark) and not stays:
                name = part.written if part.name in ("", DIRECTIVE) else part.name
                seen[name] += part.role != "close"
                if (name, seen[name]) not in numbers:
                    numbers[name, seen[name]] = last = last + 1
                number = opened.pop() if part.role == "close" else numbers[name, seen[name]]
                opened += [number] * (part.role == "open")
                self._stand_ins.append(text := _SPELLINGS[part.role].format(number))
            if isinstance(part, Mark):
                self._places[text] = at
            texts.append(text)
        self.text = "".join(texts)

    def restore(self, translation: str, parts: Flat, reserved: str, is_form: bool) -> Flat | None:
        """The translation with the marks of `parts`, or None if it has lost or torn one.

        With `is_form` it is a plural form, which may leave the count out.
        """
        left = sorted(self._places.keys() - set(self._stand_ins), key=len, reverse=True)
        pieces = re.split(f"({'|'.join([_STAND_IN, *map(re.escape, left)])})", translation)
        if not self._is_kept(pieces[1::2], is_form):
            return None
        words = "".join(part for part in parts if isinstance(part, str))
        foreign = dict.fromkeys(ord(sign) for sign in reserved if sign not in words)
        restored: Flat = [
            parts[self._places[piece]]
            if piece in self._places
            else self._unescaped(piece).translate(foreign)
            for piece in pieces
        ]
        return [part for part in restored if part]

    def _is_kept(self, found: Sequence[str], is_form: bool) -> bool:
        own, counts = set(self._stand_ins), Counter(found)
        if any(counts[each] != 1 for each in own if not (is_form and each[0] == "%")):
            return False
        opened = [""]
        for tag in filter(own.__contains__, found):
            if tag.startswith("<g"):
                opened.append(tag)
            elif tag.startswith("</") and opened.pop() != tag.replace("/", ""):
                return False
        return True

    def _unescaped(self, text: str) -> str:
        """The steps escape a system's own signs beside what they take for XML or for printf."""
        if self._stand_ins and not self._is_xml:
            text = text.replace("&lt;", "<").replace("&amp;", "&")
        return text.replace("%%", "%") if self._stand_ins and not self._has_percent else text


def _left_in_place(parts: Flat) -> list[bool]:
    """Whether each part lies within something that the text steps copy."""
    stays, start = [], 0
    copies = None
    for part in parts:
        stop = start + len(spelled([part]))
        if not isinstance(part, Mark) or part.role not in ("word", "count"):
            stays.append(False)
        elif part.role == "count":
            stays.append(bool(re.fullmatch(r"\{\w+\}", part.written)))
        elif _ALWAYS_COPIED.fullmatch(part.written):
            stays.append(True)
        else:
            copies = copies or [(0, 0), *_steps().prepare(spelled(parts), split=False).copies()]
            first, last = copies[bisect.bisect(copies, (start, float("inf"))) - 1]
            stays.append(first <= start and stop <= last)
        start = stop
    return stays


@functools.cache
def _steps() -> Steps:
    return Steps([("tags", 1), ("sentences", 1), ("words", 1)], Usage())
