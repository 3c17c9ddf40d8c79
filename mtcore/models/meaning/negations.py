"""Tells which bonds are negation by how they behave, and settles the part of each word in them.

The weights of `likeness` were fitted on 125 small corpora in 25 languages (docs/decoder.md).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from mtcore.models.meaning.bonds import Bond, Members, find_bonds
from mtcore.models.meaning.words import LONGEST_AFFIX, NO_WORD, Wording, derivations, patterns_of

# How far a bond's likeness may lie below the best, if it shares words with that bond and if not.
KINDRED_MARGIN, MARGIN = 2.0, 0.5
LEAST_AGREEMENT, FURTHER_AGREEMENT = 0.7, 0.75  # of the likeliest bond, and of any other
LEAST_PAIRS = 5
_LEAST_FORMS, _LEAST_VARIETY = 0.4, 0.55
_MANY_PAIRS, _CLOSE_AGREEMENT = 400, 0.85

# Shares of a word's uses in which the other side has a negation to match it.
OWING, COMMONEST_OWING = 0.85, 0.88  # from which a word demands one
_DOUBT = 0.6  # lowers the second of those, over the root of the word's count
PAYING = 0.25  # from which a word meets the other side's demand
_KINDRED, _SAME = 0.5, 0.8  # overlaps of two bonds
_RARE = 0.025  # of a bond's uses
_LEAST_LINKED = 0.15  # the share of a rare word's uses that must be linked to a negation
_LATE_EVIDENCE = 12.0  # for members that join after the prefixes, which bring stray words in
_PREFIXED = 0.2  # of the words with a prefix, which must show as negations for it to be one
_SHORTEST_STEM = 4  # after such a prefix


class Roles(NamedTuple):
    """Masks of one side's words. Every word that owes also pays."""

    owes: np.ndarray
    pays: np.ndarray


def negation_bonds(source: Wording, target: Wording) -> list[Bond]:
    """The likeliest first. A small corpus may have "not" in one, and "cannot" in another."""
    scored = [
        (likeness(bond), bond)
        for bond in find_bonds(source, target)
        if bond.agreement >= LEAST_AGREEMENT
        and np.count_nonzero(bond.source.counts * bond.target.counts) >= LEAST_PAIRS
        and _may_be_negation(bond)
    ]
    scored.sort(key=lambda each: -each[0])
    kept: list[Bond] = []
    for score, bond in scored:
        margin = KINDRED_MARGIN if bond.overlaps(scored[0][1]).max() > _KINDRED else MARGIN
        is_new = all(bond.overlaps(other).min() < _SAME for other in kept)
        is_firm = bond.agreement >= FURTHER_AGREEMENT
        if not kept or (score >= scored[0][0] - margin and is_new and is_firm):
            kept.append(bond)
    if kept:
        _add_prefixes(kept[0])
    return kept


def _may_be_negation(bond: Bond) -> bool:
    """So that a corpus with none keeps no bond of "dog" or "red".

    Some side has unrelated forms, some side's commonest is short, and many words may follow.
    Where it is common, or its two sides agree only loosely, it also shows as an affix.
    """
    forms, excesses, varieties, derived = [], [], [], 0
    is_shared = (bond.source.counts > 0) & (bond.target.counts > 0)
    for own in bond:
        side, places = own.side, own.words[own.side.ids]
        beginnings = [side.spellings[word][:3] for word in side.ids[places].tolist()]
        forms.append(_entropy(np.array(beginnings)))
        excesses.append(len(commonest(side, own.words)) - side.letters / side.counts.sum())
        varieties.append(_variety(side.following[places]))
        derived += _affixes(own, is_shared).total()
    return (
        max(forms) >= _LEAST_FORMS
        and min(excesses) <= 0.5
        and max(varieties) >= _LEAST_VARIETY
        and (derived >= 3 or is_shared.sum() < _MANY_PAIRS)
        and (derived > 0 or bond.agreement >= _CLOSE_AGREEMENT)
    )


