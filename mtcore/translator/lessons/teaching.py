"""Teach a system, take a lesson back, and follow what other processes teach it."""

import functools
import logging
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from mtcore.corpus.oneline import to_line
from mtcore.corpus.rawtext import languages_of, steps_of
from mtcore.models.meaning.stored import PART as MEANING
from mtcore.models.meaning.stored import opened
from mtcore.models.phrases.table import PhraseTable
from mtcore.syntaxes.parsing import branch_pairs
from mtcore.text.languages import same_language
from mtcore.text.message import Message
from mtcore.text.tokens import plain
from mtcore.translator.checks.checked import Known
from mtcore.translator.checks.table import flags_of
from mtcore.translator.lessons.aligning import PairAligner
from mtcore.translator.lessons.book import Book, StoredLesson, Taught
from mtcore.translator.lessons.changes import Study, with_changes
from mtcore.translator.lessons.folder import has_lessons, lessons_url
from mtcore.translator.lessons.layer import Layer
from mtcore.translator.lessons.standing import TaughtSegments
from mtcore.translator.lessons.summary import Lesson, summarize, terms_of
from mtcore.translator.lessons.terms import PAIRS_PER_USE
from mtcore.translator.memory.pairs import ApprovedPair
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.columns import Ragged
from storage.errors import InputError, UsageError

if TYPE_CHECKING:
    from mtcore.search.decoder import Decoder

# Every process that has the system open holds its lessons in memory.
MOST_PAIRS = 200_000
LONGEST_SEGMENT = 100_000  # characters
_LONGEST_DRAFT = 1000  # characters of its source
_OF_MEANING = frozenset(["negation", "omission"])
_SURROGATE = re.compile("[\ud800-\udfff]")

Given = Iterable[tuple[str, str] | Message]
# Translates with the trained models alone.
Drafting = Callable[[list[str]], list[str]]
# Gives the targets of the glossary that a source's translation lacks.
LackedTerms = Callable[[str, str], Iterable[str]]


