"""Teach a system, take a lesson back, and follow what other processes teach it."""

import logging
import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from mtcore.corpus.rawtext import SIDES, languages_of, steps_of
from mtcore.formats.languages import Languages
from mtcore.search.decoder import Decoder
from mtcore.text.languages import same_language
from mtcore.translator.lessons.aligning import PairAligner
from mtcore.translator.lessons.book import Book, Taught, writing
from mtcore.translator.lessons.corpus import AlignedPair
from mtcore.translator.lessons.folder import has_lessons, lessons_url
from mtcore.translator.lessons.layer import Base, Layer
from mtcore.translator.lessons.terms import with_terms
from mtcore.translator.memory.templates import Pair
from mtcore.translator.system import System
from storage.cells.table import CellTable
from storage.errors import InputError, UsageError

# Every process that has the system open holds its lessons in memory.
MOST_PAIRS = 200_000
LONGEST_SEGMENT = 100_000  # characters
_SURROGATE = re.compile("[\ud800-\udfff]")


class Lesson(NamedTuple):
    number: int
    pairs: int


class Lessons:
    """Those of one system. Threads may share them."""

    def __init__(
        self, system: System, decoder: Decoder, aligner: PairAligner, languages: Languages
    ) -> None:
        self.url = lessons_url(system.artifact)
        self._aligner = aligner
        self._base, self._languages = Base(system, decoder), languages
        self._table: CellTable | None = None
        self._book = Book(self._aligner.fingerprint)
        self._layer: Layer | None = None
        self._seen_commit, self._layer_last = 0, self._book.last
        self._reading, self._writing = threading.Lock(), threading.Lock()

    @property
    def state(self) -> tuple[int, int]:
        """It changes with each lesson, and with each that is taken back."""
        with self._reading:
            return self._catch_up().last

    def layer(self) -> Layer | None:
        """With all that has been acknowledged by now. None if there is nothing."""
        with self._reading:
            book = self._catch_up()
            if book.last != self._layer_last:
                lessons = self._standing(book)
                lessons |= self._aligned(lessons)
                self._book = replace(book, lessons={**book.lessons, **lessons})
                self._layer = Layer(self._base, lessons, self._layer) if lessons else None
                self._layer_last = book.last
            return self._layer

    def learn(self, given: Iterable[tuple[str, str]]) -> Lesson:
        pairs = _checked(given)
        self._check_room(self._book, len(pairs))
        if not self._aligner.can_link:
            logging.getLogger("mtflows").warning(
                "This system has no aligner, so it learns whole segments but no phrases."
            )
        aligned = self._align(pairs)
        with self._writing, writing(self.url) as table, table.batch() as batch:
            book = self._as_of(table)
            self._check_room(book, len(pairs))
            number = book.add(batch, self._languages, pairs)
            book.align(batch, number, aligned)
        return Lesson(number, len(pairs))

    def undo(self, number: int | None = None) -> Lesson:
        if not has_lessons(self.url):
            raise self._nothing_to_undo(number)
        with self._writing, writing(self.url) as table, table.batch() as batch:
            book = self._as_of(table)
            chosen = max(book.lessons, default=0) if number is None else number
            if chosen not in book.lessons:
                raise self._nothing_to_undo(number)
            book.undo(batch, chosen)
        return Lesson(chosen, len(book.lessons[chosen].pairs))

    def store_alignments(self) -> None:
        with self._reading:
            book = self._catch_up()
        if aligned := self._aligned(self._standing(book)):
            with self._writing, writing(self.url) as table, table.batch() as batch:
                for number in aligned.keys() & self._as_of(table).lessons.keys():
                    book.align(batch, number, aligned[number].aligned or ())

    def _catch_up(self) -> Book:
        if not has_lessons(self.url):
            self._table, self._book = None, Book(self._aligner.fingerprint)
            return self._book
        if self._table:
            self._table.refresh()
        self._table = self._table or CellTable.open(self.url)
        if self._table.last_commit != self._seen_commit:
            self._book = self._book.caught_up(self._table)
            self._seen_commit = self._table.last_commit
        return self._book

    def _as_of(self, table: CellTable) -> Book:
        with self._reading:
            self._book = self._book.caught_up(table)
            return self._book

    def _standing(self, book: Book) -> dict[int, Taught]:
        """A folder that is trained again for other languages keeps its lessons, unused."""
        fits = {
            languages: all(
                not (a and b) or same_language(a, b)
                for a, b in zip(languages, self._languages, strict=True)
            )
            for languages in {lesson.languages for lesson in book.lessons.values()}
        }
        return {number: each for number, each in book.lessons.items() if fits[each.languages]}

    def _aligned(self, lessons: Mapping[int, Taught]) -> dict[int, Taught]:
        """Those that were not."""
        return {
            number: lesson._replace(aligned=self._align(lesson.pairs))
            for number, lesson in lessons.items()
            if lesson.aligned is None
        }

    def _align(self, pairs: list[Pair]) -> list[AlignedPair]:
        aligned = self._aligner.align(pairs)
        return (
            with_terms(aligned, self._base.table) if aligned and self._aligner.can_link else aligned
        )

    def _check_room(self, book: Book, pairs: int) -> None:
        total = pairs + sum(len(lesson.pairs) for lesson in book.lessons.values())
        if total > MOST_PAIRS:
            raise InputError(
                f"This would make {total:,} learned pairs, and a system holds up to "
                f"{MOST_PAIRS:,}. Train again with them and with what `mtflows export --format "
                f"tmx` prints, and then remove {self.url}."
            )

    def _nothing_to_undo(self, number: int | None) -> UsageError:
        which = "no lesson to take back" if number is None else f"no lesson {number}"
        return UsageError(f"{self.url.rpartition('/')[0]} has {which}. `learn --list` lists them.")


def store_alignments(url: str) -> None:
    """Align the lessons at `url` for its current system, which spares each reader that work."""
    system = System.open(url)
    source, target = (steps_of(system.artifact, side) for side in SIDES)
    aligner = PairAligner(system.artifact, (source, target))
    Lessons(system, system.decoder(), aligner, languages_of(system.artifact)).store_alignments()


def _checked(given: Iterable[tuple[str, str]]) -> list[Pair]:
    pairs = []
    for at, pair in enumerate(given, 1):
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        if not (is_pair and all(isinstance(side, str) for side in pair)):
            raise UsageError("Give a list of (source, target) pairs of str, even for one pair.")
        if not all(map(str.strip, pair)):
            raise InputError(f"Pair {at:,} has an empty side. Nothing was learned.")
        if max(map(len, pair)) > LONGEST_SEGMENT:
            raise InputError(
                f"Pair {at:,} has a side of over {LONGEST_SEGMENT:,} characters. Split it up."
            )
        if _SURROGATE.search("".join(pair)):
            raise InputError(f"Pair {at:,} is not valid text: it holds a lone surrogate.")
        pairs.append(Pair(*pair))
    if not pairs:
        raise UsageError("There are no pairs to learn.")
    return pairs
