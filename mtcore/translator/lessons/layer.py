"""The layer over a trained system: all that its lessons add, held in memory.

A lesson that comes or goes changes only its own pairs, and those that rely on them. The counts
catch up when a decoder is next asked for.
"""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mtcore.models.lm.store.model import StoredModel
from mtcore.models.phrases.table import PhraseTable
from mtcore.translator.lessons.book import Taught
from mtcore.translator.lessons.changes import Change, Study
from mtcore.translator.lessons.corpus import LessonCorpus
from mtcore.translator.lessons.lexicon import Lexicon
from mtcore.translator.lessons.ngrams import TRAINED_LM, LearnedNgrams, NgramCounts
from mtcore.translator.lessons.phrases import LearnedPhrases, TermOptions
from mtcore.translator.lessons.standing import HeldPair, TaughtSegments
from mtcore.translator.lessons.terms import Terms
from storage.artifacts.artifact import Artifact

if TYPE_CHECKING:
    from mtcore.search.decoder import Decoder

# In nats of all the system's probabilities. It outweighs a language model's dislike of a new word.
TERM_WEIGHT = 15.0
_SELDOM = 0.25  # A word that changes with less chance is more likely to have met with a slip.

Shown = tuple[list[str], list[str]]  # a pair's words, of which the hidden ones are empty


class Layer:
    """Hold `lock` for each call. Its decoders and its `segments` take it themselves."""

    def __init__(self, system: Artifact, table: PhraseTable, lock: "threading.RLock") -> None:
        self._system, self._lock = system, lock
        self.segments, self.terms = TaughtSegments(lock), Terms()
        self.lessons: dict[int, list[HeldPair]] = {}
        self._corpus = LessonCorpus()
        self._lexicon, self._ngrams = Lexicon(self._corpus, table), NgramCounts()
        self._changed: dict[HeldPair, None] = {}  # since the counts caught up, in order
        self._shown: dict[HeldPair, Shown] = {}
        self._phrases: LearnedPhrases | None = None
        self._decoders: tuple[Decoder, Decoder] | None = None

    def add(self, lessons: Sequence[tuple[Taught, Sequence[Study]]]) -> None:
        """They must be later than all that it has."""
        added = []
        for lesson, studies in lessons:
            own = [HeldPair(lesson, *each) for each in zip(lesson.pairs, studies, strict=True)]
            self.lessons[lesson.number] = own
            added += own
        for pair in added:
            self.terms.add(pair)
        self._changed |= dict.fromkeys([*added, *self.segments.add(added)])

    def remove(self, number: int) -> None:
        pairs = self.lessons.pop(number)
        for pair in pairs:
            self.terms.remove(pair)
        self._changed |= dict.fromkeys(self.segments.remove(pairs))
        for pair in pairs:
            if pair.row < 0:
                del self._changed[pair]

    def decoder(self, trained: "Decoder") -> "Decoder":
        self._catch_up()
        if not self._shown and not self.terms:
            return trained
        if not self._decoders or self._decoders[0] is not trained:
            reward = TERM_WEIGHT * trained.scale
            self._phrases = LearnedPhrases(self._lexicon, self.terms, reward, self._lock)
            terms = TermOptions(self.terms, self._lexicon.table.score_count, self._lock)
            models = [
                LearnedNgrams(self._ngrams, self._lexicon.target, model, weight, self._lock)
                for weight in trained.features.named(trained.weights).get(TRAINED_LM, [])
                for model in [StoredModel.open(self._system.part(TRAINED_LM.lower(), None))]
            ]
            self._decoders = (
                trained,
                trained.adding(models=models, overriding=[self._phrases, terms]),
            )
        return self._decoders[1]

    def _catch_up(self) -> None:
        if not self._changed:
            return
        corpus, changed, self._changed = self._corpus, self._changed, {}
        if new := [pair for pair in changed if pair.row < 0]:
            for row, pair in enumerate(new, len(corpus.source.starts) - 1):
                pair.row = row
            corpus.make_room([pair.study.aligned for pair in new])
        affected = sorted(self.terms.relying_on(changed).union(changed), key=lambda x: x.row)
        forms = {x: form for x in affected if (form := self._form(x)) != self._shown.get(x)}
        sides = corpus.source, corpus.target
        if old := [pair for pair in forms if self._shown.pop(pair, None)]:
            rows = np.array([pair.row for pair in old])
            self._count(rows, -1)
            for side in sides:
                side.hide(side.places(rows))
        if shown := {pair: form for pair, form in forms.items() if form}:
            rows = np.array([pair.row for pair in shown])
            for side, sentences in zip(sides, zip(*shown.values(), strict=True), strict=True):
                side.show(side.places(rows), sentences)
            self._count(rows, 1)
            self._shown |= shown
        if self._phrases:
            self._phrases.forget()

    def _count(self, rows: np.ndarray, sign: int) -> None:
        self._lexicon.count(rows, sign)
        self._ngrams.count(self._corpus.target.text[self._corpus.target.places(rows)], sign)

    def _form(self, pair: HeldPair) -> Shown | None:
        """What other sentences may learn of a pair, if anything."""
        source, target, _ = pair.study.aligned
        if not (pair.teaches and source):
            return None
        study, doubts = pair.study, [use.change for use in self.terms.doubts(pair)]
        if not doubts:
            return source, target
        if study.is_literal and len({source[change.source] for change in doubts}) == 1:
            # The rest is as the system would have it, and could only tip close choices elsewhere.
            new_words = [change for change in study.changes if not change.usual and change.is_plain]
            if not new_words:
                return None
            source, target = _marked(source, target, new_words, show=True)
        else:
            source, target = _marked(source, target, doubts, show=False)
        if any(change.is_lost and change.chance < _SELDOM for change in doubts):
            # What stands in its place may have been linked to another word, such as a new one.
            target = ["" if at in study.unexplained else word for at, word in enumerate(target)]
        return (source, target) if any(target) else None


def _marked(source: list[str], target: list[str], changes: list[Change], show: bool) -> Shown:
    """With only the words of these changes shown, or with only those hidden."""
    sources, targets = {x.source for x in changes}, {at for x in changes for at in x.targets}
    return (
        [word if (at in sources) == show else "" for at, word in enumerate(source)],
        [word if (at in targets) == show else "" for at, word in enumerate(target)],
    )
