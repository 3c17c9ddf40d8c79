"""The Python API: load a system and translate text of the kind that it was trained on."""

import copy
import functools
import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from mtcore.corpus.rawtext import SIDES, languages_of, steps_of
from mtcore.inputs.sentences import each_sentence
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.decoder import MOST_CANDIDATES, Decoder
from mtcore.search.phrase_search import PhraseSearch
from mtcore.search.settings import Room
from mtcore.text.message import Answer, Message
from mtcore.text.passage import Passage
from mtcore.text.steps.chain import Steps
from mtcore.translator.checks.checked import Known
from mtcore.translator.checks.table import flags_of
from mtcore.translator.confidence import Confidence
from mtcore.translator.glossary.stored import load_glossary
from mtcore.translator.glossary.terms import Glossary, missing_terms
from mtcore.translator.lessons.folder import has_lessons, lessons_url
from mtcore.translator.memory.matching import Match, nearest, recall
from mtcore.translator.memory.pairs import Memory
from mtcore.translator.memory.stored import StoredSegments
from mtcore.translator.path import Locate, Path, Wanted
from mtcore.translator.quantities import Quantities
from mtcore.translator.system import KIND, VERSION, System
from mtcore.translator.translation import Translation
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.columns import Ragged
from storage.errors import CorruptionError, UsageError
from storage.fs import files

# What only a glossary file, a lesson or an editor needs is imported when it is used.
if TYPE_CHECKING:
    from mtcore.translator.editing.completion import Completer
    from mtcore.translator.editing.drafts import Draft
    from mtcore.translator.glossary.reading import GivenGlossary
    from mtcore.translator.lessons.aligning import PairAligner
    from mtcore.translator.lessons.book import Taught
    from mtcore.translator.lessons.summary import Lesson
    from mtcore.translator.lessons.teaching import Given, Lessons

MEMORY = 1 << 30

# A batch's characters, and its characters times its candidates for each line.
BATCH_TEXT = 1 << 17
BATCH_OUTPUT = 1 << 23

Unknown = Literal["copy", "split"]
Lines = Iterable[str | Message]
Result = TypeVar("Result")


def _numbered(row: int) -> str:
    return f"Line {row + 1:,}"