class Lessons:
    """Those of one system. Threads may share them."""

    def __init__(self, known: Known) -> None:
        self._known, system = known, known.system
        self.url, self._system, self._languages = lessons_url(system), system, languages_of(system)
        self._aligner = PairAligner(system, (known.source, known.target))
        self._lock, self._writing = threading.RLock(), threading.Lock()
        self._book = self._held = Book(self.url)  # as it was last read, and as the layer has it

    @property
    def state(self) -> str:
        """It changes whenever the stored lessons do."""
        return fingerprint([*self._read().pages])

    def stored(self) -> list[Taught]:
        """The oldest first."""
        return [stored.lesson for stored in self._read()]

    def segments(self) -> TaughtSegments:
        """With all that has been acknowledged by now."""
        with self._lock:
            return self._caught_up().segments

    def decoder(self, trained: "Decoder") -> "Decoder":
        """`trained`, with the phrases and n-grams of all that has been acknowledged by now."""
        with self._lock:
            return self._caught_up().decoder(trained)

    def learn(
        self,
        given: Given,
        drafting: Drafting,
        glossary_terms: LackedTerms | None = None,
        carry_over: bool = False,
        dry_run: bool = False,
    ) -> Lesson:
        """Store the pairs as one lesson. A `dry_run` only says what that would change."""
        pairs = _checked(given)
        if glossary_terms:
            pairs = [x._replace(waived=tuple(glossary_terms(x.source, x.target))) for x in pairs]
        self._check_room(len(pairs))
        if not self._aligner.can_link:
            logging.getLogger("mtflows").warning(
                "This system has no aligner, so it learns whole segments but no phrases."
            )
        drafts = []
        if len(pairs) <= PAIRS_PER_USE:
            sources = (_wording(pair)[0] for pair in pairs)
            drafts = drafting([text if len(text) <= _LONGEST_DRAFT else "" for text in sources])
        lesson = Taught(0, 0, self._languages, pairs, carry_over, drafts)
        [(_, studies)] = self._studied([lesson])
        if dry_run:
            return self._tried(lesson, studies)[1]
        with self._writing, self._book.writing():
            self._check_room(len(pairs))
            lesson, summary = self._tried(lesson, studies)
            if summary.is_new:
                stored = StoredLesson(lesson, {self._aligner.fingerprint: studies})
                self._book = self._writable().adding(stored)
        return summary

    def undo(self, number: int | None = None) -> Lesson:
        if not has_lessons(self.url):
            raise self._nothing_to_undo(number)
        with self._writing, self._book.writing(), self._lock:
            lessons = {lesson.number: lesson for lesson in self.stored()}
            chosen = max(lessons, default=0) if number is None else number
            if chosen not in lessons:
                raise self._nothing_to_undo(number)
            layer = self._caught_up()
            own = layer.lessons.get(chosen, [])
            same = [other for pair in own for other in layer.segments.of_source(pair.text.source)]
            before = terms_of(layer.terms, same)
            self._book = self._writable().without(chosen)
            after = terms_of(self._caught_up().terms, same)
        return Lesson(chosen, len(lessons[chosen].pairs)).having(terms=after.changes_since(before))

    def store_studies(self) -> None:
        """Study the lessons with this system, which spares each reader that work."""
        with self._writing, self._book.writing():
            self._store_studies()

    def _store_studies(self) -> None:
        book, own = self._read(), self._aligner.fingerprint
        lacking = [x.lesson for x in book if own not in x.studies and self._fits(x.lesson)]
        if lacking:
            studies = {lesson.number: found for lesson, found in self._studied(lacking)}
            self._book = book.with_studies(own, studies)

    def _writable(self) -> Book:
        if self._read().is_cells:
            self._store_studies()
        return self._read()

    def _tried(self, lesson: Taught, studies: list[Study]) -> tuple[Taught, Lesson]:
        """It as the next lesson, and what it would change."""
        with self._lock:
            layer = self._caught_up()
            lesson = lesson._replace(number=self._held.last + 1, timestamp=time.time_ns() // 1000)
            return lesson, summarize(layer, lesson, studies)

    def _read(self) -> Book:
        self._book = book = self._book.current()
        return book

    def _caught_up(self) -> Layer:
        """Only the pages that the layer has not seen are compared with it."""
        book, held = self._read(), self._held
        old, new = (
            {x.lesson[:2]: x for name, page in a.pages.items() if name not in b.pages for x in page}
            for a, b in [(held, book), (book, held)]
        )
        for number, _ in old.keys() - new.keys():
            if number in self._layer.lessons:
                self._layer.remove(number)
        added = [stored for name, stored in new.items() if name not in old]
        if added and added[0].lesson.number < next(reversed(self._layer.lessons), 0):
            # A backup has brought back a lesson, and the layer keeps its pairs in order.
            del self._layer
            added = [*book]
        added, own = [each for each in added if self._fits(each.lesson)], self._aligner.fingerprint
        found = self._studied([each.lesson for each in added if own not in each.studies])
        found += [
            (x.lesson, [*map(Study.of_json, x.studies[own])]) for x in added if own in x.studies
        ]
        if found:
            self._layer.add(sorted(found, key=lambda each: each[0].number))
        self._held = book
        return self._layer

    @functools.cached_property
    def _layer(self) -> Layer:
        return Layer(self._system, self._table, self._lock)

    @functools.cached_property
    def _table(self) -> PhraseTable:
        return PhraseTable.open(self._system.part("phrases", None))

    def _fits(self, lesson: Taught) -> bool:
        """A folder that is trained again for other languages keeps its lessons, unused."""
        return lesson.languages == self._languages or all(
            not (a and b) or same_language(a, b)
            for a, b in zip(lesson.languages, self._languages, strict=True)
        )

    def _studied(self, lessons: Sequence[Taught]) -> list[tuple[Taught, list[Study]]]:
        if not lessons:
            return []
        pairs = [pair for lesson in lessons for pair in lesson.pairs]
        texts = (text for each in lessons for text in each.drafts or [""] * len(each.pairs))
        drafts = [line.split() for line in self._known.target.tokens(map(to_line, texts))]
        aligned = self._aligner.align_each(list(map(_wording, pairs)))
        found: Iterable[Study] = map(Study, aligned)
        if self._aligner.can_link:
            meaning = opened(self._system.part(MEANING)) if MEANING in self._system.parts else None
            found = with_changes(aligned, drafts, self._table, meaning)
        studies = (
            x._replace(flags=self._flags(pair, x)) for x, pair in zip(found, pairs, strict=True)
        )
        return [(lesson, [next(studies) for _ in lesson.pairs]) for lesson in lessons]

    def _flags(self, pair: ApprovedPair, study: Study) -> tuple[str, ...]:
        message = Message(pair.source, pair.key, pair.context, pair.plural)
        flags = flags_of(self._known.written(message, pair.target), self._known)
        if _OF_MEANING.intersection(flags):
            usual = self._known.written(message, self._with_usual_words(pair.target, study))
            cleared = _OF_MEANING.difference(flags_of(usual, self._known))
            flags = tuple(flag for flag in flags if flag not in cleared)
        return (*flags, "term") if pair.waived else flags

    def _with_usual_words(self, target: str, study: Study) -> str:
        """In the place of the terms that the system has never seen, which no check can judge."""
        for change in study.changes:
            if change.is_plain and change.usual and len(change.targets) == 1:
                word = study.aligned.target[change.targets[0]]
                if self._table.target.ids(Ragged.of_strings([word]))[0] < 0:
                    target = target.replace(plain(word), plain(change.usual))
        return target

    def _check_room(self, pairs: int) -> None:
        total = pairs + sum(len(stored.lesson.pairs) for stored in self._read())
        if total > MOST_PAIRS:
            raise InputError(
                f"This would make {total:,} learned pairs, and a system holds up to "
                f"{MOST_PAIRS:,}. Train again with them and with what `mtflows export --format "
                f"tmx` prints, and then remove {self.url}."
            )

    def _nothing_to_undo(self, number: int | None) -> UsageError:
        which = "no lesson to take back" if number is None else f"no lesson {number}"
        return UsageError(f"{self.url.rpartition('/')[0]} has {which}. `learn --list` lists them.")


def store_studies(url: str) -> None:
    """For the current system at `url`."""
    system = Artifact.open(url, "system", None)
    Lessons(Known(system, steps_of(system, "source"), steps_of(system, "target"))).store_studies()


def _wording(pair: ApprovedPair) -> tuple[str, str]:
    """Without the marks of a syntax such as ICU. Of several branches, the longest."""
    branches = [(x.text, target) for x, target in branch_pairs(Message(pair.source), pair.target)]
    return max(branches, key=lambda branch: len(branch[0]), default=("", ""))


def _checked(given: Given) -> list[ApprovedPair]:
    pairs = []
    for at, each in enumerate(given, 1):
        if isinstance(each, Message):
            texts = [each.text, each.translation, each.context, each.key, each.plural]
        else:
            texts = [*each] if isinstance(each, tuple | list) and len(each) == 2 else []
        if not (texts and all(isinstance(text, str) for text in texts)):
            raise UsageError("Give a list of (source, target) pairs of str, even for one pair.")
        if not all(map(str.strip, texts[:2])):
            raise InputError(f"Pair {at:,} has an empty side. Nothing was learned.")
        if max(map(len, texts)) > LONGEST_SEGMENT:
            raise InputError(
                f"Pair {at:,} has a side of over {LONGEST_SEGMENT:,} characters. Split it up."
            )
        if _SURROGATE.search("".join(texts)):
            raise InputError(f"Pair {at:,} is not valid text: it holds a lone surrogate.")
        pairs.append(ApprovedPair(*texts))  # type: ignore[arg-type]
    if not pairs:
        raise UsageError("There are no pairs to learn.")
    return pairs
