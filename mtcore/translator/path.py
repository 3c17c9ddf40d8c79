"""The path of a message: prepare, match, search the misses, restore, and check.

Each step takes the batch and adds to its items. None calls an earlier one.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mtcore.models.phrases.table import PhraseTable
from mtcore.search.searcher import Candidate, Query, Searcher
from mtcore.syntaxes.parsing import Parsed, parse
from mtcore.text.counts import with_counts
from mtcore.text.message import Message
from mtcore.text.passage import Links, Passage, edited
from mtcore.text.tokens import COUNTS
from mtcore.translator import confidence
from mtcore.translator.checks.checked import Checked, Known, SentencePair, tokens_of
from mtcore.translator.checks.table import flags_of
from mtcore.translator.confidence import Confidence, Evidence
from mtcore.translator.glossary.terms import Glossary, missing_terms, term_spans
from mtcore.translator.joining import joined
from mtcore.translator.memory.matching import Recalled, recall
from mtcore.translator.memory.pairs import Memory
from mtcore.translator.quantities import Quantities
from mtcore.translator.restoring import Restorer
from mtcore.translator.translation import Translation
from storage.columns import Ragged

Locate = Callable[[int], str]
Link = Callable[[list[tuple[list[str], list[str]]]], list[Links]]


class Wanted(NamedTuple):
    """What is asked of each message. `trust` asks for the best one's flags and confidence."""

    count: int = 1  # type: ignore[assignment]
    distinct: bool = True
    links: bool = False
    trust: bool = True


@dataclass(slots=True)
class Item:
    """A text on its way. `row` is the place in the batch of the message that it belongs to."""

    row: int
    message: Message
    passage: Passage
    parsed: Parsed | None = None  # if it has a syntax
    pieces: list["Item"] = field(default_factory=list)  # its plain texts
    recalled: Recalled | None = None
    candidates: list[list[Candidate]] = field(default_factory=list)  # of each sentence
    searched: list[Evidence] = field(default_factory=list)  # the same
    translations: list[Translation] = field(default_factory=list)
    evidence: Evidence = field(default_factory=dict)