def _affixes(own: Members, is_shared: np.ndarray) -> Counter[str]:
    """Of the members that are made from a word which is none."""
    side = own.side
    shared = side.tally(is_shared[side.sentences]) * own.words
    return Counter(
        affix
        for word in np.flatnonzero((shared > 0) & (shared >= 0.6 * side.counts))
        for affix, stem in derivations(side.spellings[word], side.numbers)
        if not own.words[side.numbers[stem]]
    )


def _entropy(values: np.ndarray) -> float:
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(-(shares * np.log(shares)).sum())


def _variety(words: np.ndarray) -> float:
    """From 0, if all are the same, to 1, if none is."""
    return _entropy(words) / np.log(len(words))


def likeness(bond: Bond) -> float:
    """Negation is frequent, and comes once in a sentence, before any of many words.

    It has several forms, some of which are fused with other words, as in "cannot" and "unknown".
    """
    is_shared = (bond.source.counts > 0) & (bond.target.counts > 0)
    forms, endings, repeats, varieties = zip(
        *(_habits(own, is_shared) for own in bond), strict=True
    )
    frequency = np.log(is_shared.mean())
    return float(
        1.9 * frequency
        + sum(forms)
        - 7.2 * min(endings)
        - 14.5 * max(repeats)
        + 3.5 * max(varieties)
    )


def _habits(own: Members, is_shared: np.ndarray) -> tuple[float, float, float, float]:
    side, affixes = own.side, _affixes(own, is_shared)
    is_fused = any(affix.strip("+") in own.names for affix in affixes)
    prefixed = max((count for affix, count in affixes.items() if affix[-1] == "+"), default=1)
    forms = 1.9 * is_fused + 0.95 * np.log(len(own.names)) + 0.45 * np.log(prefixed)
    following = side.following[own.words[side.ids]]
    repeats = np.log(len(following) / np.count_nonzero(own.counts))
    return forms, (following == NO_WORD).mean(), repeats, _variety(following)


def _add_prefixes(bond: Bond) -> None:
    """Growth misses "invalid" and "ungültig", which mostly translate each other.

    Rarer words with the same prefix stand for "not" or "nicht", and so give it away.
    """
    for own, other in bond, bond[::-1]:
        side = own.side
        standing_in = side.tally((other.counts > own.counts)[side.sentences])
        shows = own.words | (2 * standing_in >= side.counts)
        prefixed: dict[str, list[int]] = {}
        for at, word in enumerate(side.spellings):
            for affix, stem in derivations(word, side.numbers):
                if affix[-1] == "+" and len(affix) > 2 and len(stem) >= _SHORTEST_STEM:
                    prefixed.setdefault(affix, []).append(at)
        least = max(_PREFIXED, 4 * shows.mean())
        for affix, words in prefixed.items():
            if affix not in own.names and shows[words].sum() >= max(2, least * len(words)):
                own.add(side.patterns.names.index(affix))
    bond.grow(evidence=_LATE_EVIDENCE)


def roles_of(
    bonds: list[list[list[str]]], sides: tuple[Wording, Wording], links: Sequence[np.ndarray]
) -> Iterator[list[Roles]]:
    """For each side of each bond, given by its members' names. `links` are places in each text."""
    patterns = [
        [{word, *patterns_of(word, side.numbers)} for word in side.spellings]
        for side in sides
        if bonds
    ]
    everyones = [_members(names, sides, patterns) for names in bonds]
    anyones = [np.any([each[own] for each in everyones], axis=0) for own in range(2)]
    for names, members in zip(bonds, everyones, strict=True):
        counts = [side.per_sentence(own) for side, own in zip(sides, members, strict=True)]
        paying, negating = [], []
        for own, other in (0, 1), (1, 0):
            side = sides[own]
            # Another bond's word pays too if it stands in, but not if it comes along, as "ne" does.
            is_short = (counts[other] > counts[own])[side.sentences]
            is_needed = side.tally(is_short) >= PAYING * side.counts
            near = side.marked(links[own][_near(sides[other], members[other], links[other])])
            stand_ins = _stand_ins(side, near, counts[other] > side.per_sentence(anyones[own]))
            paying.append(members[own] | (anyones[own] & is_needed) | stand_ins)
            negating.append(anyones[own] | stand_ins)
        roles = []
        for own, other in (0, 1), (1, 0):
            side, paid = sides[own], sides[other].per_sentence(negating[other])
            linked = links[own][negating[other][sides[other].ids[links[other]]]]
            owes = _owing(side, members[own], counts[own], paid)
            roles.append(Roles(owes & ~_bystanders(side, names[own], owes, linked), paying[own]))
        yield roles


