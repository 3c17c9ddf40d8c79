"""Finds bonds: sets of source words and of target words of which a pair has equally many.

{not, no, cannot, *n't} and {nicht, kei*} are one. A bond grows from a frequent word. In turn, each
side gains the word or pattern that best accounts for the pairs in which it falls short. A word that
merely comes along, as "konnte" does with "nicht", accounts for none of those, and so stays out.
No link is read, since the aligner's mistakes are what a bond must make up for.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.models.meaning.words import Wording

SEEDS = 40  # the most frequent words of each side
MOST_STEPS = 7
LEAST_PRECISION = 0.25  # the share of a member's uses that must make up for a shortfall
LEAST_EVIDENCE = 7.0  # a log likelihood ratio
PATTERN_DOUBT = 2.0  # the further evidence that a pattern needs, there being so many
LEAST_AGREEMENT = 0.5
_TRIED = 4  # candidates for one step


class Members:
    """One side of a bond. `words` is a mask, and `counts` has how many each sentence holds."""

    def __init__(self, side: Wording, totals: np.ndarray) -> None:
        self.side = side
        self.names: list[str] = []
        self.words = np.zeros(len(side.spellings), bool)
        self.counts = np.zeros(side.size, np.int64)
        self._uses = totals  # of each pattern, by words that are no members yet

    def add(self, pattern: int) -> None:
        new = self._new_words(pattern)
        self.names.append(self.side.patterns.names[pattern])
        self.words |= new
        self.counts += self.side.per_sentence(new)
        self._uses = self._uses - _by_pattern(self.side, self.side.counts * new)

    def grow(self, wanted: np.ndarray, least: float = LEAST_EVIDENCE) -> bool:
        """Add the member that brings `counts` nearest to `wanted`, if one is borne out."""
        side, lack = self.side, np.maximum(wanted - self.counts, 0)
        is_short = (lack > 0)[side.sentences]
        hits = _by_pattern(side, side.tally(is_short) * ~self.words)
        chance = max(np.count_nonzero(is_short) / (len(is_short) + 1), 0.005)
        found = np.flatnonzero(
            (hits >= 2) & (hits >= max(LEAST_PRECISION, 2 * chance) * self._uses)
        )
        hits, uses = hits[found], self._uses[found]
        rate, doubt = np.minimum(hits / uses, 0.999), PATTERN_DOUBT * (found >= len(side.spellings))
        evidence = hits * np.log(rate / chance) + (uses - hits) * np.log((1 - rate) / (1 - chance))
        gains = {}
        for at in np.argsort(doubt - evidence, kind="stable")[:_TRIED]:
            if evidence[at] - doubt[at] >= least:
                added = side.per_sentence(self._new_words(found[at]))
                made_up = np.minimum(added, lack)
                doubled = (added - made_up)[wanted > 0].sum()
                if 2 * doubled < made_up.sum():
                    strays = added.sum() - made_up.sum()
                    gain = made_up.sum() - LEAST_PRECISION * strays - doubled - doubt[at] / 2
                    gains[found[at]] = gain
        if gains:
            self.add(max(gains, key=gains.__getitem__))
        return bool(gains)

    def _new_words(self, pattern: int) -> np.ndarray:
        _, words, patterns = self.side.patterns
        matched = np.zeros_like(self.words)
        matched[words[patterns == pattern]] = True
        return matched & ~self.words


class Bond(NamedTuple):
    source: Members
    target: Members

    @property
    def agreement(self) -> float:
        """The overlap of the two sides' counts beyond chance, as in Cohen's kappa."""
        first, second = self.source.counts, self.target.counts
        chance = _overlap(first, np.roll(second, len(second) // 2))
        return (_overlap(first, second) - chance) / max(1 - chance, 1e-9)

    def grow(self, first: int = 0, evidence: float = LEAST_EVIDENCE) -> None:
        """Let the sides gain members in turn, from side `first` on."""
        own, other = self[first], self[1 - first]
        for _ in range(MOST_STEPS):
            if not own.grow(other.counts, evidence) | other.grow(own.counts, evidence):
                break

    def overlaps(self, other: "Bond") -> np.ndarray:
        """For each side, the share of the two bonds' uses that are of the same words."""
        uses = [[own.side.counts * own.words for own in bond] for bond in (self, other)]
        return np.array(list(map(_overlap, *uses)))


def find_bonds(source: Wording, target: Wording) -> Iterator[Bond]:
    """Some may be much alike."""
    totals = [_by_pattern(side, side.counts) for side in (source, target)]
    started = set()
    for first, side in enumerate((source, target)):
        for seed in np.argsort(-side.counts, kind="stable")[:SEEDS]:
            bond = Bond(Members(source, totals[0]), Members(target, totals[1]))
            own, other = bond[first], bond[1 - first]
            own.add(seed)
            if not other.grow(own.counts):
                continue
            heads = bond.source.names[0], bond.target.names[0]
            if heads not in started:
                started.add(heads)
                bond.grow(1 - first)
                if bond.agreement >= LEAST_AGREEMENT:
                    yield bond


def _by_pattern(side: Wording, by_word: np.ndarray) -> np.ndarray:
    names, words, patterns = side.patterns
    kept = by_word[words]
    used = np.flatnonzero(kept)
    return np.bincount(patterns[used], kept[used], len(names))


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return 2 * np.minimum(first, second).sum() / max(first.sum() + second.sum(), 1)
