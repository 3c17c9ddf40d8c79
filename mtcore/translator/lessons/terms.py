"""Finds the words of a pair whose usual translation has been replaced by an unusual one.

The aligner is least sure of just these, since it has never seen the two together. So they are
linked here where it left them alone.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.phrases.table import PhraseTable
from mtcore.translator.lessons.corpus import AlignedPair
from mtcore.translator.lessons.lexicon import TARGET_LEXICAL
from storage.columns import Ragged, take

USUAL = 0.3  # A word whose best translation is less probable has no usual one.
UNUSUAL = 0.1  # A translation that is more probable is no news.
# A pair with more unusual words than this, and one for every few words, is a free translation.
MOST_CHANGES, WORDS_PER_CHANGE = 2, 8
# Articles and prepositions follow from their context, and are no terms. They are short, frequent
# and never as sure of their translation as this.
SURE = 0.9
_SHORT, _FREQUENT_SHARE, _FREQUENT_COUNT = 5, 0.0005, 20
_LONGEST_ENDING, _SHORTEST_STEM = 3, 3


def alike(first: str, second: str) -> bool:
    """Whether two words look like forms of one."""
    first, second = sorted((first.casefold(), second.casefold()), key=len)
    if first[:_SHORTEST_STEM] != second[:_SHORTEST_STEM]:
        return False
    stem = next((at for at, letter in enumerate(first) if letter != second[at]), len(first))
    return stem >= max(len(first) - 1, len(second) - _LONGEST_ENDING)


class Habit(NamedTuple):
    """How the trained system translates a word."""

    translations: dict[str, float]  # the likeliest first
    usual: str
    sureness: float  # the probability of all forms of `usual`
    is_minor: bool

    def probability(self, word: str) -> float:
        return sum(p for other, p in self.translations.items() if alike(other, word))


_UNKNOWN = Habit({}, "", 1.0, False)


def with_terms(pairs: Sequence[AlignedPair], table: PhraseTable) -> list[AlignedPair]:
    habits = _habits(sorted({word for pair in pairs for word in pair.source}), table)
    targets = sorted({word for pair in pairs for word in pair.target})
    minor = _frequent([word for word in targets if len(word) <= _SHORT], table.target)
    known = set(compress(targets, table.target.ids(Ragged.of_strings(targets)) >= 0))
    return [_marked(pair, habits, minor, known) for pair in pairs]


def _frequent(words: list[str], vocabulary: Vocabulary) -> set[str]:
    ids = vocabulary.ids(Ragged.of_strings(words))
    least = max(_FREQUENT_COUNT, _FREQUENT_SHARE * vocabulary.tokens)
    return {words[at] for at in np.flatnonzero(vocabulary.counts_of(ids) >= least)}


def _habits(words: list[str], table: PhraseTable) -> dict[str, Habit]:
    ids = table.source.ids(Ragged.of_strings(words))
    known = np.flatnonzero(ids >= 0)
    keys = table.packing.pack_rows(Ragged(ids[known], np.arange(len(known) + 1)))
    rows, starts, stops = table.table.lookup(keys, ["target", "scores"]).in_order()
    single = np.flatnonzero(rows["target"].lengths == 1)
    single = single[np.argsort(-rows["scores"][single, TARGET_LEXICAL], kind="stable")]
    owners = np.repeat(known, stops - starts)[single].tolist()
    spellings = table.target.spellings(take(rows["target"], single).data).to_strings()
    probabilities = np.exp(rows["scores"][single, TARGET_LEXICAL]).tolist()
    found: dict[str, dict[str, float]] = {}
    for owner, spelling, probability in zip(owners, spellings, probabilities, strict=True):
        found.setdefault(words[owner], {})[spelling] = probability
    minor = _frequent([word for word in found if len(word) <= _SHORTEST_STEM], table.source)
    habits = {}
    for word, translations in found.items():
        habit = Habit(translations, next(iter(translations)), 0.0, word in minor)
        habits[word] = habit._replace(sureness=habit.probability(habit.usual))
    return habits


def _marked(
    pair: AlignedPair, habits: Mapping[str, Habit], minor: set[str], known: set[str]
) -> AlignedPair:
    source, target = pair.source, pair.target
    own = [habits.get(word, _UNKNOWN) for word in source]
    replaced = {at: habit for at, habit in enumerate(own) if _is_replaced(pair, at, habit)}
    if not replaced:
        return pair
    expected = {word for habit in own for word, p in habit.translations.items() if p >= UNUSUAL}
    unusual = {at for at, word in enumerate(target) if _is_word(word) and word not in expected}
    links = pair.links + _missed_links(
        pair, replaced, {j for j in unusual if target[j] not in minor}
    )
    terms = {
        i
        for i, j in links
        if j in unusual
        and _is_one_stretch([to for other, to in links if other == i])
        and ((i, j) in pair.links or len(replaced) == 1 or target[j] not in known)
        and all(other in replaced for other, to in links if to == j)
        and (target[j] not in minor or own[i].sureness >= SURE)
        and own[i].probability(target[j]) < UNUSUAL
    }
    explained = {j for i, j in links if i in terms or own[i].probability(target[j])}
    changes = sum(habit is not _UNKNOWN for habit in replaced.values())
    changes += sum(target[j] not in minor for j in unusual - explained)
    is_literal = changes <= MOST_CHANGES + len(source) // WORDS_PER_CHANGE
    return AlignedPair(source, target, sorted(links), sorted(terms), is_literal)


def _is_replaced(pair: AlignedPair, at: int, habit: Habit) -> bool:
    if not _is_word(pair.source[at]) or habit.sureness < (SURE if habit.is_minor else USUAL):
        return False
    if not habit.usual:
        return True
    if habit.usual in pair.target or any(alike(habit.usual, word) for word in pair.target):
        return False
    # A compound may hold the usual translation, unless the words around have their own.
    stem = habit.usual.casefold()[: max(len(habit.usual) - 2, _SHORTEST_STEM)]
    holders = {j for j, word in enumerate(pair.target) if stem in word.casefold()}
    around = range(max(at - 1, 0), min(at + 2, len(pair.source)))
    return not holders or (
        {i for i, j in pair.links if j in holders} == {at}
        and {i for i, _ in pair.links}.issuperset(around)
    )


def _missed_links(
    pair: AlignedPair, replaced: Mapping[int, Habit], unusual: set[int]
) -> list[tuple[int, int]]:
    """Between those that have none. The surest word goes first, and takes the nearest."""
    sources = replaced.keys() - {i for i, _ in pair.links}
    targets, links = sorted(unusual - {j for _, j in pair.links}), []
    for i in sorted(sources, key=lambda i: (-replaced[i].sureness, i))[: len(targets)]:
        place = i * len(pair.target) / len(pair.source)
        links.append((i, targets.pop(int(np.abs(np.subtract(targets, place)).argmin()))))
    return links


def _is_one_stretch(places: list[int]) -> bool:
    return max(places) - min(places) < len(places)


def _is_word(token: str) -> bool:
    return token[0].isalpha()
