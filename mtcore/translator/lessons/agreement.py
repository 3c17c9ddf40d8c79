"""The term that one taught pair shows, or that two agree on.

Word links are unsure just where a translation is new. Two pairs need none: the term is the
unexplained word that both translations have. Links and positions only choose among several.
Two free translations often share a word by chance, and that is no term.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mtcore.text.tokens import gaps, is_word, plain
from mtcore.translator.lessons.changes import NO_SOURCE, SHORTEST_STEM, Change, alike
from mtcore.translator.lessons.standing import HeldPair

Words = tuple[str, ...]
_MOST_RIVALS = 2  # changed words that two sentences share
_MOST_CHANCE = 8  # see `_is_by_chance`
_LONGEST_GAP = 2  # short words within a term, such as "de la"


class Use(NamedTuple):
    """A change in one pair. `new` is the longest word of its likeliest translation, or empty."""

    pair: HeldPair
    change: Change
    word: str  # the source's, in lower case
    new: str

    @staticmethod
    def all_of(pair: HeldPair) -> Iterator["Use"]:
        source, target, _ = pair.study.aligned
        for change in pair.study.changes:
            word = "" if change.source == NO_SOURCE else source[change.source].casefold()
            yield Use(
                pair, change, word, max((target[j] for j in change.targets), key=len, default="")
            )

    def beside(self, step: int) -> "Use | None":
        """The lost word that stands so many places further on, if there is one."""
        at = self.change.source + step
        return next(
            (x for x in Use.all_of(self.pair) if x.change.source == at and x.change.is_lost), None
        )


class Term(NamedTuple):
    """`targets` are the forms of the translation, and `head` is the word that they share."""

    source: Words
    targets: tuple[Words, ...]
    head: str
    usual: Words


class TermChange(NamedTuple):
    """Source words, with their translation before and after. A new word had none."""

    source: str
    old: str
    new: str

    @staticmethod
    def of(term: Term) -> "TermChange":
        return TermChange(*map(_as_text, [term.source, term.usual, term.targets[0]]))


class _Shared(NamedTuple):
    """A word at position `first` of one translation, and at `second` of another."""

    misfit: float
    word: str
    first: int
    second: int


def shown_term(use: Use) -> Term:
    """For a change that is plain. Neighbours that have become one word with it belong to it."""
    source, _, links = use.pair.study.aligned
    places = sorted({i for i, j in links if j in use.change.targets})
    words = source[places[0] : places[-1] + 1]
    translation = use.pair.study.words(min(use.change.targets), max(use.change.targets) + 1)
    usual = {change.source: change.usual for change in use.pair.study.changes}
    return Term(
        tuple(words), (translation,), use.new, tuple(usual[i] for i in places if i in usual)
    )


def agreed_term(first: Use, second: Use) -> Term | None:
    """For two uses of one word. A translation that suits another shared word better is not its."""
    others = {use.word: use for use in Use.all_of(second.pair) if use.word != first.word}
    rivals = {
        use.change.source: _shared(use, others[use.word])
        for use in Use.all_of(first.pair)
        if use.word in others and use.change.source != NO_SOURCE
    }
    rivals[first.change.source] = _shared(first, second)
    if (
        sum(map(bool, rivals.values())) > _MOST_RIVALS
        and len({x.first for own in rivals.values() for x in own}) > 1
    ):
        # Much the same sentence twice says no more than once of which word goes with which.
        rivals[first.change.source] = _linked(rivals[first.change.source], first, second)
    chosen: dict[int, _Shared] = {}
    for shared, at in sorted((shared, at) for at, own in rivals.items() for shared in own):
        if at not in chosen and all(shared.first != each.first for each in chosen.values()):
            chosen[at] = shared
    head = chosen.pop(first.change.source, None)
    if not head or _is_by_chance(head, first, second):
        return None
    heads = first.pair.study.words(head.first, head.first + 1)
    if len(heads) != len(second.pair.study.words(head.second, head.second + 1)):
        return None  # Only one of them is negated.
    uses = [first]
    for step in (-1, 1):
        near = first.beside(step), second.beside(step)
        if (
            near[0]
            and near[1]
            and near[0].word == near[1].word
            and near[0].change.source not in chosen
            and not (_stands_apart(near[0], head.first) or _stands_apart(near[1], head.second))
        ):
            uses.insert(0 if step < 0 else len(uses), near[0])
    source = tuple(first.pair.study.aligned.source[use.change.source] for use in uses)
    forms = _forms(first, second, head, {each.first for each in chosen.values()})
    return Term(source, forms, head.word, tuple(use.change.usual for use in uses))


def _stands_apart(use: Use, head: int) -> bool:
    """Whether only a base knows the word, such as "the", and the person kept its translation."""
    targets, study = use.change.targets, use.pair.study
    is_kept = bool(targets) and {head, *study.unexplained}.isdisjoint(targets)
    return is_kept and not use.change.usual


def _shared(first: Use, second: Use) -> list[_Shared]:
    """Of two forms of a word the first is given, and of a word with a hyphen the shared part."""
    seconds = list(_candidates(second))
    return [
        _Shared(misfit + other_misfit, word, at, other_at)
        for misfit, word, at in _candidates(first)
        for other_misfit, other, other_at in seconds
        if alike(word, other)
    ]


def _is_by_chance(head: _Shared, first: Use, second: Use) -> bool:
    """The chance grows with the word's other translations, and with the words that could match.

    A word that the whole corpus lacks hardly comes twice by chance.
    """
    one, other = (x.change.chance * len(x.pair.study.unexplained) for x in (first, second))
    return one * other > _MOST_CHANCE and head.first not in first.pair.study.novel


def _linked(shared: list[_Shared], first: Use, second: Use) -> list[_Shared]:
    """Those that each pair would show by itself."""
    is_plain = first.change.is_plain and second.change.is_plain
    return [
        x
        for x in shared
        if is_plain and x.first in first.change.targets and x.second in second.change.targets
    ]


def _candidates(use: Use) -> Iterator[tuple[float, str, int]]:
    """The words that may translate it, each with how badly it fits and its position."""
    (source, target, _), change = use.pair.study.aligned, use.change
    places = {*change.targets} if change.is_plain else set[int]()
    for at in places.union(use.pair.study.unexplained if change.is_lost else ()):
        distance = abs((at + 0.5) / len(target) - (change.source + 0.5) / len(source))
        misfit = distance + (at not in change.targets)
        yield misfit, target[at], at
        if "-" in target[at]:
            yield from ((misfit + 1, part, at) for part in target[at].split("-") if part)


def _forms(first: Use, second: Use, head: _Shared, taken: set[int]) -> tuple[Words, ...]:
    """The head, with the unexplained words beside it that both translations have."""
    one, other = first.pair.study.aligned.target, second.pair.study.aligned.target
    if not (one[head.first] == head.word and alike(head.word, other[head.second])):
        words = first.pair.study.words(head.first, head.first + 1)
        return (tuple(head.word if word == one[head.first] else word for word in words),)
    unexplained, reach = set(first.pair.study.unexplained) - taken, {-1: 0, 1: 0}
    for step in reach:
        for far in range(step, step * len(one), step):
            i, j = head.first + far, head.second + far
            is_inside = 0 <= i < len(one) and 0 <= j < len(other)
            if not (is_inside and one[i] == other[j] and is_word(one[i])):
                break
            if i in unexplained:
                reach[step] = far
            elif abs(far - reach[step]) > _LONGEST_GAP or len(one[i]) > SHORTEST_STEM:
                break
    forms = (
        use.pair.study.words(at + reach[-1], at + reach[1] + 1)
        for use, at in [(first, head.first), (second, head.second)]
    )
    return tuple(dict.fromkeys(forms))


def _as_text(words: Words) -> str:
    tokens = list(filter(None, words))
    return "".join(gap + plain(token) for gap, token in zip(gaps(tokens), tokens, strict=True))
