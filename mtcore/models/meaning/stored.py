"""The "meaning" artifact: each word's part in negation, the content words, and their counterparts.

A kernel sees a word as one integer: a hash of its first letters, above a few bits of flags. So the
forms of a word, and most compounds that begin with it, have the same counterparts.
"""

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import xxhash

from mtcore.models.meaning.words import folded, is_long, patterns_of
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.jit import inline, leaf
from storage.probing import FREE, find_slot

KIND = PART = "meaning"
VERSION = 1
ARRAYS = "words"
SIDES = "source", "target"

BONDS = 4
OWES, PAYS = 0, BONDS  # the first of as many bits as there are BONDS
CONTENT = 1 << 2 * BONDS
LETTERS = 2 * BONDS + 1  # the first bit of the word's length
FLAG_BITS = 16
STEM_LETTERS = 5
COMPOUND = 3  # so many words of one side may be one word of the other
_LEAST_PART = 4  # letters
_LACKING_LETTERS, _LACKING_SHARE = 2.0, 0.1
_MOST = 127
_ONE_ROW = np.arange(2)
_KEPT_TOKENS = 1 << 17


class Losses(NamedTuple):
    """What each pair's target lacks or adds. A count of negations below 0 is one to spare."""

    lost: np.ndarray  # int8 (pairs, BONDS)
    added: np.ndarray  # likewise
    unmatched: np.ndarray  # int8 (pairs, 2): each side's content words with no counterpart
    dropped: np.ndarray  # int8 (pairs): those of the source that nothing can stand for


class Meaning:
    """Reads its arrays when it is first asked. Threads may share one."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        self.length_ratio: float = artifact.statistics["length_ratio"]  # of the target's letters

    def source_words(self, tokens: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._coders[0], tokens), np.int64)

    def target_words(self, tokens: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._coders[1], tokens), np.int64)

    def losses(self, source: Ragged, target: Ragged, starts: np.ndarray) -> Losses:
        """Row i of `source` is paired with the rows of `target` from `starts[i]` to the next."""
        shapes = (target.rows, BONDS), (target.rows, BONDS), (target.rows, 2), target.rows
        losses = Losses(*(np.zeros(shape, np.int8) for shape in shapes))
        _compare(self._counterparts, self.length_ratio, source, target, starts, losses)
        return losses

    def compare(self, source: np.ndarray, target: np.ndarray) -> Losses:
        """Of one pair."""
        first, second = (Ragged(own, _ONE_ROW * len(own)) for own in (source, target))
        return self.losses(first, second, _ONE_ROW)

    def spelled_out(self, token: str) -> list[str]:
        """A source word that ends in a negation as two words, "could" and "not". Or none."""
        word, learned = folded(token), self._artifact.statistics
        for ending in learned["fused_endings"]:
            stem, plain = word.removesuffix(ending), learned["plain_negation"]
            if stem and stem != word:
                if stem in self.flags[0] and (ending != plain or is_long(stem)):
                    return [stem, plain]
                if ending != plain:
                    return [stem, plain] if is_long(stem) else [plain]
        return []

    def plain_targets(self, token: str) -> list[str]:
        """For a source word that says little but "not", the commonest word of each of its bonds."""
        learned = self._artifact.statistics
        if not (folded(token) == learned["plain_negation"] or self.spelled_out(token)):
            return []
        code, targets = self._coders[0](token), enumerate(learned["plain_targets"])
        return list(dict.fromkeys(word for at, word in targets if word and code >> OWES + at & 1))

    @functools.cached_property
    def _arrays(self) -> dict:
        return self._artifact.arrays(ARRAYS)

    @functools.cached_property
    def _counterparts(self) -> np.ndarray:
        keys = self._arrays["counterparts"].astype(np.int64)
        table = np.full(3 * len(keys) + 1, FREE, np.int64)
        _fill_table(table, keys)
        return table

    @functools.cached_property
    def flags(self) -> list[dict[str, int]]:
        """Of each side's words."""
        arrays = self._arrays
        return [
            dict(zip(arrays[side].to_strings(), arrays[f"{side}-flags"].tolist(), strict=True))
            for side in SIDES
        ]

    @functools.cached_property
    def _coders(self) -> list[Callable[[str], int]]:
        kept = functools.lru_cache(_KEPT_TOKENS)
        return [kept(functools.partial(self._code, side)) for side in range(2)]

    def _code(self, side: int, token: str) -> int:
        word = folded(token)
        flags = self.flags[side].get(word)
        return word_code(word, self._guessed_flags(side, word) if flags is None else flags)

    def _guessed_flags(self, side: int, word: str) -> int:
        """A word that the corpus lacks pays if it looks like a negation, but seldom owes.

        One that was copied from the other language pays as it does there.
        """
        if side == 0 and (parts := self.spelled_out(word)):
            return self.flags[0][parts[-1]]
        flags = self.flags[1 - side].get(word, 0) & (CONTENT - (1 << PAYS))
        patterns = set(patterns_of(word, self.flags[side]))
        for number, names in enumerate(self._artifact.statistics["negations"]):
            flags |= (not patterns.isdisjoint(names[side])) << PAYS + number
        return flags | CONTENT * is_long(word)


