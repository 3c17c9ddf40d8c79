"""The layer over a trained system: all that its lessons add, as they stood at one moment."""

import functools
from collections.abc import Mapping, Sequence

from mtcore.models.lm.store.model import StoredModel
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.decoder import Decoder
from mtcore.translator.lessons.book import Taught
from mtcore.translator.lessons.corpus import Corpus
from mtcore.translator.lessons.lexicon import Lexicon
from mtcore.translator.lessons.ngrams import TRAINED_LM, LearnedNgrams
from mtcore.translator.lessons.phrases import LearnedPhrases
from mtcore.translator.lessons.segments import LearnedSegments
from mtcore.translator.system import System

# Of the scores of `phrases.LEARNED`, in nats of all the system's probabilities. docs/learning.md
# says how they were chosen.
WEIGHTS = (0.1, 0.15, 0.3, 15.0)


class Layer:
    """`lessons` are all aligned. A layer never changes, so threads may share one."""

    def __init__(
        self, base: "Base", lessons: Mapping[int, Taught], earlier: "Layer | None" = None
    ) -> None:
        self._base = base
        self._lessons: Sequence[Taught] = list(lessons.values())
        self.segments: LearnedSegments = LearnedSegments()
        self._corpus, done = Corpus(), 0
        if earlier and self._continues(earlier):
            self.segments, self._corpus = earlier.segments, earlier._corpus
            done = len(earlier._lessons)
        added = self._lessons[done:]
        self.segments = self.segments.adding([pair for each in added for pair in each.pairs])
        self._corpus = self._corpus.adding([each.aligned or () for each in added])

    def _continues(self, earlier: "Layer") -> bool:
        times = [[lesson.timestamp for lesson in layer._lessons] for layer in (earlier, self)]
        return times[0] == times[1][: len(times[0])]

    @functools.cached_property
    def decoder(self) -> Decoder:
        system, trained = self._base.system, self._base.decoder
        if not len(self._corpus.links):
            return trained
        lexicon = Lexicon(self._corpus, self._base.table)
        phrases = LearnedPhrases(lexicon, [weight * trained.scale for weight in WEIGHTS])
        weights = system.design.weights.get(TRAINED_LM, [])
        ngrams = [LearnedNgrams(lexicon, self._base.language_model, weight) for weight in weights]
        return trained.adding(models=ngrams, overriding=[phrases])


class Base:
    """What every layer over one system reads of it."""

    def __init__(self, system: System, decoder: Decoder) -> None:
        self.system, self.decoder = system, decoder
        self.table = PhraseTable.open(system.parts["phrases"])

    @functools.cached_property
    def language_model(self) -> StoredModel:
        return StoredModel.open(self.system.parts[TRAINED_LM.lower()])
