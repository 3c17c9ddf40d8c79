"""What gettext's PO and MO files share: the header, and the plural forms that it gives."""

import gettext
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from babel.messages.plurals import PLURALS
from babel.plural import to_gettext
from translate.lang.data import languages as toolkit_languages

from mtcore.formats.entries import EMPTY, MESSAGE_IDS, Entry
from mtcore.formats.languages import tag_of
from mtcore.syntaxes.checking import may_stand_for
from mtcore.text.plurals import COUNTS, RARE_COUNTS, rule_of

Header = Mapping[str, str]

_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_TWO_FORMS = "nplurals=2; plural=(n != 1);"
# One language for each common rule, to name the forms of a catalogue that names no language.
_TYPICAL = ("en", "fr", "ja", "ru", "pl", "cs", "ar", "sl", "ro", "lt", "lv", "ga", "he")


class Plurals(NamedTuple):
    """`forms` has the number of the form that each count takes, from a count of 0 up."""

    number: int
    forms: tuple[int, ...]


@lru_cache(256)
def plurals_of(field: str) -> Plurals | None:
    """A header's Plural-Forms, if it is valid. That of a template is not."""
    if not (match := _PLURAL_FORMS.search(field)):
        return None
    try:
        forms = tuple(map(gettext.c2py(match[2]), COUNTS))
    except (ValueError, ArithmeticError):
        return None
    return Plurals(int(match[1]), forms) if max(forms) < int(match[1]) else None


def _follows(plurals: Plurals, language: str | None) -> bool:
    """Whether forms and CLDR's categories part the counts in the same way."""
    if not (rule := rule_of(language)):
        return False
    pairs = set(zip(plurals.forms, rule.by_count, strict=True))
    return len(pairs) == len(set(plurals.forms)) == len(set(rule.by_count))


@lru_cache(256)
def usual_forms(language: str | None) -> str:
    """The customary Plural-Forms that agrees with CLDR, or else one made from CLDR's rule."""
    tag = (language or "").replace("-", "_")
    names = (tag, tag.partition("_")[0])
    known = [toolkit_languages[name][1:] for name in names if name in toolkit_languages]
    known += [PLURALS[name] for name in names if name in PLURALS]
    fields = [f"nplurals={number}; plural={formula};" for number, formula in known]
    if not (rule := rule_of(language)):
        return [*fields, _TWO_FORMS][0]
    for field in [_TWO_FORMS, "nplurals=1; plural=0;", *fields]:
        if (plurals := plurals_of(field)) and _follows(plurals, language):
            return field
    # Gettext's counts have no exponent.
    return re.sub(r"\b[ce]\b", "0", to_gettext(rule.cldr))


@lru_cache(256)
def categories_of(plurals: Plurals, language: str | None) -> tuple[str, ...]:
    """Each form's CLDR category: that of most of the counts which take it."""
    if not rule_of(language):
        language = next((each for each in _TYPICAL if _follows(plurals, each)), "en")
    rule = rule_of(language)
    assert rule
    pairs = Counter(zip(plurals.forms, rule.by_count, strict=True)).most_common()
    named = dict(pair for pair, _ in reversed(pairs))
    unused = (category for category in rule.categories if category not in named.values())
    return tuple(named.get(form) or next(unused, "other") for form in range(plurals.number))


def languages_of(header: Header) -> tuple[str, str | None]:
    return tag_of(header.get("X-Source-Language")) or MESSAGE_IDS, tag_of(header.get("Language"))


def form_sources(sources: Sequence[str], syntaxes: Sequence[str], plurals: Plurals) -> list[str]:
    """What each form translates: the singular for a count of one, if msgfmt allows that."""
    texts = [sources[1]] * plurals.number
    one, two = plurals.forms[1:3]
    is_rare = plurals.forms.count(one) <= RARE_COUNTS
    if one != two and may_stand_for(sources[0], sources[1], syntaxes, is_rare):
        texts[one] = sources[0]
    return texts


def entries_of(
    sources: Sequence[str],
    targets: Sequence[str],
    context: str,
    syntaxes: Sequence[str],
    header: Header,
) -> Iterator[Entry]:
    """The form that most counts take comes last, since the latest translation of a text wins."""
    languages = languages_of(header)
    forms = [(sources[0], targets[0], "")]
    if len(sources) > 1:
        plurals = plurals_of(header.get("Plural-Forms", ""))
        if not plurals or plurals.number != len(targets):
            plurals = plurals_of(usual_forms(languages[1]))
        if not plurals or plurals.number != len(targets):
            plurals = Plurals(len(targets), tuple(min(n != 1, len(targets) - 1) for n in COUNTS))
        texts, categories = (
            form_sources(sources, syntaxes, plurals),
            categories_of(plurals, languages[1]),
        )
        order = sorted(range(len(targets)), key=plurals.forms.count)
        forms = [(texts[at], targets[at], categories[at]) for at in order]
        if len(targets) == 1:
            forms.insert(0, (sources[0], targets[0], ""))
    forms = [form for form in forms if form[0].strip() and form[1].strip()]
    for source, target, category in forms:
        yield Entry(languages, ([source], [target]), context=context, plural=category)
    if not forms:
        yield Entry(languages, (), left_out=EMPTY)