def _members(
    names: list[list[str]], sides: tuple[Wording, Wording], patterns: list[list[set[str]]]
) -> list[np.ndarray]:
    """A pattern also matches words that no negation goes with, such as "notice"."""
    matched = [
        np.array([not own.isdisjoint(wanted) for own in by_word])
        for wanted, by_word in zip(map(set, names), patterns, strict=True)
    ]
    counts = [side.per_sentence(own) for side, own in zip(sides, matched, strict=True)]
    return [
        words & (side.tally((other >= own)[side.sentences]) >= PAYING * side.counts)
        for side, words, own, other in zip(sides, matched, counts, counts[::-1], strict=True)
    ]


def _owing(side: Wording, members: np.ndarray, owed: np.ndarray, paid: np.ndarray) -> np.ndarray:
    """In a small corpus, even "not" often has a counterpart that is too rare to be known."""
    shares = np.minimum(paid / np.maximum(owed, 1), 1)[side.sentences]
    least = np.full(len(members), OWING)
    head = np.argmax(side.counts * members)
    least[head] = COMMONEST_OWING - _DOUBT / np.sqrt(max(side.counts[head], 1))
    return members & (np.bincount(side.ids, shares, len(members)) >= least * side.counts)


def _bystanders(
    side: Wording, names: list[str], owes: np.ndarray, linked: np.ndarray
) -> np.ndarray:
    """Rare words that joined through a stock sentence, and that no negation links to."""
    is_named = np.zeros_like(owes)
    is_named[[side.numbers[word] for word in names if word in side.numbers]] = True
    is_rare = side.counts < _RARE * (side.counts @ owes)
    return is_named & is_rare & (side.tally(side.marked(linked)) < _LEAST_LINKED * side.counts)


def commonest(side: Wording, words: np.ndarray) -> str:
    """Among those of a mask. It is "" if there are none."""
    return side.spellings[np.argmax(side.counts * words)]


def fused_endings(side: Wording, roles: Roles) -> tuple[str, list[str]]:
    """The commonest negation, and the endings that stand for it: "not", and "not" and "n't"."""
    plain = commonest(side, roles.owes)
    stems: Counter[str] = Counter(
        word[-LONGEST_AFFIX:]
        for word in compress(side.spellings, roles.pays)
        if word[:-LONGEST_AFFIX] in side.numbers and len(word) > LONGEST_AFFIX
    )
    others = Counter(word[-LONGEST_AFFIX:] for word in compress(side.spellings, ~roles.pays))
    endings = {ending for ending, count in stems.items() if count >= max(2, 3 * others[ending])}
    return plain, sorted(endings | {plain} if len(plain) >= LONGEST_AFFIX else endings)


def _near(side: Wording, members: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """For each link, whether it ends at a member, or just after one that has no link."""
    is_member = members[side.ids]
    is_unlinked = is_member.copy()
    is_unlinked[linked] = False
    return (is_member | np.roll(is_unlinked, 1))[linked]


def _stand_ins(side: Wording, places: np.ndarray, is_short: np.ndarray) -> np.ndarray:
    """Words too rare to have joined the bond, such as "introuvable" for "not found"."""
    standing_in = side.tally(places & is_short[side.sentences])
    return (standing_in > 0) & (2 * standing_in >= side.counts)
