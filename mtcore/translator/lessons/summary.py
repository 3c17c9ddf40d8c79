"""What a lesson changes, for the person who teaches it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from mtcore.translator.lessons.agreement import Term, TermChange, Use, shown_term
from mtcore.translator.lessons.book import Taught
from mtcore.translator.lessons.changes import Study, alike
from mtcore.translator.lessons.layer import Layer
from mtcore.translator.lessons.standing import HeldPair
from mtcore.translator.lessons.terms import Terms, source_words
from mtcore.translator.memory.pairs import ApprovedPair


class Fault(NamedTuple):
    """A taught pair that fails some checks, and so changes no other sentence."""

    source: str
    target: str
    flags: tuple[str, ...]


class _Fields(NamedTuple):
    number: int
    pairs: int


class Lesson(_Fields):
    """What teaching, or taking back, did.

    `terms` are now translated differently in other sentences. Those that are `waiting` would be,
    after a second sentence that agrees or with `carry_over`. If the system had been taught all the
    pairs already, nothing `is_new`, and `number` is that of the lesson that has them.
    Only `number` and `pairs` are items of the tuple.
    """

    terms: Sequence[TermChange] = ()
    waiting: Sequence[TermChange] = ()
    faults: Sequence[Fault] = ()
    is_new: bool = True

    def having(self, **effects: object) -> Self:
        vars(self).update(effects)
        return self

    def as_json(self) -> dict[str, object]:
        return {
            "lesson": self.number,
            "isNew": self.is_new,
            "terms": [each._asdict() for each in self.terms],
            "waiting": [each._asdict() for each in self.waiting],
            "faults": [each._asdict() for each in self.faults],
        }


class TermsInForce(dict[str, Term]):
    """By source word."""

    def changes_since(self, before: "TermsInForce") -> list[TermChange]:
        changes = []
        for word in sorted(self.keys() | before.keys()):
            old, new = before.get(word), self.get(word)
            if old and new:
                if not alike(old.head, new.head):
                    changes.append(TermChange.of(new)._replace(old=TermChange.of(old).new))
            elif new:
                changes.append(TermChange.of(new))
            elif old:
                source, usual, taught = TermChange.of(old)
                changes.append(TermChange(source, taught, usual))
        return list(dict.fromkeys(changes))


def terms_of(terms: Terms, pairs: Iterable[HeldPair]) -> TermsInForce:
    words = set[str]().union(*map(source_words, pairs))
    return TermsInForce({word: term for word in words if (term := terms.term(word))})


def summarize(layer: Layer, lesson: Taught, studies: Sequence[Study]) -> Lesson:
    """What the lesson would change. The layer is left as it was."""
    own = [HeldPair(lesson, *each) for each in zip(lesson.pairs, studies, strict=True)]
    sources = {pair.source for pair in lesson.pairs}
    earlier = [pair for source in sources for pair in layer.segments.of_source(source)]
    faults = [Fault(*x.text[:2], tuple(x.study.flags)) for x in own if x.study.flags]
    before = terms_of(layer.terms, own + earlier)
    if number := _taught_already(lesson, earlier):
        return Lesson(number, len(own)).having(
            terms=[], waiting=_waiting(own, before), faults=faults, is_new=False
        )
    layer.add([(lesson, studies)])
    try:
        after = terms_of(layer.terms, own + earlier)
    finally:
        layer.remove(lesson.number)
    return Lesson(lesson.number, len(own)).having(
        terms=after.changes_since(before), waiting=_waiting(own, after), faults=faults
    )


def _taught_already(lesson: Taught, earlier: Iterable[HeldPair]) -> int | None:
    """The latest of the lessons in which all its pairs stand, with as much of the user's word."""
    numbers: dict[ApprovedPair, int] = {
        pair.text: pair.lesson.number
        for pair in earlier
        if pair.stands and (pair.lesson.carry_over or not lesson.carry_over)
    }
    # Of a message that the lesson holds twice, only the last translation can stand.
    last = {pair._replace(target="", waived=()): pair for pair in lesson.pairs}.values()
    return max(numbers[pair] for pair in last) if numbers.keys() >= set(last) else None


def _waiting(pairs: Iterable[HeldPair], terms: TermsInForce) -> list[TermChange]:
    uses = (use for pair in pairs if not pair.study.flags for use in Use.all_of(pair))
    found = {
        use.word: TermChange.of(shown_term(use))
        for use in uses
        if use.change.is_plain and use.change.usual
        if not (use.word in terms and alike(terms[use.word].head, use.new))
    }
    return list(dict.fromkeys(found.values()))