@dataclass(frozen=True)
class Path:
    """A system with its glossary and lessons, as they stood at one moment.

    `link` gives the word links of pairs of token lists.
    """

    known: Known
    glossary: Glossary
    memories: Sequence[Memory]
    searcher: Searcher
    quantities: Quantities
    confidence: Confidence
    link: Link

    def translate(
        self, messages: Sequence[Message], wanted: Wanted, locate: Locate
    ) -> list[list[Translation]]:
        """Each message's translations, best first."""
        return [item.translations for item in self.follow(messages, wanted, locate)]

    def follow(self, messages: Sequence[Message], wanted: Wanted, locate: Locate) -> list[Item]:
        """A message with a syntax is looked up whole, and else goes on as its plain texts.

        If their translations make no valid message, it goes again in smaller pieces.
        """
        items = [self._item(row, message) for row, message in enumerate(messages)]
        self.match(items)
        plain = [item for item in items if not item.parsed or item.recalled]
        pending = [item for item in items if item.parsed and not item.recalled]
        for _ in range(2):
            pieces = [piece for item in pending for piece in self._cut(item)]
            self.match(pieces)
            texts = plain + pieces
            self.search([i for i in texts if wanted.count > 1 or not i.recalled], wanted, locate)
            self.restore(texts, wanted)
            if wanted.trust:
                self.check(texts)
            plain, pending = [], self.join(pending, wanted)
        for item in pending:
            item.translations = [self._as_it_stands(item.message.text, wanted, has_failed=True)]
        return items

    def prepare(self, text: str, split: bool = True, plural: str = "") -> Passage:
        """The text steps, the glossary's terms, and the category of a plural form's count."""
        passage = self.known.source.prepare(text, split)
        for segment in passage.segments if plural else ():
            segment.plural = plural
            if plural in self.known.loaded(_shown_categories):
                segment.tokens = with_counts(segment.tokens, plural)
        if self.glossary:
            self.glossary.force(passage, self.known.target)
        return passage

    def _item(self, row: int, message: Message, may_have_syntax: bool = True) -> Item:
        item = Item(row, message, self.prepare(message.text, plural=message.plural))
        if may_have_syntax and (self.known.source.has_marks or message.syntaxes):
            parsed = parse(message, self.known.target.usage.language)
            item.parsed = None if parsed.is_plain else parsed
        return item

    def _cut(self, item: Item) -> list[Item]:
        assert item.parsed
        item.pieces = [self._item(item.row, each, False) for each in item.parsed.messages]
        return item.pieces

    def match(self, items: Sequence[Item]) -> None:
        """The glossary holds over a stored pair, unless that was taught in spite of the term."""
        offers = recall(self.memories, [item.message for item in items]) if items else []
        for item, own in zip(items, offers, strict=True):
            for offer in own:
                # To a template, a whole choice of branches is one thing to copy.
                if item.parsed and not offer.is_same:
                    break
                missing = missing_terms(item.passage, offer.text) if self.glossary else ()
                if set(missing) <= set(offer.pair.waived):
                    item.recalled = offer
                    break

    def search(self, items: Sequence[Item], wanted: Wanted, locate: Locate) -> None:
        if not items:
            return
        steps = self.known.source
        rows = [item.row for item in items for _ in item.passage.segments]
        links = wanted.links or any(steps.needs_links(item.passage) for item in items)
        query = Query(
            lambda at: locate(rows[at]), *wanted[:2], links, steps.classes, evidence=wanted.trust
        )
        found = self.searcher.search([s for item in items for s in item.passage.segments], query)
        columns = [values.tolist() for values in found.evidence.values()]
        evidence = (
            dict(zip(found.evidence, own, strict=True)) for own in zip(*columns, strict=True)
        )
        candidates = iter(found.candidates)
        for item in items:
            item.candidates = list(itertools.islice(candidates, len(item.passage.segments)))
            item.searched = list(itertools.islice(evidence, len(item.passage.segments)))

    def restore(self, items: Sequence[Item], wanted: Wanted) -> None:
        """A stored translation comes first in a list."""
        source, target = self.known.source, self.known.target
        restorer = Restorer(source, target, self.searcher.features, self.quantities)
        for item in items:
            found = item.translations
            if item.candidates:
                found += restorer.translations(
                    item.passage, item.candidates, wanted.count, wanted.links
                )
            if len(found) > 1 and wanted.distinct and source.has_marks:
                # Other tokens may give the same text, as "the" and "The" do at a sentence's start.
                firsts = {each.text: each for each in reversed(found)}
                found[:] = [each for each in found if firsts[each.text] is each]
            if item.recalled:
                stored = self._stored(item.passage, item.recalled, wanted.links)
                found[:] = [stored, *(t for t in found if t.text != stored.text)][: wanted.count]
            for each in found if self.glossary else ():
                each.terms = [term for term in term_spans(item.passage, each.text, True) if term]

    def check(self, items: Sequence[Item]) -> None:
        for item in items:
            best = item.translations[0]
            if item.recalled:
                checked = self.known.written(item.message, best.text, best.origin, item.passage)
                best.flags = flags_of(checked, self.known)
                best.confidence = confidence.of_recalled(item.recalled, best.flags)
                continue
            sentences = [
                SentencePair(segment.tokens, own[0].tokens, own[0].links)
                for segment, own in zip(item.passage.segments, item.candidates, strict=True)
            ]
            checked = Checked(item.message, item.passage, best.text, best.origin, sentences)
            best.flags = flags_of(checked, self.known)
            item.evidence = confidence.evidence_of(checked, best.flags, item.searched)
            best.confidence = self.confidence.of(item.evidence)

    def join(self, items: Sequence[Item], wanted: Wanted) -> list[Item]:
        """Returns those that failed, which are then parsed into smaller pieces."""
        for item in items:
            assert item.parsed
            lists = [piece.translations for piece in item.pieces]
            item.translations = joined(item.parsed, lists, self._as_it_stands("", wanted))
            if not item.translations:
                item.parsed = item.parsed.in_pieces()
        return [item for item in items if not item.translations]

    def _as_it_stands(self, text: str, wanted: Wanted, has_failed: bool = False) -> Translation:
        translation = self._unscored(text, [] if wanted.links else None)
        if wanted.trust:
            translation.flags = ("untranslated",) * has_failed
            translation.confidence = 0.0 if has_failed else confidence.MOST
        return translation

    def _unscored(self, text: str, links: Links | None) -> Translation:
        features = self.searcher.features
        translation = Translation(text, 0.0, features.named(np.zeros(features.size)), links)
        translation.spans = None if links is None else []
        return translation

    def _stored(self, passage: Passage, recalled: Recalled, links: bool) -> Translation:
        text = recalled.text
        if not recalled.is_same:
            text = edited(text, [], self.quantities.edits(passage, text))[0]
        translation = self._unscored(text, None)
        if links:
            sides = passage, self.known.target.prepare(text, split=False)
            [linked] = self.link([(tokens_of(sides[0]), tokens_of(sides[1]))])
            translation = self._unscored(text, linked)
            sources, targets = (side.spans() for side in sides)
            pairs = ((sources[i], targets[j]) for i, j in linked)
            translation.spans = [pair for pair in pairs if all(a < b for a, b in pair)]
        translation.origin = recalled.origin
        return translation


def _shown_categories(known: Known) -> set[str]:
    """The plural categories whose counts the models have seen."""
    if not known.source.has_marks:
        return set()
    words = PhraseTable.open(known.system.part("phrases", None)).source
    ids = words.ids(Ragged.of_strings(COUNTS.values()))
    return {category for category, own in zip(COUNTS, ids, strict=True) if own >= 0}
