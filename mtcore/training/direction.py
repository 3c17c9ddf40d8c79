"""Tells whether a dev or test set has its two languages the wrong way round."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from mtcore.corpus.text import Text
from mtcore.models.phrases.table import PhraseTable
from storage.artifacts.artifact import Artifact
from storage.errors import InputError

# How much more each side must resemble the other language, as a cosine. Sides that are nearly one
# language, as in spelling correction, stay below it either way.
_MARGIN = 0.05
_PLACES, _LINES_AT_EACH = 4, 500
_WORDS = 10_000


def sample(text: Text) -> list[str]:
    """Lines from a few places, since a corpus may be sorted."""
    starts = range(0, text.lines, max(text.lines // _PLACES + 1, _LINES_AT_EACH))
    return [line for at in starts for line in text.read(at, at + _LINES_AT_EACH).to_strings()]


def known_words(system: Artifact) -> list[list[str]]:
    """An even sample of the words of each side of a system's phrase table."""
    table = PhraseTable.open(system.part("phrases", None))
    return [
        words.spellings(np.arange(0, len(words), len(words) // _WORDS + 1)).to_strings()
        for words in (table.source, table.target)
    ]


def check_direction(
    what: str, sides: Sequence[Text], source: Iterable[str], target: Iterable[str]
) -> None:
    """`source` and `target` are lines or words of the languages that the system has."""
    first, second = (_spelling(sample(side)) for side in sides[:2])
    of_source, of_target = _spelling(source), _spelling(target)
    gains = (
        _cosine(first, of_target) - _cosine(first, of_source),
        _cosine(second, of_source) - _cosine(second, of_target),
    )
    if min(gains) > _MARGIN:
        raise InputError(
            f"The {what} set's sides seem to be swapped: its source, {sides[0].name}, is in the "
            f"target language, and its reference, {sides[1].name}, in the source language. "
            "Exchange the two."
        )


def _spelling(lines: Iterable[str]) -> Counter[str]:
    """How many distinct words have each run of three characters."""
    words = {f" {word[:100]} " for line in lines for word in line[:2000].lower().split()}
    return Counter(word[at : at + 3] for word in words for at in range(len(word) - 2))


def _cosine(first: Counter[str], second: Counter[str]) -> float:
    lengths = math.hypot(*first.values()) * math.hypot(*second.values())
    return sum(count * second[key] for key, count in first.items()) / (lengths or 1.0)
