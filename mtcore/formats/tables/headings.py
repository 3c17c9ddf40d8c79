"""Which columns of a table hold the source and the target, by what their headings say."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import langcodes

from mtcore.formats.languages import Languages, direction, settle, sides
from mtcore.formats.tables.dialect import Locate, Row
from mtcore.text.languages import best_match, parse
from storage.errors import InputError

_SIDE = (re.compile("source|src|original|terms?"), re.compile("target|tgt|trg|translation"))
_FILLER = re.compile("text|term|sentence|segment|string|language")
_TAG = re.compile(r"[a-z]{2,3}([-_]([a-z]{2}|[a-z]{4}|\d{3}))*")
# Indonesian and Norwegian, but far more often the heading of a row's number.
_COUNTERS = ("id", "no", "nr", "lg")
_NAMED_IN = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "ja", "zh")
_MOST_TITLES, _MOST_LETTERS = 10, 40


class Header(NamedTuple):
    """`columns` count from 0. `languages` are those wanted, with what the header adds to them."""

    row: Row
    columns: tuple[int, int]
    languages: Languages


def find_header(
    rows: Sequence[Row], wanted: Languages, locate: Locate, given: Sequence[int] = ()
) -> Header | None:
    """The first of the filled `rows` that names both sides, if only titles stand above it.

    Where the two columns are `given`, only their headings count.
    """
    # In a list of words, "es" and "it" are a pair, unless they are the languages that are wanted.
    is_words = sum(" " in "".join(row.fields) for row in rows) < len(rows) / 2
    widest = 0
    for at, row in enumerate(rows[:_MOST_TITLES]):
        filled = sum(map(bool, row.fields))
        if filled > widest or row.line > rows[at - 1].next_line:
            if given:
                chosen = [row.fields[column] for column in given if column < len(row.fields)]
                if named_sides(chosen, (None, None), locate(row.line)):
                    return Header(row, (given[0], given[1]), wanted)
            elif named := named_sides(row.fields, wanted, locate(row.line), is_words):
                return Header(row, *named)
            widest = max(filled, widest)
    return None


def named_sides(
    headings: Sequence[str], wanted: Languages, place: str, may_be_words: bool = False
) -> tuple[tuple[int, int], Languages] | None:
    """Languages, as in `en`, `German` or `Source (de-AT)`, count before `source` and `target`."""
    read = [_read(heading, wanted) for heading in headings]
    by_side = [[at for at, (side, _) in enumerate(read) if side == each] for each in (0, 1)]
    columns = {tag: at for at, (_, tag) in reversed(list(enumerate(read))) if tag}
    if len(columns) > 2 or all(by_side):
        columns = {tag: at for tag, at in columns.items() if tag not in _COUNTERS or tag in wanted}
    if len(columns) < 2:
        return ((by_side[0][0], by_side[1][0]), wanted) if all(by_side) else None
    tags = tuple(sorted(columns, key=lambda tag: (read[columns[tag]][0] != 0, columns[tag])))
    is_foreign = any(wanted) and not any(best_match(each, tags) for each in wanted if each)
    if is_foreign and may_be_words and all(len(headings[at]) == 2 for at in columns.values()):
        return None
    languages = wanted if all(wanted) else settle({place: Counter([(tags, False)])}, wanted)
    source, target = sides(tags, languages)
    if source is None or target is None:
        raise InputError(
            f"{place} has columns in {', '.join(tags)}, but the direction is "
            f"{direction(languages)}. Leave the file out, or check the languages."
        )
    return (columns[tags[source]], columns[tags[target]]), languages


def _read(heading: str, wanted: Languages) -> tuple[int | None, str | None]:
    """The side and the language that a heading names. With any other word, it names neither."""
    if len(heading) > _MOST_LETTERS:
        return None, None
    heading = heading.casefold()
    if tag := _language(heading, wanted):
        return None, tag
    words = re.findall(r"[^\W_]+(?:-\w+)*", heading)
    side = next((at for at in (1, 0) if any(map(_SIDE[at].fullmatch, words))), None)
    rest = [word for word in words if not any(each.fullmatch(word) for each in (*_SIDE, _FILLER))]
    spellings = (mark.join(rest) for mark in "- " if 0 < len(rest) < len(words))
    tag = next(filter(None, (_language(each, wanted) for each in spellings)), None)
    return (side, tag) if tag or not rest else (None, None)


@functools.lru_cache(1024)
def _language(text: str, wanted: Languages) -> str | None:
    """Many words are some small language's tag or name, so of those only wanted ones count."""
    tag = parse(text) if _TAG.fullmatch(text) else None
    if tag and (len(text) != 3 or best_match(tag, filter(None, wanted))):
        return tag
    name = text.partition("(")[0].strip()
    if not name.replace(" ", "").isalpha() or name.count(" ") > 1:
        return None
    try:
        language = langcodes.find(text)
    except LookupError:
        return None
    if len(language.language or "") > 2 and language.language not in wanted:
        return None
    for written_in in (*_NAMED_IN, language):
        if name in (
            each(written_in).casefold() for each in (language.language_name, language.display_name)
        ):
            return language.to_tag()
    return None
