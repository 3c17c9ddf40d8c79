"""Finds the words of a pair whose usual translation has been replaced by another.

Such a change is a new term, a passing choice of words or a slip, which only further pairs can tell
apart. The aligner is least sure of just these words, since it has never seen the two together. So
they are linked again here.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.meaning.stored import Meaning
from mtcore.models.phrases.table import PhraseTable
from mtcore.text.tokens import is_word
from mtcore.translator.lessons.aligning import AlignedPair
from mtcore.translator.lessons.lexicon import TARGET_LEXICAL
from mtcore.translator.lessons.negations import Bound, bind_negation
from storage.columns import Ragged, take

USUAL = 0.3  # A word whose best translation is less probable has no usual one.
UNUSUAL = 0.1  # A translation that is more probable is no news.
# A pair with more unusual words than this, and one for every few words, is a free translation.
MOST_CHANGES, WORDS_PER_CHANGE = 2, 8
# Articles and prepositions follow from their context, and are no terms. They are short, frequent
# and never as sure of their translation as this.
SURE = 0.9
_SHORT, _FREQUENT_SHARE, _FREQUENT_COUNT = 5, 0.0005, 20
SHORTEST_STEM = 3
_LONGEST_ENDING = 3
NO_SOURCE = -1

Links = list[tuple[int, int]]
RARE = 3  # uses in the corpus, which say no more of a word than one free translation does


class Change(NamedTuple):
    """One word of a pair that is not translated as the trained system would."""

    source: int  # its position, or NO_SOURCE for a target word that translates nothing
    usual: str  # empty for a word that the system does not know
    targets: list[int]  # the likeliest positions of its translation
    is_lost: bool  # whether the target has none of its likely translations
    is_plain: bool  # whether this pair alone shows that `targets` replace a usual translation
    may_be_slip: bool
    chance: float = 1.0  # that any translation lacks the usual one


class Study(NamedTuple):
    """What one system makes of a pair. It is stored, so raise `aligning.REVISION` with a change."""

    aligned: AlignedPair
    changes: Sequence[Change] = ()
    unexplained: Sequence[int] = ()  # target words that no source word is likely to give
    novel: Sequence[int] = ()  # those of them that the system has never seen
    is_literal: bool = False  # whether little in it is unusual
    negated: tuple[int, int] | None = None  # as in `Bound`
    flags: Sequence[str] = ()  # the checks that it fails

    def words(self, start: int, stop: int) -> tuple[str, ...]:
        """Those of the target, with a negation that belongs to one of them."""
        if self.negated and start <= self.negated[1] < stop:
            start, stop = min(start, self.negated[0]), max(stop, self.negated[0] + 1)
        return tuple(self.aligned.target[start:stop])

    @staticmethod
    def of_json(stored: Sequence[Any]) -> "Study":
        aligned, changes, *others = stored
        return Study(AlignedPair(*aligned), [Change(*each) for each in changes], *others)


def alike(first: str, second: str) -> bool:
    """Whether two words look like forms of one."""
    first, second = sorted((first.casefold(), second.casefold()), key=len)
    if first[:SHORTEST_STEM] != second[:SHORTEST_STEM]:
        return False
    stem = next((at for at, letter in enumerate(first) if letter != second[at]), len(first))
    return stem >= max(len(first) - 1, len(second) - _LONGEST_ENDING)


class Habit(NamedTuple):
    """How the trained system translates a word."""

    translations: dict[str, float]  # the likeliest first
    usual: str
    sureness: float  # the probability of all forms of `usual`
    is_minor: bool
    uses: int  # in the corpus
    likely: frozenset[str] = frozenset()

    @property
    def is_rare(self) -> bool:
        return self.uses <= RARE

    @property
    def chance_of_change(self) -> float:
        """As if one more use had had another translation, since a few prove little."""
        return round(1 - min(self.sureness, 1) * self.uses / (self.uses + 1), 3)

    def probability(self, word: str) -> float:
        return sum(p for other, p in self.translations.items() if alike(other, word))


_UNKNOWN = Habit({}, "", 1.0, False, 0)


def with_changes(
    pairs: Sequence[AlignedPair],
    drafts: Sequence[list[str]],
    table: PhraseTable,
    meaning: Meaning | None,
) -> list[Study]:
    """`drafts` are the system's own translations of the sources, or empty where there is none."""
    habits = _habits(sorted({word for pair in pairs for word in pair.source}), table)
    targets = sorted({word for pair in pairs for word in pair.target})
    minor = _frequent([word for word in targets if len(word) <= _SHORT], table.target)
    known = set(compress(targets, table.target.ids(Ragged.of_strings(targets)) >= 0))
    given = zip(pairs, drafts, strict=True)
    return [_studied(*each, habits, minor, known, meaning) for each in given]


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
    minor = _frequent([word for word in found if len(word) <= SHORTEST_STEM], table.source)
    counts = dict(zip(words, table.source.counts_of(ids).tolist(), strict=True))
    habits = {}
    for word, translations in found.items():
        likely = frozenset(other for other, p in translations.items() if p >= UNUSUAL)
        habit = Habit(translations, next(iter(translations)), 0.0, word in minor, counts[word])
        habits[word] = habit._replace(sureness=habit.probability(habit.usual), likely=likely)
    return habits


