"""Keeps a translation from losing or adding a negation, and from dropping a content word.

Both are judged on an option's words alone, so they hold for the options of every source. A phrase
may leave a negation to a later one, as "could not" → "konnte" does to "open file" → "Datei nicht
öffnen". The search carries that debt in its state, and a translation that ends with one loses.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mtcore.models.meaning.stored import BONDS, PART, Losses, Meaning, opened
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.beam.records import Derivations, record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.options.base import Listed, Options, OptionSource, Request, listed_options
from mtcore.search.options.unknown import UNKNOWN_PENALTY, UNKNOWN_WORD_SCORE
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.jit import inline, leaf

# Each field has a signed byte for each bond.
STATE = record(lost="i4", added="i4")
_MOST_OWED = 100
_KEPT_WORDS = 1 << 16

# Its scores: the debts that each phrase leaves open, and those that the translation ends with.
NEGATION = Feature(
    "Negation0", (0.1, 300.0), STATE, tuned=(True, False), description="the count of negations"
)
# Dropping a word costs more than copying it as unknown.
OMISSION = Feature("Omission0", (150.0,), tuned=False, description="the count of dropped words")


class Debts(NamedTuple):
    """What each pair adds to the fields of the STATE."""

    lost: np.ndarray
    added: np.ndarray


class Omissions(Model):
    feature = OMISSION

    def __init__(self, meaning: Meaning) -> None:
        self._meaning = meaning

    def prepare(self, batch: Fetched) -> Scorer:
        return Scorer(-_losses(self._meaning, batch).dropped[:, None])


class Negations(Model):
    feature = NEGATION

    def __init__(self, meaning: Meaning) -> None:
        self._meaning = meaning

    def spelled_out(self, word: str) -> list[str]:
        return self._meaning.spelled_out(word)

    def prepare(self, batch: Fetched) -> Scorer:
        losses = _losses(self._meaning, batch)
        rows = np.flatnonzero(losses.lost.view(np.int32) | losses.added.view(np.int32))
        debts, estimates = [], np.zeros((len(losses.lost), 2))
        for counts, unmatched in (
            (losses.lost, losses.unmatched[:, 1]),
            (losses.added, losses.unmatched[:, 0]),
        ):
            # A lesson or a draft may say it with a word that the corpus never used for it.
            own = counts.copy()
            own[rows] -= np.clip(own[rows], 0, unmatched[rows, None])
            estimates[rows, 0] -= np.maximum(own[rows], 0).sum(axis=1)
            debts.append(own.view(np.int32).ravel())
        return Scorer(estimates, extend, Debts(*debts))


class PlainNegations:
    """The last resort for a negation that the table has no way to keep within its own phrase.

    It costs as much as an unknown word.
    """

    features = ()

    def __init__(self, meaning: Meaning, table: PhraseTable) -> None:
        self._meaning, self._table = meaning, table
        self._offer = functools.lru_cache(_KEPT_WORDS)(self._target)

    def fetch(self, request: Request) -> Options:
        scores = {UNKNOWN_PENALTY: [UNKNOWN_WORD_SCORE]}
        listed = [
            Listed(number, at, at + 1, target, [(0, each) for each in range(len(target))], scores)
            for number, words in enumerate(request.sentences.tokens())
            for at, target in enumerate(map(self._offer, words))
            if target and request.wanted[request.sentences.offsets[number] + at]
        ]
        return listed_options(request, listed)

    def _target(self, word: str) -> list[str]:
        meaning = self._meaning
        if plain := meaning.plain_targets(word):
            source = meaning.source_words([word])
            for entry in self._table.translations(word):
                if (
                    meaning.compare(source, meaning.target_words(entry.target.split())).lost.max()
                    <= 0
                ):
                    return []
        return plain


def _losses(meaning: Meaning, batch: Fetched) -> Losses:
    if PART not in batch.shared:
        options, places = batch.options, batch.phrase_words
        source = meaning.source_words(batch.sentences.words.to_strings())
        target = meaning.target_words(batch.vocabulary.words.to_strings())
        batch.shared[PART] = meaning.losses(
            Ragged(source[places.data], places.offsets),
            Ragged(target[options.targets.data], options.targets.offsets),
            options.starts,
        )
    return batch.shared[PART]


def meaning_models(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    if PART not in parts:
        return []
    meaning = opened(parts[PART])
    return [Negations(meaning), Omissions(meaning)]


def last_resorts(parts: Mapping[str, Artifact], table: PhraseTable) -> list[OptionSource]:
    return [PlainNegations(opened(parts[PART]), table)] if PART in parts else []


def with_debts_paid(
    found: Derivations,
    weights: np.ndarray,
    columns: slice,
    search: Callable[[np.ndarray, np.ndarray], Derivations],
) -> Derivations:
    """The beam may have lost every way to pay a debt. Such a sentence is searched again.

    A debt then counts as unpaid as soon as it is carried, so each phrase brings its own negation.
    """
    carried, unpaid = columns.start, columns.start + 1
    best = found.offsets[:-1]
    owing = np.flatnonzero(found.features[best, unpaid] < 0)
    if not len(owing):
        return found
    strict = weights.copy()
    strict[carried] += weights[unpaid]
    again = search(strict, owing)
    again.features[:, unpaid] += again.features[:, carried]
    better = np.flatnonzero(again.scores[again.offsets[:-1]] > found.scores[best[owing]])
    places = np.arange(len(best))
    places[owing[better]] = len(best) + better
    return found.followed_by(again).of_sentences(places)


@inline
def _sum(first: int, second: int) -> tuple[int, int]:
    """Two fields added byte by byte, and the total of the bytes that are above 0."""
    field = owed = 0
    for shift in range(0, 8 * BONDS, 8):
        count = _signed(first >> shift) + _signed(second >> shift)
        count = max(min(count, _MOST_OWED), -_MOST_OWED)
        field, owed = field | (count & 0xFF) << shift, owed + max(count, 0)
    return (field ^ 1 << 31) - (1 << 31), owed


@inline
def _signed(byte: int) -> int:
    return int(((np.int64(byte) & 0xFF) ^ 0x80) - 0x80)


@leaf
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    lost, added = held[0].lost[move.pair], held[0].added[move.pair]
    after.lost = after.added = owed = 0
    if lost | added | before.lost | before.added:
        after.lost, lacking = _sum(before.lost, lost)
        after.added, surplus = _sum(before.added, added)
        owed = lacking + surplus
    scores[0], scores[1] = (0, -owed) if move.complete else (-owed, 0)
