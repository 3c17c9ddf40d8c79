"""Numbers as the target language writes them, by CLDR: 1,000.5 becomes 1.000,5 in German.

Only a number that can be nothing but a quantity is converted. One with separators of thousands or
a decimal comma is that. One with a decimal point alone may be a version or a section, so it needs
a unit or a currency beside it.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import regex

from mtcore.text.passage import Edit, Passage
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import COUNTS, NUMBER

if TYPE_CHECKING:
    from babel import Locale

_SPACES = "\u00a0\u202f"
_SEPARATED = re.compile(rf"(?<![\d.,])\d+(?:[.,'’{_SPACES}]\d+)+")
_CURRENCY_BEFORE = regex.compile(r"\p{Sc}\s?[-+−]?\Z")
_FOLLOWING = regex.compile(r"\s?(%|\p{Sc}|°|\p{L}+)")
_NUMBERS = frozenset([NUMBER, *COUNTS.values()])
_ADDRESS = re.compile(r"\d+(?:\.(?:1\d\d|2[0-4]\d|25[0-5])){3}")
# "in" is an inch too, but far more often a word.
_LONGEST_DOUBTFUL_SYMBOL = 2
_SURE_SYMBOLS = frozenset({"%", "°", "s", "ms", "h", "m", "mm", "cm", "km", "g", "kg", "px", "pt"})
_BINARY_UNITS = frozenset({"KB", "KiB", "MiB", "GiB", "TiB"})  # which CLDR lacks

GROUPED, DECIMAL = "grouped", "decimal"


class Quantity(NamedTuple):
    kind: str
    written: str
    converted: str


class Quantities:
    """`habits` counts how the corpus's translators wrote quantities, as `count_habits` does."""

    def __init__(
        self, languages: tuple[str | None, str | None], habits: Mapping[str, int] | None = None
    ) -> None:
        self._languages, self._habits = languages, Counter(habits)

    def edits(self, passage: Passage, translation: str) -> list[Edit]:
        """What converts the passage's quantities in its translation."""
        if not (all(self._languages) and _SEPARATED.search(passage.text)):
            return []
        converted = {
            each.written: each.converted
            for each in self._of_passage(passage)
            if not self._is_kept(each.kind)
        }
        found = (match for match in _SEPARATED.finditer(translation) if match[0] in converted)
        return [Edit(*match.span(), converted[match[0]]) for match in found]

    def _is_kept(self, kind: str) -> bool:
        """One pair may be a slip."""
        return self._habits[f"{kind} kept"] > max(self._habits[f"{kind} converted"], 1)

    def count_habits(self, pairs: Iterable[tuple[str, str]]) -> Counter[str]:
        """How often a translation has a quantity of its source as it stood, and converted."""
        habits, steps = Counter[str](), Steps.of()
        for source, target in pairs if all(self._languages) else ():
            if not any(self._quantity(source, match) for match in _SEPARATED.finditer(source)):
                continue
            for quantity in self._of_passage(steps.prepare(source)):
                if quantity.written in _SEPARATED.findall(target):
                    habits[f"{quantity.kind} kept"] += 1
                elif _digits(quantity.written) in _digits(target):
                    habits[f"{quantity.kind} converted"] += 1
        return habits

    def _of_passage(self, passage: Passage) -> Iterator[Quantity]:
        """None that the text also has in another role, since the two could not be told apart."""
        tokens = (token for segment in passage.segments for token in segment.tokens)
        spans = zip(passage.spans(), tokens, strict=True)
        starts = {stop: start for (start, stop), token in spans if token in _NUMBERS}
        roles: dict[str, list[Quantity | None]] = {}
        for match in _SEPARATED.finditer(passage.text):
            # The token may have a sign, or a unit in capitals as in 1.5GB.
            stops = range(match.end(), match.end() + 4)
            is_number = any(match.start() - starts.get(stop, -2) in (0, 1) for stop in stops)
            quantity = self._quantity(passage.text, match) if is_number else None
            roles.setdefault(match[0], []).append(quantity)
        return (own[0] for own in roles.values() if own[0] and all(own))

    def _quantity(self, text: str, match: re.Match[str]) -> Quantity | None:
        source, target = map(_notation, self._languages)
        if not (source and target and (parts := source.pattern.fullmatch(match[0]))):
            return None
        groups, fraction = re.findall(r"\d+", parts["whole"]), parts["fraction"]
        is_doubtful = len(groups) == 1 and source.decimal == "."
        if _ADDRESS.fullmatch(match[0]) or (is_doubtful and not source.has_unit(text, match)):
            return None
        whole = target.grouped("".join(groups)) if len(groups) > 1 else groups[0]
        converted = whole + (target.decimal + fraction if fraction else "")
        kind = GROUPED if len(groups) > 1 else DECIMAL
        return Quantity(kind, match[0], converted) if converted != match[0] else None


class _Notation:
    def __init__(self, locale: "Locale") -> None:
        self._locale = locale
        symbols = locale.number_symbols["latn"]
        self.decimal, group = symbols["decimal"], symbols["group"]
        group = _SPACES if group in _SPACES else "'’" if group in "'’" else group
        self.pattern = re.compile(
            rf"(?P<whole>[1-9]\d{{0,2}}(?:(?:[{group}]\d\d){{0,9}}|(?:[{group}]\d{{3}}){{0,6}})"
            rf"[{group}]\d{{3}}|\d+)(?:[{self.decimal}](?P<fraction>\d+))?",
            re.ASCII,
        )

    def grouped(self, digits: str) -> str:
        from babel.numbers import format_decimal

        return format_decimal(int(digits), locale=self._locale)

    def has_unit(self, text: str, number: re.Match[str]) -> bool:
        if _CURRENCY_BEFORE.search(text[max(number.start() - 3, 0) : number.start()]):
            return True
        following = _FOLLOWING.match(text, number.end())
        return bool(following) and (following[1] in self._units or _is_currency(following[1]))

    @functools.cached_property
    def _units(self) -> frozenset[str]:
        from babel.numbers import format_compact_decimal
        from babel.units import format_unit

        locale = self._locale
        # Babel has no public list of its units.
        amounts = [
            format_unit(amount, unit, length, locale=locale)
            for unit in locale._data["unit_patterns"]
            for length in ("long", "short")
            for amount in (1, 2.5)
        ]
        amounts += [
            format_compact_decimal(2 * 1000**power, format_type="long", locale=locale)
            for power in (1, 2, 3, 4)
        ]
        words = {word[1] for each in amounts if (word := regex.search(r"\d\s?(\p{L}+)", each))}
        sure = {
            w for w in words if len(w) > _LONGEST_DOUBTFUL_SYMBOL or (w[1:] and not w.islower())
        }
        return frozenset(sure | _SURE_SYMBOLS | _BINARY_UNITS)


@functools.cache
def _notation(tag: str | None) -> _Notation | None:
    from mtcore.text.locales import locale_of

    return _Notation(locale) if (locale := locale_of(tag)) else None


def _is_currency(word: str) -> bool:
    from babel.numbers import is_currency

    return bool(regex.match(r"\p{Sc}", word)) or (word.isupper() and is_currency(word))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)
