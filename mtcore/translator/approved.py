"""What people have approved, and a translation obeys: the glossary, the memory and the lessons."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from mtcore.corpus.rawtext import languages_of
from mtcore.search.decoder import Decoder
from mtcore.text.passage import Passage
from mtcore.text.steps.chain import Steps
from mtcore.translator.glossary.stored import load_glossary
from mtcore.translator.glossary.terms import Glossary, term_spans
from mtcore.translator.lessons.folder import has_lessons, lessons_url
from mtcore.translator.memory.matching import Match, Segments, answers, nearest
from mtcore.translator.memory.stored import StoredSegments
from mtcore.translator.system import System
from mtcore.translator.translations import Translation
from storage.artifacts.manifest import fingerprint
from storage.errors import UsageError

if TYPE_CHECKING:
    from mtcore.translator.glossary.reading import GivenGlossary
    from mtcore.translator.lessons.aligning import PairAligner
    from mtcore.translator.lessons.layer import Layer
    from mtcore.translator.lessons.teaching import Lessons

# Gives the translations of the passages at some rows.
Search = Callable[[list[int]], list[list[Translation]]]


class Approved:
    """The parts that only a glossary file or a lesson needs are imported when they are used."""

    def __init__(
        self,
        system: System,
        decoder: Decoder,
        steps: tuple[Steps, Steps],
        glossary: "GivenGlossary | None",
        exact_matches: bool,
        lessons: bool,
    ) -> None:
        self._system, self._decoder, self._steps = system, decoder, steps
        self._exact_matches, self._follows_lessons = exact_matches, lessons
        self._languages, self._url = languages_of(system.artifact), lessons_url(system.artifact)
        self.given = Glossary()
        if glossary is not None:
            from mtcore.translator.glossary.reading import as_glossary

            self.given = as_glossary(glossary, self._languages)
        stored = system.parts.get("glossary")
        self.glossary = load_glossary(stored) | self.given if stored else self.given

    @property
    def fingerprint(self) -> str:
        state = self.lessons.state if self._has_lessons() else None
        return fingerprint(self.given.fingerprint, self._exact_matches, state)

    @functools.cached_property
    def lessons(self) -> "Lessons":
        from mtcore.translator.lessons.teaching import Lessons

        if not self._follows_lessons:
            raise UsageError("This Translator was opened without lessons, so it cannot learn.")
        return Lessons(self._system, self._decoder, self._aligner, self._languages)

    def decoder(self) -> Decoder:
        layer = self._layer()
        return layer.decoder if layer else self._decoder

    def nearest(self, segment: str, count: int, least: float) -> list[Match]:
        return nearest(self._memories(), segment, count, least)

    def remembers(self, segment: str) -> bool:
        return self._exact_matches and bool(answers(self._memories(), [segment]))

    def translations(
        self, passages: Sequence[Passage], search: Search, count: int, links: bool
    ) -> list[list[Translation]]:
        """A match in the memory comes first. The search gives all the others."""
        matches = self._matches(passages, links) if self._exact_matches else {}
        rows = [row for row in range(len(passages)) if count > 1 or row not in matches]
        found = dict(zip(rows, search(rows), strict=True)) if rows else {}
        for row, match in matches.items():
            others = (each for each in found.get(row, ()) if each.text != match.text)
            found[row] = [match, *others][:count]
        for row, passage in enumerate(passages) if self.glossary else ():
            for translation in found[row]:
                translation.terms = [term for term in term_spans(passage, translation.text) if term]
        return [found[row] for row in range(len(passages))]

    def _matches(self, passages: Sequence[Passage], links: bool) -> dict[int, Translation]:
        """The glossary overrules a translation from training, but not one that was taught since."""
        found = answers(self._memories(), [passage.text for passage in passages])
        return {
            row: self._as_translation(passages[row], text, links)
            for row, (text, learned) in found.items()
            if learned or all(term_spans(passages[row], text))
        }

    def _as_translation(self, passage: Passage, text: str, links: bool) -> Translation:
        features = self._decoder.features.named(0 * self._decoder.weights + 0)
        translation = Translation(text, 0.0, features, None)
        if links:
            sides = passage, self._steps[1].prepare(text, split=False)
            source, target = ([t for each in side.segments for t in each.tokens] for side in sides)
            [linked], spans = self._aligner.links([(source, target)]), [s.spans() for s in sides]
            translation = Translation(text, 0.0, features, linked)
            pairs = ((spans[0][i], spans[1][j]) for i, j in linked)
            translation.spans = [pair for pair in pairs if all(a < b for a, b in pair)]
        translation.from_memory = True
        return translation

    def _memories(self) -> list[Segments]:
        layer = self._layer()
        return [each for each in (layer and layer.segments, self._stored) if each]

    def _has_lessons(self) -> bool:
        return self._follows_lessons and has_lessons(self._url)

    def _layer(self) -> "Layer | None":
        return self.lessons.layer() if self._has_lessons() else None

    @functools.cached_property
    def _stored(self) -> StoredSegments | None:
        part = self._system.parts.get("memory")
        return StoredSegments(part) if part else None

    @functools.cached_property
    def _aligner(self) -> "PairAligner":
        from mtcore.translator.lessons.aligning import PairAligner

        return PairAligner(self._system.artifact, self._steps)
