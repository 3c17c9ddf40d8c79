"""Tells by its spelling whether a word is a form of another, with no rule of any one language."""

import functools
import unicodedata

import regex
from rapidfuzz.distance import Prefix

from mtcore.text.segment import Span
from mtcore.text.usage import fold

SHORTEST_STEM = 4
LONGEST_ENDING = 3
_WORD = regex.compile(r"<[^<>]*>|(\p{L}(?:[\p{L}\p{M}_&~]|[-'’]\p{L})*)")  # or else a tag


@functools.lru_cache(1 << 16)
def bare(word: str) -> str:
    """Without case or accents, which many languages change as they inflect."""
    letters = unicodedata.normalize("NFD", fold(word))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


@functools.lru_cache(1 << 16)
def stem(word: str) -> str:
    """What the forms of a word, and the compounds that hold it, are likely to share."""
    letters = bare(word)
    return letters[: max(len(letters) - 2, SHORTEST_STEM)]


def is_form_of(word: str, given: str, may_lose: int = 2) -> bool:
    """Whether `word` is `given` with another ending, for which `given` `may_lose` some letters."""
    word, given = bare(word), bare(given)
    shared = Prefix.similarity(word, given)
    return word == given or (
        shared >= max(len(given) - may_lose, SHORTEST_STEM) and len(word) - shared <= LONGEST_ENDING
    )


def forms_in(text: str, term: str) -> list[Span]:
    """The places of a term in any of its forms. Tags and menu accelerators are passed over."""
    words, wanted = ([m for m in _WORD.finditer(each) if m[1]] for each in (text, term))
    runs = (words[at : at + len(wanted)] for at in range(len(words) - len(wanted) + 1))
    return [
        (run[0].start(), run[-1].end())
        for run in runs
        if run
        and all(
            is_form_of(regex.sub("[_&~]", "", word[1]), given[1])
            for word, given in zip(run, wanted, strict=True)
        )
    ]
