"""What CLDR knows of a language, by the Babel library."""

import functools

from babel import Locale, UnknownLocaleError


@functools.lru_cache(256)
def locale_of(tag: str | None) -> Locale | None:
    """That of a BCP 47 tag, or else of its language alone. None if CLDR has neither."""
    for known in (tag, tag.partition("-")[0]) if tag else ():
        try:
            return Locale.parse(known, sep="-")
        except (UnknownLocaleError, ValueError):
            continue
    return None
