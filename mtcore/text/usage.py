"""How one language is written, as a corpus shows it. The steps know nothing else of a language."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from mtcore.text.tokens import is_unspaced, is_word

# The commonest forms are enough to tell a language's habits.
_SAMPLE = 5000
_FUNCTION_WORDS = 50
# German has a capital on about 30% of the words inside a sentence, and English on 1 to 3%.
_NOUN_SHARE = 0.2
_ABBREVIATION_SHARE = 0.5
_INITIAL_OR_CONSONANTS = re.compile(
    r"[^\W\d_]|[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}"
)

GREEK_ACCENTS = str.maketrans("άέήίόύώΆΈΉΊΌΎΏ", "αεηιουωΑΕΗΙΟΥΩ")
_INVISIBLE = re.compile("[\u0307\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_FOLDED = GREEK_ACCENTS | str.maketrans("ı’‘ʼ´‐‑", "i''''--")


def fold(word: str) -> str:
    """What the forms of a word share, whatever their case, apostrophe or invisible characters."""
    if word.isascii():
        return word.lower()
    return _INVISIBLE.sub("", word.casefold()).translate(_FOLDED)


@dataclass(frozen=True)
class Usage:
    """With no arguments, that of a language of which nothing is known.

    `counts` has the tokens, commonest first. It leaves out of a count the places where a capital
    says nothing, such as a sentence's start, so a count may be 0. "Dr." counts "Dr" before a
    period that does not end its line.
    """

    language: str | None = None  # which only the first release's steps go by
    counts: Mapping[str, int] = field(default_factory=dict)
    name_contexts: frozenset[str] = frozenset()  # see names.py
    keeps_rare_words: bool = False  # they are mostly their own translations
    numbers_placeholders: bool = False  # the corpus has such as %2$s
    has_base: bool = False  # a neural model translates the words that the corpus lacks

    @functools.cached_property
    def _usual(self) -> dict[str, str]:
        forms = list(self.counts)[::-1]
        return dict(zip(map(fold, forms), forms, strict=True))

    def usual(self, word: str) -> str | None:
        """The commonest form of a word, if any form is known."""
        return self._usual.get(fold(word))

    def is_abbreviation(self, word: str) -> bool:
        """Whether a period after this word is likelier than not to stand within a sentence."""
        if len(word) > 1 and (inner := self.counts.get(f"{word}.")):
            return inner > _ABBREVIATION_SHARE * self.counts.get(word, 0)
        is_unknown = len(word) <= 3 and word.istitle() and not self.usual(word)
        is_cased = word.lower() != word.upper()
        return is_unknown or (is_cased and bool(_INITIAL_OR_CONSONANTS.fullmatch(word)))

    @functools.cached_property
    def commonest(self) -> frozenset[str]:
        """Articles, prepositions and the like."""
        return frozenset(itertools.islice(filter(str.islower, self.counts), _FUNCTION_WORDS))

    def has(self, character: str) -> bool:
        return character in self._characters

    def upper(self, text: str) -> str:
        """In capitals. Turkish has a dot on the capital of i, and Greek capitals have no accent."""
        return self._dotted(text).upper().translate(GREEK_ACCENTS)

    def capitalized(self, word: str) -> str:
        return self._dotted(word[:1]).title() + word[1:]

    @functools.cached_property
    def capitalizes_nouns(self) -> bool:
        return self._share(str.istitle) > _NOUN_SHARE

    @functools.cached_property
    def has_spaces(self) -> bool:
        return self._share(is_unspaced) < 0.25

    @functools.cached_property
    def _has_dotless_i(self) -> bool:
        return self._share(lambda word: "ı" in word) > 0.02

    @functools.cached_property
    def _characters(self) -> frozenset[str]:
        return frozenset("".join(self.counts))

    def _dotted(self, text: str) -> str:
        return text.replace("i", "İ") if self._has_dotless_i else text

    def _share(self, test: Callable[[str], bool]) -> float:
        words = [
            each for each in itertools.islice(self.counts.items(), _SAMPLE) if is_word(each[0])
        ]
        total = sum(count for _, count in words)
        return sum(count for word, count in words if test(word)) / (total or 1)
