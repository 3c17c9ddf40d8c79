"""The tags, placeholders and numbers of a completion, which must each stand once."""

import re
from collections import Counter

from rapidfuzz.distance import Levenshtein

from mtcore.text.passage import Passage

_TAG = r"</?\w[^<>]*>"
_TARGET = r"\]\([^()]*\)"  # of a link in Markdown
_BEGUN = re.compile(r"</?(?:\w[^<>]*)?\Z|\]\([^()]*\Z")
_WITHIN_A_WORD = re.compile(r"(?<=\w)\w")
_REACH = 100  # characters by which a typed text may be longer or shorter than its like
_NAME = re.compile(r"</?[\w:.-]*|\]\(")


def rest_of_copy(passage: Passage, typed: str) -> str:
    """What finishes the tag, the link's address or the placeholder in which `typed` ends."""
    copies = _copies(passage)
    owed = list((Counter(copies) - Counter(_pattern(copies).findall(typed))).elements())
    if begun := _BEGUN.search(typed):
        rivals = [each for each in owed + copies if _name(each).startswith(_name(begun[0]))]
        if rivals:
            nearest = min(rivals, key=lambda each: _best_cut(begun[0], each[:-1])[0])
            return nearest[cut_after(begun[0], nearest[:-1]) :]
    last = re.search(r"\S*\Z", typed[-500:])
    word = last[0].lstrip("\"'„“«‚‘(") if last else ""
    begins = (each for each in owed if word and each.startswith(word) and not each[0].isdigit())
    return next(begins, "")[len(word) :]


def cut_after(typed: str, text: str) -> int:
    """The length of the start of `text` that is most like `typed`."""
    return _best_cut(typed, text)[1]


def _best_cut(typed: str, text: str) -> tuple[int, int]:
    """Its misfit, and its place. Unless the text starts just so, that is not within a word."""
    if text.startswith(typed):
        return 0, len(typed)
    near = min(len(typed), len(text))
    cuts = range(max(near - _REACH, 0), min(near + _REACH, len(text)) + 1)
    misfit, _, cut = min(
        (Levenshtein.distance(typed, text[:at]), abs(at - len(typed)), at)
        for at in [at for at in cuts if not _WITHIN_A_WORD.match(text, at)] or cuts
    )
    return misfit, cut


def with_copies_once(passage: Passage, typed: str, head: str, rest: str) -> str:
    """The user may have typed other tags, numbers or placeholders than the decoder put in `head`.

    One that was typed leaves `rest`, and one that is still owed takes its place. A tag is the same
    whatever its attributes.
    """
    pattern = _pattern(_copies(passage))
    spare, owed = Counter(map(_name, pattern.findall(typed))), []
    for copy in pattern.findall(head):
        if spare[_name(copy)]:
            spare[_name(copy)] -= 1
        else:
            owed.append(copy)
    values = [copy for copy in owed if not _NAME.match(copy)]
    tags = "".join(copy for copy in owed if _NAME.match(copy))
    # An element that was left out whole would come back empty.
    emptied = 1
    while emptied:
        tags, emptied = re.subn(r"<([\w:.-]+)[^<>]*></\1>", "", tags)

    def once(match: re.Match[str]) -> str:
        if not spare[name := _name(match[0])]:
            return match[0]
        spare[name] -= 1
        return "" if _NAME.match(name) else values.pop(0) if values else match[0]

    return tags + pattern.sub(once, rest)


def _copies(passage: Passage) -> list[str]:
    return [passage.text[start:stop] for start, stop in passage.copies() if start < stop]


def _pattern(copies: list[str]) -> re.Pattern[str]:
    """It matches no part of a longer number."""
    own = [
        r"(?<!\d)" * each[0].isdigit() + re.escape(each) + r"(?!\d)" * each[-1].isdigit()
        for each in sorted(set(copies), key=len, reverse=True)
    ]
    return re.compile("|".join([_TAG, _TARGET, *own]))


def _name(copy: str) -> str:
    return match[0] if (match := _NAME.match(copy)) else copy
