"""A glossary, and where its terms stand in a text."""

import bisect
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtcore.text.forms import forms_in
from mtcore.text.passage import Passage
from mtcore.text.segment import Forced, Segment, Span
from mtcore.text.steps.chain import Steps
from storage.artifacts.manifest import fingerprint
from storage.errors import InputError

LONGEST_TERM = 500  # characters
# Turkish has two letters i, whose capitals must not keep a term from matching.
_ALIKE = str.maketrans({"’": "'", "İ": "i", "ı": "i", "\u00ad": None})


class Term(NamedTuple):
    """One with an empty `target` is not translated. `place` names it in an error."""

    source: str
    target: str
    place: str = ""


def folded(text: str) -> str:
    """The same for texts that differ only in case, spacing or the coding of accents."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_ALIKE).casefold().split())


class Glossary:
    def __init__(self, terms: Iterable[Term] = (), name: str = "The glossary") -> None:
        self._terms: dict[str, Term] = {}
        for term in terms:
            if max(len(term.source), len(term.target)) > LONGEST_TERM:
                raise InputError(
                    f"{name}, {term.place} is longer than the {LONGEST_TERM} characters that a "
                    "term may have. Teach whole sentences with `mtflows learn`."
                )
            term = Term(*(" ".join(unicodedata.normalize("NFC", text).split()) for text in term))
            first = self._terms.setdefault(folded(term.source), term)
            if folded(first.target or first.source) != folded(term.target or term.source):
                raise InputError(
                    f"{name} gives '{term.source}' two translations: {_told(first)}, and "
                    f"{_told(term)}. Keep one of them."
                )
        self._terms.pop("", None)
        self._keys = sorted(self._terms)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Term]:
        return map(self._terms.__getitem__, self._keys)

    def __or__(self, later: "Glossary") -> "Glossary":
        """Where both have a term, the later one's translation counts."""
        return Glossary((self._terms | later._terms).values()) if self else later

    @property
    def fingerprint(self) -> str:
        return fingerprint([term[:2] for term in self])

    def force(self, passage: Passage, target: Steps) -> None:
        """Make the search use the translation of each term in the passage."""
        for segment in passage.segments:
            for start, stop, term in self._chosen(segment):
                typed = segment.text[segment.spans[start][0] : segment.spans[stop - 1][1]]
                text = term.target or " ".join(typed.split())
                # Only today's steps can put a term's own case and spacing back.
                tokens = target.tokens([text])[0] if target.has_marks else text
                segment.forced.append(Forced(start, stop, tuple(tokens.split(" ")), text))

    def _chosen(self, segment: Segment) -> list[tuple[int, int, Term]]:
        """Of terms that overlap, the longest."""
        chosen, taken = [], set[int]()
        for start, stop, term in sorted(self._matches(segment), key=lambda m: -len(m[2].source)):
            if taken.isdisjoint(range(start, stop)):
                taken.update(range(start, stop))
                chosen.append((start, stop, term))
        return sorted(chosen)

    def _matches(self, segment: Segment) -> Iterator[tuple[int, int, Term]]:
        """A term is matched by its characters, and must start and end where tokens do."""
        text, spans, keys = segment.text, segment.spans, self._keys
        visible = [at for at, (start, stop) in enumerate(spans) if text[start:stop].strip()]
        for rank, first in enumerate(visible):
            for last in visible[rank:]:
                key = folded(text[spans[first][0] : spans[last][1]])
                at = bisect.bisect_left(keys, key)
                if at == len(keys) or not keys[at].startswith(key):
                    break
                if keys[at] == key:
                    yield first, last + 1, self._terms[key]


def _told(term: Term) -> str:
    return f"'{term.target}' in {term.place}" if term.target else f"none in {term.place}"


def term_spans(
    passage: Passage, translation: str, inflected: bool = False
) -> Iterator[tuple[Span, Span] | None]:
    """The characters of each forced term and of its translation, or None where that is missing.

    With `inflected`, its words may have other endings, as a neural base gives them.
    """
    taken: set[Span | None] = set()
    for segment, offset in zip(passage.segments, passage.starts, strict=True):
        for start, stop, _, text in segment.forced:
            # A tag or a menu accelerator may have come to stand within it.
            pattern = r"(?:<[^<>]*>|[\s*_&])*".join(map(re.escape, text.replace(" ", "")))
            places = [match.span() for match in re.finditer(pattern, translation, re.IGNORECASE)]
            if inflected and taken.issuperset(places):
                places += forms_in(translation, text)
            target = min(places, key=taken.__contains__, default=None)
            taken.add(target)
            first, last = segment.spans[start][0], segment.spans[stop - 1][1]
            yield target and (passage.span_in_text(offset + first, offset + last), target)


def missing_terms(passage: Passage, translation: str, inflected: bool = False) -> tuple[str, ...]:
    """The targets of the forced terms that a translation lacks."""
    terms = [term.text for segment in passage.segments for term in segment.forced]
    spans = term_spans(passage, translation, inflected)
    return tuple(term for term, found in zip(terms, spans, strict=True) if not found)
