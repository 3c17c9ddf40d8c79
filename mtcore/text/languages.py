"""Languages as BCP 47 tags, by the langcodes library."""

import functools
import logging
import re
from collections.abc import Iterable

import langcodes

from storage.errors import UsageError

# By CLDR's measure, regions of one language are up to 5 apart, and other languages 8 or more.
_SAME_LANGUAGE = 7
# A POSIX locale, such as de_DE.UTF-8 or sr@latin, adds an encoding and a modifier to its tag.
_POSIX = re.compile(r"([^.@]*)(?:\.[^@]*)?(?:@(.*))?", re.DOTALL)
_POSIX_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva"}

log = logging.getLogger("mtflows")


@functools.lru_cache(1024)
def parse(tag: str) -> str | None:
    """The standard form of a tag, such as fr for fra and zh-CN for zh_CN. None if it is no tag."""
    match = _POSIX.fullmatch(tag.strip())
    assert match
    try:
        language = langcodes.get(langcodes.standardize_tag(match[1]))
    except ValueError:
        return None
    if script := _POSIX_SCRIPTS.get(match[2]):
        language = language.update_dict({"script": script})
    is_valid = langcodes.Language.make(language.language).is_valid()
    return language.to_tag() if is_valid else None


@functools.lru_cache(1024)
def normalize(given: str) -> str:
    """The tag that a user means. A language's name is taken too, with a warning."""
    if tag := parse(given):
        return tag
    try:
        tag = langcodes.find(given).to_tag()
    except LookupError:
        if not re.fullmatch(r"[A-Za-z][\w-]*", given):
            raise UsageError(
                f"'{given}' is not a language tag. Give one such as de, fr-CA or zh-Hans."
            ) from None
        log.warning("'%s' is no known language tag, such as de or fr-CA. It is kept as is.", given)
        return given
    log.warning("'%s' is a language's name, and its tag is '%s'. Going on as %s.", given, tag, tag)
    return tag


def best_match(wanted: str, offered: Iterable[str]) -> str | None:
    """The nearest of `offered` that is the same language in the same script, as it was spelled."""
    ranked = [(_distance(wanted, tag), at, tag) for at, tag in enumerate(offered)]
    distance, _, tag = min(ranked, default=(0, 0, None))
    return tag if distance <= _SAME_LANGUAGE else None


def same_language(first: str, second: str) -> bool:
    """True of en and en-GB, but not of zh-CN and zh-TW, which are written differently."""
    return _distance(first, second) <= _SAME_LANGUAGE


def name_of(tag: str) -> str:
    """In English, such as French (Canada)."""
    return langcodes.get(standard).display_name() if (standard := parse(tag)) else tag


@functools.lru_cache(4096)
def _distance(wanted: str, offered: str) -> float:
    """The very tag comes before one that only implies the same, as en-US does for en."""
    first, second = parse(wanted), parse(offered)
    if (first or wanted.lower()) == (second or offered.lower()):
        return 0
    if not first or not second or "und" in (first, second):
        return float("inf")
    # A bare language suits all its regions better than they suit each other.
    is_bare = first.startswith(f"{second}-")
    return langcodes.tag_distance(first, second) + (0.25 if is_bare else 0.5)


def is_right_to_left(tag: str) -> bool:
    script = langcodes.get(standard).maximize().script if (standard := parse(tag)) else None
    return script in ("Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa")
