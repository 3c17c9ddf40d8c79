"""Which changes in the lessons were meant: the new terms, and the words that are held back.

One pair proves nothing, since its change may be a slip. A change counts once a second sentence
agrees with it, or on the user's word. It is the word's term if no later run of pairs disagrees.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

from mtcore.text.tokens import is_word
from mtcore.translator.lessons.agreement import Term, Use, agreed_term, shown_term
from mtcore.translator.lessons.changes import SHORTEST_STEM, alike
from mtcore.translator.lessons.standing import HeldPair

# Agreeing pairs turn up by chance in a large lesson. With each further one in a row, their lesson
# may be this many times as large.
PAIRS_PER_USE = 25
_LATEST_USES = 200  # of a word. If no two in a row agree among these, it has no term.


class Terms:
    """The evidence of all pairs. Only those that `teach` count."""

    def __init__(self) -> None:
        # By source word and in order, each pair with its change of that word, if it has one.
        self._pairs: dict[str, dict[HeldPair, Use | None]] = defaultdict(dict)
        self._groups: dict[tuple[str, str], dict[HeldPair, Use]] = defaultdict(dict)
        self._found: dict[str, Term | None] = {}

    def __bool__(self) -> bool:
        """Whether there is any term. It costs a look at every word until it finds one."""
        return any(map(self.term, self._pairs))

    def add(self, pair: HeldPair) -> None:
        for word in source_words(pair):
            self._found.pop(word, None)
            self._pairs[word][pair] = None
        for use in Use.all_of(pair):
            self._groups[_group(use)][pair] = use
            if use.change.is_lost or use.change.is_plain:
                self._pairs[use.word][pair] = use

    def remove(self, pair: HeldPair) -> None:
        for word in source_words(pair):
            self._found.pop(word, None)
            del self._pairs[word][pair]
        for use in Use.all_of(pair):
            self._groups[_group(use)].pop(pair, None)

    def relying_on(self, pairs: Collection[HeldPair]) -> set[HeldPair]:
        """The pairs whose changes only these may bear out."""
        uses = {(use.word, use.new): use for pair in pairs for use in Use.all_of(pair)}
        groups = {_group(use) for use in uses.values() if not self._is_settled(use, pairs)}
        return {other for group in groups for other in self._groups[group]}

    def _is_settled(self, use: Use, ignored: Collection[HeldPair]) -> bool:
        """Whether two other sentences have the very same change."""
        own = self._groups[_group(use)].values()
        others = (
            x.pair for x in own if x.new == use.new and x.pair.teaches and x.pair not in ignored
        )
        first = next(others, None)
        return first is not None and not all(_is_same(first, other) for other in others)

    def doubts(self, pair: HeldPair) -> list[Use]:
        """Its changes that may be slips, and that nothing bears out."""
        return [
            use
            for use in Use.all_of(pair)
            if use.change.may_be_slip
            and not any(_is_meant(x) or not _is_same(x.pair, pair) for x in self._agreeing(use))
        ]

    def term(self, word: str) -> Term | None:
        """The one that a word in lower case has now, or is part of."""
        if word not in self._found and word in self._pairs:
            self._found[word] = self._latest_term(word)
        return self._found.get(word)

    def _latest_term(self, word: str) -> Term | None:
        """Two pairs in a row that keep the usual translation end an earlier term."""
        run: list[HeldPair] = []
        later, term = None, None
        uses = (each for each in reversed(self._pairs[word].items()) if each[0].teaches)
        for pair, use in islice(uses, _LATEST_USES):
            if use and use.change.is_plain and _is_meant(use):
                return shown_term(use)
            if run and _is_same(pair, run[-1]):
                continue
            agreed = agreed_term(later, use) if later and use else None
            if agreed and term and not alike(agreed.head, term.head):
                run, term = run[-1:], agreed
            elif agreed or not (use or later):
                term = term or agreed
            else:
                run, term = [], None
            run.append(pair)
            later, size = use, min(len(each.lesson.pairs) for each in run)
            if len(run) > 1 and size <= PAIRS_PER_USE ** len(run):
                return term
        return None

    def _agreeing(self, use: Use) -> Iterator[Use]:
        for other in self._groups[_group(use)].values():
            if other.pair.teaches and (other.new == use.new or alike(other.new, use.new)):
                yield other


def source_words(pair: HeldPair) -> set[str]:
    return {word.casefold() for word in pair.study.aligned.source if is_word(word)}


def _group(use: Use) -> tuple[str, str]:
    """Uses that agree have the same."""
    return use.word, use.new.casefold()[:SHORTEST_STEM]


def _is_meant(use: Use) -> bool:
    """Before there was a choice, a literal pair of a small lesson always carried over."""
    lesson = use.pair.lesson
    if lesson.carry_over is None:
        is_plain = use.pair.study.is_literal and use.change.is_plain
        return is_plain and len(lesson.pairs) <= PAIRS_PER_USE
    return lesson.carry_over


def _is_same(first: HeldPair, second: HeldPair) -> bool:
    """Sources that differ only in placeholders, case or punctuation are one sentence."""
    return source_words(first) == source_words(second)
