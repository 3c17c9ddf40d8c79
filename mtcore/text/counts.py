"""The count of a plural form, as a token that shows its category, so that models learn endings.

Only a language with more than a singular and a plural needs that. Its commonest category keeps the
plain token, since a message with no plural forms is written in that one too.
"""

from collections import Counter

from mtcore.text.tokens import COUNT, COUNTS, NUMBER, TEXT


def marked_categories(language: str | None) -> frozenset[str]:
    from mtcore.text.locales import locale_of

    if not (locale := locale_of(language)):
        return frozenset()
    ranked = [name for name, _ in Counter(map(locale.plural_form, range(100))).most_common()]
    return frozenset(ranked[1:] if len(ranked) > 2 else ())


def with_counts(tokens: list[str], category: str) -> list[str]:
    """Where nothing is printed as an integer, any placeholder or number may be the count."""
    count = next((kind for kind in (COUNT, TEXT, NUMBER) if kind in tokens), None)
    return [COUNTS[category] if token == count else token for token in tokens]
