"""The faults that a pair's text shows by itself: damage, mojibake and numbers that differ."""

import contextlib
import re
from collections import Counter

import ftfy

from mtcore.clean.verdicts import Verdict
from mtcore.corpus import damage

# No side of this many characters has few enough tokens, and cutting it would take much memory.
MOST_LETTERS = 100_000

_DAMAGE = {
    damage.BAD_BYTE: Verdict.BAD_BYTE,
    damage.STRAY_TAB: Verdict.STRAY_TAB,
    damage.BAD_RECORD: Verdict.BAD_RECORD,
}
# The first two bytes of a character in UTF-8, as one of the usual encodings of one byte shows them.
_SUSPECT = re.compile(r"[^\0-\x7f]{2}|[ÂÃ] |â\?")
_LATIN = re.compile("[\0-\u017f\u2010-\u2122]*")
_CHANCE_LETTERS = 3  # So many pairs of letters, such as ’é, may be UTF-8 by chance
_DIGIT = re.compile(r"\d")
# Digits with the marks that group them, as in 1,234.5, 1 234,5 and 10:30.
_NUMBER = re.compile(r"\d{1,30}(?:(?: ?[.,:'’] ?|\s(?=\d{3}\b))\d{1,30}){0,9}")
_DIGITS = re.compile(r"\d+")
_CLOCK = re.compile(r"\d ?(p ?\.? ?m|h|heures?|uhr|horas?)\b|o ?['’] ?clock", re.IGNORECASE)
_LEAST_UNSPELLED = 3  # Significant digits of a number that nobody would spell out
_MOST_NUMBERS = 50


def fault_of(source: str, target: str) -> Verdict:
    if max(len(source), len(target)) > MOST_LETTERS:
        return Verdict.TOO_LONG
    for side in source, target:
        if not side.isascii():
            if marks := [verdict for mark, verdict in _DAMAGE.items() if mark in side]:
                return marks[0]
            if is_mojibake(side):
                return Verdict.MOJIBAKE
    return Verdict.NUMBERS if numbers_differ(source, target) else Verdict.OK


def is_mojibake(text: str) -> bool:
    """Whether text was once decoded wrongly: it has lost a character, or ftfy can mend it."""
    if "\ufffd" in text or not _SUSPECT.search(text):
        return "\ufffd" in text
    # ftfy lets a single wrong letter within a word pass, if it looks harmless.
    for encoding in "sloppy-windows-1252", "mac-roman":
        with contextlib.suppress(UnicodeError):
            mended = text.encode(encoding).decode()
            if _LATIN.fullmatch(mended) or len(text) - len(mended) > _CHANCE_LETTERS:
                return True
    return ftfy.fix_encoding(text) != text


def numbers_differ(source: str, target: str) -> bool:
    """Whether each side has a number that the other lacks, in any way of writing it.

    A short number on one side alone may be spelled out on the other, and does not count.
    """
    if not (_DIGIT.search(source) or _DIGIT.search(target)):
        return False
    ours, theirs = (Counter(_NUMBER.findall(side)) for side in (source, target))
    if ours == theirs:
        return False
    values = [Counter(map(_value, side.elements())) for side in (ours, theirs)]
    left = _unmatched(ours, values[0] - values[1]), _unmatched(theirs, values[1] - values[0])
    parts = [Counter(int(part) for each in side for part in _DIGITS.findall(each)) for side in left]
    has_clock = bool(_CLOCK.search(source) or _CLOCK.search(target))
    has_marks = not all(each.isdecimal() for side in left for each in side)
    first, second = (
        [
            one
            for one in own - other
            if not any(_is_same(one, each, has_clock, has_marks) for each in other)
        ]
        for own, other in (parts, parts[::-1])
    )
    if first and second:
        return True
    # Chinese and Japanese have numerals of their own for any number.
    return any(len(str(one).strip("0")) >= _LEAST_UNSPELLED for one in first or second) and not any(
        letter.isnumeric() and not letter.isdecimal() for letter in (target if first else source)
    )


def _value(number: str) -> str:
    """Its digits, in any script, without its marks."""
    return "".join(str(int(digit)) for digit in _DIGIT.findall(number)).lstrip("0")


def _unmatched(numbers: Counter[str], values: Counter[str]) -> list[str]:
    """Their runs of digits are compared next, by which dates and times match in any order."""
    left = []
    for number in numbers.elements():
        values[_value(number)] -= 1
        left += [number] * (values[_value(number)] >= 0)
    return left[:_MOST_NUMBERS]


def _is_same(one: int, other: int, has_clock: bool, has_marks: bool) -> bool:
    """As are 98 and 1998, 2 p.m. and 14 h, and the fives of 1.5 billion and 1 500 millions."""
    low, high = sorted((one, other))
    return (
        (1900 <= high < 2100 and high % 100 == low > 9)
        or (has_clock and high == low + 12 < 25)
        or (has_marks and high in (10 * low, 100 * low) and low > 0)
    )
