"""Which taught pairs stand, and which a later one has replaced. Those that stand are a memory."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from mtcore.syntaxes.checking import keeps
from mtcore.text.message import Message, Origin
from mtcore.text.steps.chain import CUTTING
from mtcore.translator.lessons.book import Taught
from mtcore.translator.lessons.changes import Study
from mtcore.translator.memory.pairs import MOST_TEMPLATES, ApprovedPair
from mtcore.translator.memory.templates import Templates, normal

BROKEN = "placeholder"  # the flag of a translation that loses a placeholder or a tag


@dataclass(eq=False, slots=True)
class HeldPair:
    """One pair of a lesson, while a process holds it."""

    lesson: Taught
    text: ApprovedPair
    study: Study
    stands: bool = False
    row: int = -1  # in the layer's corpus, once it has a place there
    outline: int | None = None

    @property
    def is_served(self) -> bool:
        return self.stands and BROKEN not in self.study.flags

    @property
    def teaches(self) -> bool:
        """Whether other sentences may learn from it."""
        return self.stands and not self.study.flags


def is_broken(pair: ApprovedPair) -> bool:
    return not keeps(Message(pair.source, plural=pair.plural), pair.target)


def standing(pairs: Sequence[ApprovedPair], broken: Sequence[bool]) -> list[bool]:
    """Whether each of one source's pairs stands. They come with the oldest first.

    A later pair replaces one of the same context and plural form, unless both have keys and those
    differ. One that is broken replaces nothing.
    """
    later: dict[tuple[str, str], set[str]] = defaultdict(set)
    stands = []
    for pair, is_broken in zip(reversed(pairs), reversed(broken), strict=True):
        keys = later[pair.context, pair.plural]
        stands.append(not keys or (bool(pair.key) and keys.isdisjoint([pair.key, ""])))
        if not is_broken:
            keys.add(pair.key)
    return stands[::-1]


class TaughtSegments:
    """They change only while `lock` is held."""

    origin: Origin = "lesson"

    def __init__(self, lock: "threading.RLock") -> None:
        self.templates, self._lock = Templates(CUTTING), lock
        self._by_source: dict[str, list[HeldPair]] = {}
        self._by_outline: dict[int | None, dict[HeldPair, None]] = defaultdict(dict)

    def of_source(self, source: str) -> list[HeldPair]:
        return self._by_source.get(normal(source), [])

    def add(self, pairs: Sequence[HeldPair]) -> list[HeldPair]:
        """Returns the pairs that now stand and did not, or the reverse."""
        outlines = self.templates.outlines(pair.text.source for pair in pairs).tolist()
        for pair, outline in zip(pairs, outlines, strict=True):
            self._by_source.setdefault(normal(pair.text.source), []).append(pair)
            self._by_outline[outline][pair], pair.outline = None, outline
        return list(self._judged_again(pairs))

    def remove(self, pairs: Sequence[HeldPair]) -> list[HeldPair]:
        """Returns them, and the pairs that they had replaced."""
        gone = set(pairs)
        for source in _sources(pairs):
            self._by_source[source] = [x for x in self._by_source[source] if x not in gone]
        for pair in pairs:
            pair.stands = False
            del self._by_outline[pair.outline][pair]
        return [*pairs, *self._judged_again(pairs)]

    def _judged_again(self, changed: Sequence[HeldPair]) -> Iterator[HeldPair]:
        for pairs in map(self._by_source.__getitem__, _sources(changed)):
            verdicts = standing([x.text for x in pairs], [BROKEN in x.study.flags for x in pairs])
            for pair, stands in zip(pairs, verdicts, strict=True):
                if pair.stands != stands:
                    pair.stands = stands
                    yield pair

    def like(self, segments: Sequence[str]) -> list[list[ApprovedPair]]:
        """For each, the pairs with that very source, or else a few of its outline. Latest first."""
        outlines = self.templates.outlines(segments).tolist()
        with self._lock:
            return [
                list(_served(reversed(self.of_source(segment))))
                or list(
                    islice(_served(reversed(self._by_outline.get(outline, {}))), MOST_TEMPLATES)
                )
                for segment, outline in zip(segments, outlines, strict=True)
            ]

    def batches(self) -> Iterable[tuple[list[str], list[str]]]:
        """All the sources, and their latest targets."""
        with self._lock:
            own = (next(_served(reversed(pairs)), None) for pairs in self._by_source.values())
            pairs = list(filter(None, own))
        return [([pair.source for pair in pairs], [pair.target for pair in pairs])]


def _sources(pairs: Iterable[HeldPair]) -> set[str]:
    return {normal(pair.text.source) for pair in pairs}


def _served(pairs: Iterable[HeldPair]) -> Iterator[ApprovedPair]:
    return (pair.text for pair in pairs if pair.is_served)
