"""Binds a negation to the word with which it makes one translation: hidden, "nicht sichtbar".

Otherwise that word would be learned alone, and say the opposite in other sentences.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mtcore.models.meaning.stored import BONDS, OWES, PAYS, Meaning
from mtcore.translator.lessons.aligning import AlignedPair


class Bound(NamedTuple):
    links: list[tuple[int, int]]
    negated: tuple[int, int] | None = None  # the positions of a negation and of its word


def bind_negation(pair: AlignedPair, changed: Collection[int], meaning: Meaning) -> Bound | None:
    """`changed` are the source words that lack their usual translation.

    None if the target has a negation to spare, and it is not plain which of them that translates.
    """
    source, target = meaning.source_words(pair.source), meaning.target_words(pair.target)
    allowed = _bonds(source, OWES) | _bonds(source, PAYS)
    allowed[list(changed)] = _bonds(source, OWES)[list(changed)]
    written = _bonds(target, OWES)
    if not changed or (written.sum(0) <= allowed.sum(0)).all():
        return Bound(pair.links)
    at, *others = np.flatnonzero(written.any(1)).tolist()
    if others:
        return None
    for partner in at + 1, at - 1:
        if {i for i, j in pair.links if j == partner} >= {*changed}:
            links = [(i, j) for i, j in pair.links if j != at] + [(i, at) for i in changed]
            return Bound(sorted(links), (at, partner))
    return None


def _bonds(codes: np.ndarray, first_bit: int) -> np.ndarray:
    """(words, BONDS)"""
    return codes[:, None] >> first_bit + np.arange(BONDS) & 1
