"""Which changes in the lessons were meant: the new terms, and the words that are held back.

One pair proves nothing, since its change may be a slip. A change counts once a second sentence
agrees with it, or on the user's word. It is the word's term if no later run of pairs disagrees.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtcore.text.tokens import gaps, is_word, plain
from mtcore.translator.lessons.changes import NO_SOURCE, SHORTEST_STEM, Change, alike
from mtcore.translator.lessons.standing import HeldPair

# Agreeing pairs turn up by chance in a large lesson. With each further one in a row, their lesson
# may be this many times as large.
PAIRS_PER_USE = 25


class Use(NamedTuple):
    """A change in one pair. `new` is the longest word of its translation, or empty."""

    pair: HeldPair
    change: Change
    word: str  # the source's, in lower case
    new: str

    @staticmethod
    def all_of(pair: HeldPair) -> Iterator["Use"]:
        source, target, _ = pair.study.aligned
        for change in pair.study.changes:
            word = "" if change.source == NO_SOURCE else source[change.source].casefold()
            new = max((target[j] for j in change.targets), key=len, default="")
            yield Use(pair, change, word, new)

    @property
    def group(self) -> tuple[str, str]:
        """Uses that agree have the same."""
        return self.word, self.new.casefold()[:SHORTEST_STEM]

    @property
    def is_meant(self) -> bool:
        lesson = self.pair.lesson
        if lesson.carry_over is None:
            is_plain = self.pair.study.is_literal and self.change.may_be_term
            return is_plain and len(lesson.pairs) <= PAIRS_PER_USE
        return lesson.carry_over


class TermChange(NamedTuple):
    """A source word, with its translation before and after. A new word had none."""

    source: str
    old: str
    new: str

    @staticmethod
    def of(use: Use) -> "TermChange":
        source, target, _ = use.pair.study.aligned
        at, usual, targets = use.change[:3]
        return TermChange(*map(_as_text, [[source[at]], [usual], [target[j] for j in targets]]))


class Terms:
    """The evidence of all pairs. Only those that `teach` count, and that may change at any time."""

    def __init__(self) -> None:
        self._pairs: dict[str, dict[HeldPair, None]] = defaultdict(dict)  # by source word, in order
        self._uses: dict[tuple[str, str], dict[HeldPair, Use]] = defaultdict(dict)  # by group
        self._candidates: dict[str, dict[HeldPair, Use]] = defaultdict(dict)  # by source word

    def add(self, pair: HeldPair) -> None:
        for word in source_words(pair):
            self._pairs[word][pair] = None
        for use in Use.all_of(pair):
            self._uses[use.group][pair] = use
            if use.change.may_be_term:
                self._candidates[use.word][pair] = use

    def remove(self, pair: HeldPair) -> None:
        for word in source_words(pair):
            del self._pairs[word][pair]
        for use in Use.all_of(pair):
            self._uses[use.group].pop(pair, None)
            self._candidates[use.word].pop(pair, None)

    def relying_on(self, pairs: Iterable[HeldPair]) -> set[HeldPair]:
        """The pairs whose changes these may agree with."""
        groups = {use.group for pair in pairs for use in Use.all_of(pair)}
        return {other for group in groups for other in self._uses[group]}

    def doubts(self, pair: HeldPair) -> list[Use]:
        """Its changes that may be slips, and that nothing bears out."""
        return [
            use
            for use in Use.all_of(pair)
            if use.change.may_be_slip
            and not any(
                other.is_meant or other.pair.study.aligned.source != pair.study.aligned.source
                for other in self._agreeing(use)
            )
        ]

    def term(self, word: str) -> Use | None:
        """The latest use that makes a new term the translation of a word in lower case."""
        candidates = self._candidates.get(word)
        if not candidates:
            return None
        run: list[HeldPair] = []
        for pair in (each for each in reversed(self._pairs[word]) if each.teaches):
            use, latest = candidates.get(pair), candidates.get(run[0]) if run else None
            agrees = alike(use.new, latest.new) if use and latest else use is latest
            if not agrees:
                run, latest = [], use
            if all(other.study.aligned.source != pair.study.aligned.source for other in run):
                run.append(pair)
            size = min(len(each.lesson.pairs) for each in run)
            if (use and use.is_meant) or (len(run) > 1 and size <= PAIRS_PER_USE ** len(run)):
                return latest
        return None

    def term_uses(self, word: str) -> list[Use]:
        """All that agree with the word's term."""
        term = self.term(word.casefold())
        return list(self._agreeing(term)) if term else []

    def _agreeing(self, use: Use) -> Iterator[Use]:
        for other in self._uses[use.group].values():
            if other.pair.teaches and (other.new == use.new or alike(other.new, use.new)):
                yield other


def source_words(pair: HeldPair) -> set[str]:
    return {word.casefold() for word in pair.study.aligned.source if is_word(word)}


def _as_text(tokens: list[str]) -> str:
    tokens = list(filter(None, tokens))
    return "".join(gap + plain(token) for gap, token in zip(gaps(tokens), tokens, strict=True))
