"""The flag "untranslated": a word of the source is left standing in the translation.

A name may stand, and so may a word that the corpus's translations have too.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

from mtcore.models.phrases.table import PhraseTable
from mtcore.text.segment import Segment
from mtcore.text.steps.casing import sentence_starts
from mtcore.text.tokens import is_word
from mtcore.text.usage import Usage, fold
from mtcore.translator.checks.checked import Checked, Known
from storage.columns import Ragged

_SHORTEST = 3  # letters. A shorter word is a unit, a key or a variable.
_LONGEST_MINOR_WORD = 4  # which a title may leave in lowercase
_STEM, _ENDING = 5, 2  # letters, at least and at most
_KEPT_WORDS, _STEMMED_WORDS = 100_000, 20_000


def leaves_a_word(checked: Checked, known: Known) -> bool:
    """A word that a person left standing is meant so."""
    if checked.origin != "model" or known.source.usage.keeps_rare_words:
        return False
    is_target_word = known.loaded(_target_words)
    for segment, pair in zip(checked.passage.segments, checked.sentences, strict=True):
        for at in _standing(segment, pair.target):
            word = segment.tokens[at]
            if is_target_word(word) or _is_name(segment, at, known.source.usage):
                continue
            # A label such as "Indexes" is French too, if the translations have "index".
            stem = fold(word)[: max(len(word) - _ENDING, _STEM)]
            if not (word.istitle() and stem in known.loaded(_target_stems)):
                return True
    return False


def _standing(segment: Segment, target: list[str]) -> Iterator[int]:
    written = set(target)
    for at, token in enumerate(segment.tokens):
        is_standing = token in written and len(token) >= _SHORTEST and is_word(token)
        if is_standing and not any(term.start <= at < term.stop for term in segment.forced):
            yield at


def _is_name(segment: Segment, at: int, usage: Usage) -> bool:
    """A capital says nothing at a sentence's start or in a title, nor on a noun in German."""
    word = segment.tokens[at]
    if not word.istitle():
        return not (word.islower() or word.lower() == word.upper())
    if usage.capitalizes_nouns:
        return at in segment.names
    if at in sentence_starts(segment.tokens, usage):
        return False
    typed = (segment.text[start:stop] for start, stop in segment.spans)
    return any(each.islower() and len(each) > _LONGEST_MINOR_WORD for each in typed)


def _target_stems(known: Known) -> frozenset[str]:
    words = map(fold, itertools.islice(known.target.usage.counts, _STEMMED_WORDS))
    return frozenset(word[:size] for word in words for size in range(_STEM, len(word) + 1))


def _target_words(known: Known) -> Callable[[str], bool]:
    """Text steps hold the commonest words in any case, and the phrase table holds all."""
    usual = known.target.usage.usual
    vocabulary = PhraseTable.open(known.system.part("phrases", None)).target

    @functools.lru_cache(_KEPT_WORDS)
    def is_target_word(word: str) -> bool:
        return bool(usual(fold(word))) or bool(vocabulary.ids(Ragged.of_strings([word]))[0] >= 0)

    return is_target_word