class Translator:
    """Reads only the entries that the text at hand can use. Threads may share one.

    Once that has cost more than loading the language models whole, it loads those that fit in
    `memory` bytes. What a batch needs of a larger one stays within that too. With `prepared`, a
    system for raw text takes and gives its own tokens. `unknown` is "copy" or "split", for words
    that the system does not know, in place of the choice that it was trained with.

    `glossary` is a file or a dict of terms, which add to the system's own. Without
    `exact_matches` no line is answered from the memory, and without `lessons` they are ignored.
    """

    def __init__(
        self,
        system: str | os.PathLike[str] | Artifact,
        memory: int | Room = MEMORY,
        prepared: bool = False,
        unknown: Unknown | None = None,
        *,
        glossary: "GivenGlossary | None" = None,
        exact_matches: bool = True,
        lessons: bool = True,
    ) -> None:
        self._origin = system if isinstance(system, Artifact) else files.absolute(system)
        self.system = System.open(self._origin)
        self.decoder = self.system.decoder(memory if isinstance(memory, Room) else Room(memory))
        if unknown not in (None, "copy", "split"):
            raise UsageError(f"unknown is {unknown!r}, but it must be 'copy' or 'split'.")
        if unknown:
            self.decoder.search = replace(self.decoder.search, rewrite_unknown=unknown == "split")
        self.languages = languages_of(self.system.artifact)
        self.source, self.target = (
            Steps.tokenized() if prepared else steps_of(self.system.artifact, side)
            for side in SIDES
        )
        self._known = Known(self.system.artifact, self.source, self.target)
        # The memory and the lessons hold raw text.
        self._exact_matches = exact_matches and not prepared
        self._follows_lessons = lessons and not prepared
        self._given = self._glossary = Glossary()
        if glossary is not None:
            from mtcore.translator.glossary.reading import as_glossary

            self._given = self._glossary = as_glossary(glossary, self.languages)
        if stored := self.system.parts.get("glossary"):
            self._glossary = load_glossary(stored) | self._given
        self._open: Callable[[Any], Any] = functools.partial(
            type(self),
            memory=memory,
            prepared=prepared,
            unknown=unknown,
            glossary=self._given or None,
            exact_matches=exact_matches,
            lessons=lessons,
        )
        self._successor: Self | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self._open, (self._origin,)

    def reopened(self) -> Self:
        """This one, or a new one if training or a rollback has put another system at its URL."""
        if isinstance(self._origin, Artifact):
            return self
        is_current = Artifact.open(self._origin, KIND, VERSION) == self.system.artifact
        return self if is_current else self._open(self._origin)

    @property
    def fingerprint(self) -> str:
        """Of all that a translation depends on: the system, glossary, lessons and settings."""
        if self._successor:
            return self._successor.fingerprint
        state = self._lessons.state if self._has_lessons() else None
        approved = fingerprint(self._given.fingerprint, self._exact_matches, state)
        search, steps = vars(self.decoder.search), self.source.record
        return fingerprint(self.system.artifact.fingerprint, search, steps, approved)

    def translate(self, lines: Lines) -> list[str]:
        """One translation for each line."""
        return [only.text for (only,) in self._translations(lines, Wanted(trust=False), _numbered)]

    def answer(self, messages: Lines) -> list[Answer]:
        """Each translation with its origin, its confidence and its flags."""
        return [translation.answer for translation in self.best(messages)]

    def best(
        self, lines: Lines, links: bool = False, locate: Locate = _numbered, trust: bool = True
    ) -> list[Translation]:
        """What `translate` gives, with scores. `locate` names a line's place in an error.

        Without `trust`, no time is spent on flags and confidence.
        """
        wanted = Wanted(links=links, trust=trust)
        return [only for (only,) in self._translations(lines, wanted, locate)]

    def nbest(
        self,
        lines: Lines,
        n: int,
        distinct: bool = True,
        links: bool = False,
        locate: Locate = _numbered,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each line, by score. Without `distinct`, a text may recur."""
        if not 1 <= n <= MOST_CANDIDATES:
            raise UsageError(f"An n-best list holds 1 to {MOST_CANDIDATES:,} entries, not {n:,}.")
        return list(self._translations(lines, Wanted(n, distinct, links), locate))

    def check(self, source: str | Message, translation: str) -> tuple[str, ...]:
        """The flags of the checks that a person's translation fails."""
        message, path = _message(source), self.path(matches=False)
        checked = self._known.written(message, translation, passage=path.prepare(message.text))
        return flags_of(checked, self._known)

    def learn(self, pairs: "Given", carry_over: bool = False, dry_run: bool = False) -> "Lesson":
        """Teach (source, target) pairs, or messages with their translations, as one lesson.

        It is on disk when this returns. With `carry_over`, its new terms are used in other
        sentences at once. A `dry_run` stores nothing, and says what would change.
        """
        listed = list(pairs)
        return self._while_stored(lambda live: live._learn(listed, carry_over, dry_run))

    def _learn(self, pairs: "Given", carry_over: bool, dry_run: bool) -> "Lesson":
        def lacked(source: str, target: str) -> Iterable[str]:
            self._glossary.force(passage := self.source.prepare(source), self.target)
            return missing_terms(passage, target)

        trained = copy.copy(self)
        trained._follows_lessons = trained._exact_matches = False
        terms = lacked if self._glossary else None
        return self._lessons.learn(pairs, trained.translate, terms, carry_over, dry_run)

    def lessons(self) -> list["Taught"]:
        """Each stored lesson's `number`, `time` and `pairs`, with the oldest first."""
        return self._lessons.stored()

    def undo(self, number: int | None = None) -> "Lesson":
        """Take back the lesson of this number, or the latest."""
        return self._while_stored(lambda live: live._lessons.undo(number))

    def nearest(self, text: str, n: int = 5, least: float = 50) -> list[Match]:
        """Up to `n` stored segments that match `text` by `least` percent or more, best first."""
        if n < 1 or not 0 <= least <= 100:
            raise UsageError("Give an n of 1 or more, and a least match from 0 to 100.")
        return self._while_stored(lambda live: nearest(live._memories(), text, n, least))

    def remembers(self, text: str) -> bool:
        """Whether the memory has a translation for `text`."""
        asked = [Message(text)]
        return self._while_stored(lambda live: any(recall(live.path().memories, asked)[0]))

    def complete(self, source: str, prefix: str) -> str:
        """The best translation of `source` that starts with `prefix`, which may end amid a word."""
        if not (isinstance(source, str) and isinstance(prefix, str)):
            raise UsageError("Give one source text, and the start of its translation, as str.")
        [best] = self.translate([source])
        if best.startswith(prefix):
            return best
        return self._while_stored(lambda live: live._completer(source).complete(prefix, best))

    def draft(self, source: str, text: str) -> "Draft":
        """All that an editor shows of `text` as a translation of `source`."""
        from mtcore.translator.editing.drafts import draft

        [best] = self.best([source], links=True, trust=False)
        return self._while_stored(lambda live: draft(live._completer(source), text, best))

    def tokenize(self, lines: list[str], target: bool = False) -> Ragged:
        """Lines of either language as the system's tables spell them."""
        return Ragged.of_strings((self.target if target else self.source).tokens(lines))

    def prepare(self, lines: list[str], split: bool = True) -> list[Passage]:
        """Each line's segments, with the glossary's terms forced."""
        path = self.path(matches=False)
        return [path.prepare(line, split) for line in lines]

    def path(self, matches: bool = True) -> Path:
        """With the lessons that have been acknowledged by now."""
        return Path(
            self._known,
            self._glossary,
            self._memories() if matches and self._exact_matches else [],
            PhraseSearch(self._taught_decoder()),
            self._quantities,
            Confidence(self.system.design.confidence),
            lambda pairs: self._aligner.links(pairs),
        )

    @functools.cached_property
    def _lessons(self) -> "Lessons":
        from mtcore.translator.lessons.teaching import Lessons

        if not self._follows_lessons:
            raise UsageError("This Translator was opened without lessons, so it cannot learn.")
        return Lessons(self._known)

    def _has_lessons(self) -> bool:
        return self._follows_lessons and has_lessons(lessons_url(self.system.artifact))

    def _taught_decoder(self) -> Decoder:
        return self._lessons.decoder(self.decoder) if self._has_lessons() else self.decoder

    def _memories(self) -> list[Memory]:
        taught = self._lessons.segments() if self._has_lessons() else None
        return [each for each in (taught, self._stored) if each]

    @functools.cached_property
    def _stored(self) -> StoredSegments | None:
        return StoredSegments(part) if (part := self.system.parts.get("memory")) else None

    @functools.cached_property
    def _quantities(self) -> Quantities:
        return self._stored.quantities if self._stored else Quantities(self.languages)

    @functools.cached_property
    def _aligner(self) -> "PairAligner":
        from mtcore.translator.lessons.aligning import PairAligner

        return PairAligner(self.system.artifact, (self.source, self.target))

    def _completer(self, source: str) -> "Completer":
        from mtcore.translator.editing.completion import Completer

        return Completer(self.path(matches=False), source, self._phrases.target)

    @functools.cached_property
    def _phrases(self) -> PhraseTable:
        return PhraseTable.open(self.system.parts["phrases"])

    def _while_stored(self, work: Callable[[Self], Result]) -> Result:
        """Training again removes the old system's files. The work then goes on with the new."""
        try:
            return work(self._successor or self)
        except (CorruptionError, FileNotFoundError):
            if isinstance(self._origin, Artifact):
                raise
        self._successor = successor = self._open(self._origin)
        return work(successor)

    def _translations(
        self, lines: Lines, wanted: Wanted, locate: Locate
    ) -> Iterator[list[Translation]]:
        if isinstance(lines, str | Message):
            raise UsageError("Give a list of lines, such as [text] or text.splitlines().")
        lines = lines if isinstance(lines, io.IOBase) else each_sentence(lines)
        if isinstance(lines, io.IOBase) or not self.source.has_marks:
            lines = (each.removesuffix("\n") if isinstance(each, str) else each for each in lines)
        first, size = 0, min(BATCH_TEXT // self.decoder.bulk, BATCH_OUTPUT // wanted.count)
        for batch in _batches(map(_message, lines), size):
            yield from self._batch(batch, wanted, first, locate)
            first += len(batch)

    def _batch(
        self, batch: list[Message], wanted: Wanted, first: int, locate: Locate
    ) -> list[list[Translation]]:
        return self._while_stored(
            lambda live: live.path().translate(batch, wanted, lambda row: locate(first + row))
        )


def _message(line: str | Message) -> Message:
    return line if isinstance(line, Message) else Message(line)


def _batches(messages: Iterable[Message], characters: int) -> Iterator[list[Message]]:
    batch: list[Message] = []
    size = 0
    for message in messages:
        batch.append(message)
        size += len(message.text) + 1
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