def _studied(
    pair: AlignedPair,
    draft: list[str],
    habits: Mapping[str, Habit],
    minor: set[str],
    known: set[str],
    meaning: Meaning | None,
) -> Study:
    """`minor` are the target's articles and the like, and `known` its words in the system."""
    source, target = pair.source, pair.target
    own = [habits.get(word, _UNKNOWN) for word in source]
    expected = {word for habit in own for word in habit.likely}.union(draft)
    words = [at for at, word in enumerate(target) if is_word(word) and word not in minor]
    unexplained = [at for at in words if target[at] not in expected]
    replaced = {at: habit for at, habit in enumerate(own) if _is_replaced(pair, at, habit)}
    lost = {i: x for i, x in replaced.items() if all(target[j] not in x.likely for j in words)}
    if draft:
        removed = set(draft) - set(target) - minor
        sure = {i: x for i, x in replaced.items() if _was_removed(source[i], x, removed)}
    else:
        sure = {i: x for i, x in replaced.items() if x.sureness >= USUAL}
    sure = {i: x for i, x in sure.items() if not _is_joined(pair, i, x)}
    attested = {j for i, j in pair.links if own[i].probability(target[j]) and i not in sure}
    free = [j for j in unexplained if j not in attested]
    links = _relinked(pair, {i: x for i, x in sure.items() if i in lost}, free, known)
    relinked = pair._replace(links=links)
    if not (bound := bind_negation(relinked, replaced, meaning) if meaning else Bound(links)):
        return Study(AlignedPair([], [], []))
    links, changes = bound.links, []
    for at, habit in replaced.items():
        linked = [j for i, j in links if i == at]
        news = [j for j in linked if j in words]
        news = news or [j for j in linked if is_word(target[j]) and habit.sureness >= SURE]
        is_plain = bool(news) and at in sure and max(linked) - min(linked) < len(linked)
        is_plain &= all(i == at or i in lost for i, j in links if j in news)
        is_odd = all(habit.probability(target[j]) < UNUSUAL for j in news or linked)
        is_edited = not draft or at in sure or any(j in unexplained for j in linked)
        may_be_slip = is_odd and is_edited and bool(habit.usual) and not _is_joined(pair, at, habit)
        if is_plain or at in lost:
            change = Change(at, habit.usual, news or linked, at in lost, is_plain, may_be_slip)
            changes.append(change._replace(chance=habit.chance_of_change))
    doubted = {j for change in changes if change.may_be_slip for j in change.targets}
    novel = [j for j in unexplained if target[j] not in known]
    spellings = (_misspelling(j, target[j], links, own) for j in novel if j not in doubted)
    changes += filter(None, spellings)
    explained = attested.union(*(change.targets for change in changes if change.source in sure))
    odd = sum(bool(habit.usual) for habit in sure.values()) + len(set(unexplained) - explained)
    is_literal = odd <= MOST_CHANGES + len(source) // WORDS_PER_CHANGE
    if not is_literal:
        changes = [_in_free_pair(x, own[x.source], target, known) for x in changes]
    aligned = AlignedPair(source, target, links)
    return Study(aligned, changes, unexplained, novel, is_literal, bound.negated)


