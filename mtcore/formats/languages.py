"""One direction for all the files of a corpus, and the two texts of an entry that follow it."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import combinations, islice

from mtcore.formats.entries import MESSAGE_IDS, Entry
from mtcore.text.languages import best_match, parse, same_language
from storage.errors import InputError

Languages = tuple[str | None, str | None]
Tags = tuple[str | None, ...]
# How many entries have each list of languages, with whether the first is known to be the source.
Census = Counter[tuple[Tags, bool]]

_SURVEYED_ENTRIES = 2000
_NO_LANGUAGE = ("", "*all*", "und", "x-none", "ll")

log = logging.getLogger("mtflows")


def tag_of(written: str | None) -> str | None:
    """A file's language tag, in its standard form if it has one."""
    written = (written or "").strip()
    return None if written.lower() in _NO_LANGUAGE else parse(written) or written.lower()


def census_of(entries: Iterable[Entry]) -> Census:
    kinds = ((entry.languages, entry.directed) for entry in entries if len(entry.languages) > 1)
    return Counter(islice(kinds, _SURVEYED_ENTRIES))


def settle(files: Mapping[str, Census], given: Languages) -> Languages:
    """`given`, with what it leaves out taken from the files. Most entries decide the direction."""
    source, target = given
    seen, sources, mixed = Counter[str](), Counter[str](), set[Tags]()
    for census in files.values():
        for (written, directed), entries in census.items():
            tags = _named(written, source)
            mixed.add(tags)
            seen.update(dict.fromkeys(filter(None, tags), entries))
            if directed and tags[0]:
                sources[tags[0]] += entries
    if not seen:
        return given
    if not source and not target:
        source = (sources.most_common(1) or [(next(iter(seen)), 0)])[0][0]
        if not all(same_language(source, other) for other in sources):
            log.warning(
                "The files differ in their source language (%s). All are read as from %s. "
                "Choose another direction with --source-lang.",
                ", ".join(sources),
                source,
            )
    others = _others(source or target or "", seen)
    rivals = any(len(set(others).intersection(tags)) > 1 for tags in mixed)
    if rivals or not all(same_language(*two) for two in combinations(others, 2)):
        names = list(files)
        raise InputError(
            f"{names[0]}{' and the other files have' if names[1:] else ' has'} the languages "
            f"{', '.join(seen)}. Name two of them with --source-lang and --target-lang"
            f"{f', in place of {source or target}' * (len(others) == len(seen))}."
        )
    other = others[0] if others else None
    return source or other, target or other


def _others(known: str, seen: Counter[str]) -> list[str]:
    """The tags of other languages or, failing that, of other regions. The commonest is first."""
    tags = [tag for tag, _ in seen.most_common()]
    foreign = [tag for tag in tags if not same_language(known, tag)]
    return foreign or [tag for tag in tags if tag != best_match(known, tags)]


def _named(tags: Tags, source: str | None) -> Tags:
    """Message ids are in the source language or, by gettext's convention, in English."""
    if tags[:1] != (MESSAGE_IDS,):
        return tags
    if source and not (tags[1] and same_language(source, tags[1])):
        return source, tags[1]
    return "en" if tags[1] != "en" else None, tags[1]


@lru_cache(1024)
def sides(written: Tags, wanted: Languages) -> tuple[int | None, int | None]:
    """Which of an entry's texts are the source and the target, by the best match of their tags."""
    tags = _named(written, wanted[0])
    if not all(tags) or not all(wanted) or wanted[0] == wanted[1]:
        return (0, 1) if len(tags) == 2 and fits(tags, wanted) else (None, None)
    # Between en and en-GB, a text in en-US may only stand for the nearer of the two.
    nearer = {tag: best_match(tag, filter(None, wanted)) for tag in tags if tag}
    source, target = (
        best_match(side or "", [tag for tag in nearer if nearer[tag] == side]) for side in wanted
    )
    return tags.index(source) if source else None, tags.index(target) if target else None


def fits(found: Tags, wanted: Languages) -> bool:
    """Whether a source and a target language are those wanted, as far as both are known."""
    return all(
        not ours or theirs in (None, MESSAGE_IDS) or same_language(ours, theirs or "")
        for theirs, ours in zip(found, wanted, strict=True)
    )


def direction(languages: Tags) -> str:
    """In words, such as "from en to de"."""
    known = [(w, tag) for w, tag in zip(("from", "to"), languages, strict=True) if tag]
    return " ".join(f"{word} {tag}" for word, tag in known if tag != MESSAGE_IDS)