_OPEN: weakref.WeakValueDictionary[str, Meaning] = weakref.WeakValueDictionary()


def opened(artifact: Artifact) -> Meaning:
    """The search and the checks of a system share one."""
    return _OPEN.setdefault(artifact.data(), Meaning(artifact))


def word_code(word: str, flags: int) -> int:
    """What is no word has the code 0."""
    stem = xxhash.xxh32_intdigest(word[:STEM_LETTERS].encode(errors="replace"))
    return stem << FLAG_BITS | min(len(word), _MOST) << LETTERS | flags if word else 0


def pair_key(source: int, target: int) -> int:
    """Of two codes, or two arrays of them. It has 32 bits."""
    return ((source >> FLAG_BITS) * 0x2545F491 + (target >> FLAG_BITS)) & 0xFFFFFFFF


_pair_key = inline(pair_key)


@leaf
def _fill_table(table: np.ndarray, keys: np.ndarray) -> None:
    for key in keys:
        table[find_slot(table, key)] = key


@inline
def _are_counterparts(table: np.ndarray, source: int, target: int) -> bool:
    if source == 0 or target == 0:
        return False
    if source >> FLAG_BITS == target >> FLAG_BITS:
        return True
    return table[find_slot(table, _pair_key(source, target))] != FREE


@inline
def _unmatched(table: np.ndarray, own: np.ndarray, others: np.ndarray, is_source: bool) -> int:
    count = 0
    for word in own:
        if word & CONTENT:
            count += 1
            for other in others:
                source, target = (word, other) if is_source else (other, word)
                if _are_counterparts(table, source, target):
                    count -= 1
                    break
    return min(count, _MOST)


@inline
def _letters(word: int) -> int:
    return word >> LETTERS & _MOST


@inline
def _is_short(ratio: float, source: np.ndarray, target: np.ndarray) -> bool:
    """People paraphrase, so a word counts as dropped only where the target has too few letters."""
    given = written = 0
    for word in source:
        given += _letters(word)
    for word in target:
        written += _letters(word)
    return given - written / ratio >= max(_LACKING_LETTERS, _LACKING_SHARE * given)


@inline
def _compound_parts(table: np.ndarray, ratio: float, source: np.ndarray, target: np.ndarray) -> int:
    """How many source words may hide in words that are much longer than their counterparts."""
    parts = 0
    for word in target:
        letters = 0
        for other in source:
            letters += _letters(other) * _are_counterparts(table, other, word)
        parts += max(int(_letters(word) - ratio * letters), 0) // _LEAST_PART if letters else 0
    return parts


@inline
def _negations(words: np.ndarray, bond: int) -> tuple[int, int]:
    """How many words owe, and how many only pay."""
    owing = paying = 0
    for word in words:
        owing += word >> OWES + bond & 1
        paying += word >> PAYS + bond & 1
    return min(owing, _MOST // 2), min(paying - owing, _MOST // 2)


@leaf
def _compare(
    table: np.ndarray,
    ratio: float,
    sources: Ragged,
    targets: Ragged,
    starts: np.ndarray,
    losses: Losses,
) -> None:
    for row in range(len(starts) - 1):
        source = sources.data[sources.offsets[row] : sources.offsets[row + 1]]
        flags = 0
        for word in source:
            flags |= word
        for pair in range(starts[row], starts[row + 1]):
            target, both = targets.data[targets.offsets[pair] : targets.offsets[pair + 1]], flags
            for word in target:
                both |= word
            if both & CONTENT - 1:
                for bond in range(BONDS):
                    owed, allowed = _negations(source, bond)
                    written, implied = _negations(target, bond)
                    # Two words that only pay, such as "pending" and "unerledigt", cancel out.
                    losses.lost[pair, bond] = owed - written - max(implied - allowed, 0)
                    if bond == 0:  # The others are too doubtful to forbid a word.
                        losses.added[pair, 0] = written - owed - max(allowed - implied, 0)
            lacking = losses.unmatched[pair, 0] = _unmatched(table, source, target, True)
            if lacking or both & CONTENT - 1:  # Else no one needs the count.
                spare = losses.unmatched[pair, 1] = _unmatched(table, target, source, False)
                lacking -= COMPOUND * spare
            if lacking > 0 and _is_short(ratio, source, target):
                lacking -= _compound_parts(table, ratio, source, target)
                losses.dropped[pair] = max(lacking, 0)
