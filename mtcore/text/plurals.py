"""The plural categories of a language, by CLDR through Babel."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.plural import PluralRule

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
COUNTS = range(300)
# A form for so few counts may spell its number out, as in "one file".
RARE_COUNTS = 2


class Rule(NamedTuple):
    """`by_count` has the category of each of COUNTS. Fractions and millions may take others."""

    categories: tuple[str, ...]
    by_count: tuple[str, ...]
    cldr: PluralRule


@lru_cache(256)
def rule_of(language: str | None, is_ordinal: bool = False) -> Rule | None:
    """None for a language that CLDR does not know."""
    subtags = (language or "").replace("_", "-").split("-")
    for length in range(len(subtags), 0, -1):
        try:
            locale = Locale.parse("_".join(subtags[:length]))
        except (ValueError, UnknownLocaleError):
            continue
        cldr = locale.ordinal_form if is_ordinal else locale.plural_form
        own = tuple(each for each in CATEGORIES if each in cldr.tags or each == "other")
        return Rule(own, tuple(map(cldr, COUNTS)), cldr)
    return None


def needed_forms(
    sources: Mapping[str, str], existing: Collection[str], rule: Rule | None
) -> dict[str, str]:
    """The target's categories, each with that of the source form to translate for it.

    `sources` has each source form's text. A message with `existing` forms gains none that only
    fractions or millions take. Libraries use "zero" for a count of 0 in any language.
    """
    if not rule:
        return {category: category for category in sources}
    wanted = {*existing, *rule.by_count, *(sources.keys() & {"zero", *rule.categories})}
    forms = {}
    for category in CATEGORIES:
        if category in wanted or (category in rule.categories and not existing):
            # In Russian, "one" is also the form for 21, so it must show the count.
            is_rare = rule.by_count.count(category) <= RARE_COUNTS
            own = sources.get(category)
            suits = own is not None and (is_rare or _marks(own) >= _marks(sources["other"]))
            forms[category] = category if suits else "other"
    return forms


def _marks(text: str) -> int:
    return sum(map(text.count, "%{$"))
