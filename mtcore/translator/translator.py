"""The Python API: load a system and translate text of the kind that it was trained on."""

import functools
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from mtcore.corpus.rawtext import languages_of, steps_of
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.decoder import MOST_CANDIDATES
from mtcore.search.settings import Room
from mtcore.text.message import Answer, Message
from mtcore.text.passage import Passage
from mtcore.text.steps.chain import Steps
from mtcore.translator.approved import Approved
from mtcore.translator.memory.matching import Match
from mtcore.translator.system import KIND, VERSION, System
from mtcore.translator.translations import Translation, translations
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.columns import Ragged
from storage.errors import CorruptionError, UsageError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.translator.editing.completion import Completer
    from mtcore.translator.editing.drafts import Draft
    from mtcore.translator.glossary.reading import GivenGlossary
    from mtcore.translator.lessons.teaching import Lesson

MEMORY = 1 << 30

# A batch's characters, and its characters times its candidates for each line.
BATCH_TEXT = 1 << 17
BATCH_OUTPUT = 1 << 23

Unknown = Literal["copy", "split"]
Locate = Callable[[int], str]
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
            for side in ("source", "target")
        )
        # The memory and the lessons hold raw text.
        exact_matches, lessons = exact_matches and not prepared, lessons and not prepared
        steps = self.source, self.target
        self._approved = Approved(
            self.system, self.decoder, steps, glossary, exact_matches, lessons
        )
        self._open = functools.partial(
            type(self),
            memory=memory,
            prepared=prepared,
            unknown=unknown,
            glossary=self._approved.given or None,
            exact_matches=exact_matches,
            lessons=lessons,
        )
        self._successor: Translator | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self._open, (self._origin,)

    def reopened(self) -> "Translator":
        """This one, or a new one if training or a rollback has put another system at its URL."""
        if isinstance(self._origin, Artifact):
            return self
        is_current = Artifact.open(self._origin, KIND, VERSION) == self.system.artifact
        return self if is_current else self._open(self._origin)

    @property
    def fingerprint(self) -> str:
        """Of all that a translation depends on: the system, glossary, lessons and settings."""
        search, steps = vars(self.decoder.search), self.source.record
        own = self.system.artifact.fingerprint, search, steps, self._approved.fingerprint
        return self._successor.fingerprint if self._successor else fingerprint(*own)

    def learn(self, pairs: Iterable[tuple[str, str]]) -> "Lesson":
        """Teach the system (source, target) pairs. They are on disk when this returns."""
        listed = list(pairs)
        return self._while_stored(lambda live: live._approved.lessons.learn(listed))

    def undo(self, number: int | None = None) -> "Lesson":
        """Take back the lesson of this number, or the latest."""
        return self._approved.lessons.undo(number)

    def nearest(self, text: str, n: int = 5, least: float = 50) -> list[Match]:
        """Up to `n` stored segments that match `text` by `least` percent or more, best first."""
        if n < 1 or not 0 <= least <= 100:
            raise UsageError("Give an n of 1 or more, and a least match from 0 to 100.")
        return self._while_stored(lambda live: live._approved.nearest(text, n, least))

    def remembers(self, text: str) -> bool:
        """Whether the memory has a translation for `text`."""
        return self._while_stored(lambda live: live._approved.remembers(text))

    def complete(self, source: str, prefix: str) -> str:
        """The best translation of `source` that starts with `prefix`, which may end amid a word."""
        if not (isinstance(source, str) and isinstance(prefix, str)):
            raise UsageError("Give one source text, and the start of its translation, as str.")
        [best] = self.translate([source])
        if best.startswith(prefix):
            return best
        return self._while_stored(lambda live: live._completer().complete(source, prefix))

    def draft(self, source: str, prefix: str = "", complete: bool = True) -> "Draft":
        """What `complete` gives, or else `prefix` alone, with all that an editor shows of it."""
        from mtcore.translator.editing.drafts import draft

        text = self.complete(source, prefix) if complete and prefix else prefix
        [best] = self.best([source], links=True)
        text = text or (best.text if complete else "")
        return self._while_stored(lambda live: draft(live._completer(), source, text, best))

    def _completer(self) -> "Completer":
        from mtcore.translator.editing.completion import Completer

        steps = self.source, self.target
        return Completer(self._approved.decoder(), steps, self.prepare, self._phrases.target)

    @functools.cached_property
    def _phrases(self) -> PhraseTable:
        return PhraseTable.open(self.system.parts["phrases"])

    def _while_stored(self, work: Callable[["Translator"], Result]) -> Result:
        """Training again removes the old system's files. The work then goes on with the new."""
        try:
            return work(self._successor or self)
        except (CorruptionError, FileNotFoundError):
            if isinstance(self._origin, Artifact):
                raise
        self._successor = successor = self._open(self._origin)
        return work(successor)

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One translation for each line."""
        return [translation.text for translation in self.best(lines)]

    def answer(self, messages: Sequence[Message]) -> list[Answer]:
        """Each message's translation, with its origin."""
        found = self.best([message.text for message in messages])
        return [Answer(each.text, "memory" if each.from_memory else "model") for each in found]

    def best(
        self, lines: Iterable[str], links: bool = False, locate: Locate = _numbered
    ) -> list[Translation]:
        """What `translate` gives, with scores. `locate` names a line's place in an error."""
        return [only for (only,) in self._translations(lines, 1, True, links, locate)]

    def nbest(
        self,
        lines: Iterable[str],
        n: int,
        distinct: bool = True,
        links: bool = False,
        locate: Locate = _numbered,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each line, by score. Without `distinct`, a text may recur."""
        if not 1 <= n <= MOST_CANDIDATES:
            raise UsageError(f"An n-best list holds 1 to {MOST_CANDIDATES:,} entries, not {n:,}.")
        return list(self._translations(lines, n, distinct, links, locate))

    def tokenize(self, lines: list[str], target: bool = False) -> Ragged:
        """Lines of either language as the system's tables spell them."""
        return Ragged.of_strings((self.target if target else self.source).tokens(lines))

    def prepare(self, lines: list[str], split: bool = True) -> list[Passage]:
        """Each line's segments, which a caller may add constraints to before the `search`."""
        passages = [self.source.prepare(line, split) for line in lines]
        for passage in passages if self._approved.glossary else ():
            self._approved.glossary.force(passage, self.target)
        return passages

    def search(
        self, passages: list[Passage], count: int, distinct: bool, links: bool, locate: Locate
    ) -> list[list[Translation]]:
        """Up to `count` translations of each passage."""
        decoder, steps = self._approved.decoder(), (self.source, self.target)
        return translations(decoder, steps, passages, count, distinct, links, locate)

    def _translations(
        self, lines: Iterable[str], count: int, distinct: bool, links: bool, locate: Locate
    ) -> Iterator[list[Translation]]:
        if isinstance(lines, str):
            raise UsageError("Give a list of lines, such as [text] or text.splitlines().")
        if isinstance(lines, io.IOBase) or not self.source.has_marks:
            lines = (line.removesuffix("\n") for line in lines)
        first = 0
        for some in _batches(lines, min(BATCH_TEXT // self.decoder.bulk, BATCH_OUTPUT // count)):
            yield from self._batch(some, count, distinct, links, _shifted(locate, first))
            first += len(some)

    def _batch(
        self, lines: list[str], count: int, distinct: bool, links: bool, locate: Locate
    ) -> list[list[Translation]]:
        def translate(live: Translator) -> list[list[Translation]]:
            def search(rows: list[int]) -> list[list[Translation]]:
                chosen = [passages[row] for row in rows]
                return live.search(chosen, count, distinct, links, lambda at: locate(rows[at]))

            passages = live.prepare(lines)
            return live._approved.translations(passages, search, count, links)

        return self._while_stored(translate)


def _shifted(locate: Locate, first: int) -> Locate:
    return lambda row: locate(first + row)


def _batches(lines: Iterable[str], characters: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line) + 1
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
