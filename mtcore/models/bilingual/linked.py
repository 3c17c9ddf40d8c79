"""Pairs with word links. Training reads sentence pairs, and the decoder phrase pairs, in this form.

A word is known by a hash of its spelling, so no process needs a corpus's whole vocabulary.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, leaf

if TYPE_CHECKING:
    from mtcore.corpus.text import Text

NO_LINK = -1
PREFIX_LETTERS, SUFFIX_LETTERS = 4, 3
WHOLE, PREFIX, SUFFIX = 0, 1, 2
FNV_BASIS, FNV_PRIME = -0x340D631B7BDDDCDB, 0x100000001B3


class LinkedCorpus(NamedTuple):
    """Tokens on both sides, and their Pharaoh links."""

    source: "Text"
    target: "Text"
    links: "Text"


class Links(NamedTuple):
    """The links of all pairs. Positions count the words of all pairs, end to end."""

    source_offsets: np.ndarray  # (pairs + 1)
    target_offsets: np.ndarray  # (pairs + 1)
    sources: np.ndarray  # (links)
    targets: np.ndarray  # (links)
    lows: np.ndarray  # (target words) the first source word that it is linked to, or NO_LINK
    highs: np.ndarray  # (target words) the last
    fertilities: np.ndarray  # (source words) how many links it has

    @staticmethod
    def of(source_offsets: np.ndarray, target_offsets: np.ndarray, links: Ragged) -> "Links":
        """Each row of `links` is source, target, source, ... within its pair."""
        flat, counts = links.data.ravel(), links.lengths // (2 if links.data.ndim == 1 else 1)
        sources = np.repeat(source_offsets[:-1].astype(np.int32), counts) + flat[::2]
        targets = np.repeat(target_offsets[:-1].astype(np.int32), counts) + flat[1::2]
        highs = np.full(target_offsets[-1], NO_LINK, np.int32)
        np.maximum.at(highs, targets, sources)
        lows = highs.copy()
        np.minimum.at(lows, targets, sources)
        fertilities = np.bincount(sources, minlength=source_offsets[-1]).astype(np.int32)
        return Links(source_offsets, target_offsets, sources, targets, lows, highs, fertilities)

    def affiliations(self) -> np.ndarray:
        """For each target word, the middle of the source words that it translates.

        One with no link takes that of the next word that has one, or else of the last before it
        (Devlin et al. 2014).
        """
        found = (self.lows + self.highs) // 2
        _inherit(self.source_offsets, self.target_offsets, found)
        return found

    def visits(self) -> Ragged:
        """For each pair, the source words in the order of their translations, with no repeats."""
        linked = np.flatnonzero(self.lows != NO_LINK)
        middles = (self.lows[linked] + self.highs[linked]) // 2
        is_new = np.diff(middles, prepend=NO_LINK) != 0
        return Ragged(middles[is_new], np.searchsorted(linked[is_new], self.target_offsets))


def spelling_hashes(words: Ragged) -> np.ndarray:
    """(words, 3): the 64-bit FNV-1a of each WHOLE word, of its PREFIX and of its SUFFIX."""
    hashes = np.empty((words.rows, 3), np.int64)
    _hash_spellings(words, hashes)
    return hashes


@leaf
def _inherit(source_offsets: np.ndarray, target_offsets: np.ndarray, found: np.ndarray) -> None:
    for pair in range(len(target_offsets) - 1):
        nearest = source_offsets[pair]
        for word in range(target_offsets[pair], target_offsets[pair + 1]):
            nearest = nearest if found[word] == NO_LINK else found[word]
        for word in range(target_offsets[pair + 1] - 1, target_offsets[pair] - 1, -1):
            nearest = found[word] = nearest if found[word] == NO_LINK else found[word]


@inline
def fnv(hashed: int, value: int) -> int:
    return (hashed ^ np.int64(value)) * FNV_PRIME  # type: ignore[return-value]


@inline
def _starts_letter(byte: int) -> bool:
    return byte & 0xC0 != 0x80


@leaf
def _hash_spellings(words: Ragged, hashes: np.ndarray) -> None:
    for word in range(len(hashes)):
        letters = letter = 0
        for at in range(words.offsets[word], words.offsets[word + 1]):
            letters += _starts_letter(words.data[at])
        whole = prefix = suffix = FNV_BASIS
        for at in range(words.offsets[word], words.offsets[word + 1]):
            byte = words.data[at]
            letter += _starts_letter(byte)
            whole = fnv(whole, byte)
            prefix = whole if letter <= PREFIX_LETTERS else prefix
            suffix = fnv(suffix, byte) if letter > letters - SUFFIX_LETTERS else suffix
        hashes[word, WHOLE], hashes[word, PREFIX], hashes[word, SUFFIX] = whole, prefix, suffix