def _was_removed(word: str, habit: Habit, removed: set[str]) -> bool:
    """Whether the draft had the word's translation, or the word itself, among those removed."""
    return word in removed or any(habit.probability(each) >= UNUSUAL for each in removed)


def _in_free_pair(change: Change, habit: Habit, target: list[str], known: set[str]) -> Change:
    """Among many unusual words, a link to one that the system knows otherwise is a mere guess."""
    words = [target[at] for at in change.targets]
    is_guess = any(word in known and not habit.probability(word) for word in words)
    is_rare = change.source != NO_SOURCE and habit.is_rare
    return change._replace(
        is_plain=change.is_plain and not is_guess, may_be_slip=change.may_be_slip and not is_rare
    )


def _misspelling(at: int, word: str, links: Links, habits: list[Habit]) -> Change | None:
    """For a target word that the system has never seen, unless it is a new word or a compound."""
    sources = [i for i, j in links if j == at]
    if not sources:
        return Change(NO_SOURCE, "", [at], False, False, True)
    usual = habits[sources[0]].usual
    if len(sources) == 1 and usual and (alike(usual, word) or _stem(usual) not in word.casefold()):
        return Change(sources[0], usual, [at], False, False, True)
    return None


def _is_replaced(pair: AlignedPair, at: int, habit: Habit) -> bool:
    if not is_word(pair.source[at]) or (habit.is_minor and habit.sureness < SURE):
        return False
    if not habit.usual:
        return pair.source[at] not in pair.target
    return not (habit.usual in pair.target or any(alike(habit.usual, x) for x in pair.target))


def _is_joined(pair: AlignedPair, at: int, habit: Habit) -> bool:
    """Whether a compound holds the usual translation. Not if the neighbours have their own."""
    stem = _stem(habit.usual)
    holders = {j for j, word in enumerate(pair.target) if stem and stem in word.casefold()}
    around = range(max(at - 1, 0), min(at + 2, len(pair.source)))
    return bool(holders) and not (
        {i for i, j in pair.links if j in holders} == {at}
        and {i for i, _ in pair.links}.issuperset(around)
    )


def _stem(word: str) -> str:
    return word.casefold()[: max(len(word) - 2, SHORTEST_STEM)]


def _relinked(
    pair: AlignedPair, lost: Mapping[int, Habit], unexplained: list[int], known: set[str]
) -> Links:
    """A lost word with no link to an unexplained one takes one that no other lost word has.

    The surest goes first, and takes a word that the system has never seen, or else the nearest.
    """
    links = pair.links
    held = [(i, j) for i, j in links if i in lost and j in unexplained]
    free = sorted(set(unexplained) - {j for _, j in held})
    for at in sorted(
        lost.keys() - {i for i, _ in held}, key=lambda i: (lost[i].is_rare, -lost[i].sureness, i)
    ):
        place = at * len(pair.target) / len(pair.source)
        choices = [(pair.target[j] in known or not lost[at].usual, abs(j - place), j) for j in free]
        if choices:
            free.remove(chosen := min(choices)[-1])
            links = [(i, j) for i, j in links if i != at and j != chosen] + [(at, chosen)]
    return sorted(links)
