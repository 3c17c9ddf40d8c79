"""Language models of target words, or of their classes.

They are the parts "lm0", "lm1" and so on. One of classes has the artifact that maps words to them
beside it, as "lm1-classes".
"""

import functools
import itertools
from collections.abc import Mapping

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.classes.model import WordClasses
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.ngrams import ngram_feature, ngram_scorer, reachable_words
from mtcore.search.features.stored_ngrams import StoredNgrams, of_classes
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged

WORDS_WEIGHT = 0.5  # Moses's, which the models of words share
CLASSES_WEIGHT = 0.1


class LanguageModel(Model):
    def __init__(
        self, parts: Mapping[str, Artifact], name: str, room: Room, feature: Feature | None = None
    ) -> None:
        self._ngrams = StoredNgrams(parts, name, room)
        self._classes_part = parts.get(f"{name}-classes")
        self.feature = feature or _feature(parts, name)

    def prepare(self, batch: Fetched) -> Scorer:
        ids = self._ids(batch.vocabulary)

        def reachable() -> Ragged:
            words, offsets = reachable_words(batch)
            return Ragged(ids[words], offsets)

        return ngram_scorer(batch, ids, self._ngrams.covering(reachable, batch))

    @functools.cached_property
    def _classes(self) -> WordClasses | None:
        return WordClasses.open(self._classes_part) if self._classes_part else None

    def _ids(self, vocabulary: Vocabulary) -> np.ndarray:
        stored = self._ngrams.stored
        if self._classes is None:
            return stored.translate(vocabulary)
        classes, places = np.unique(self._classes.of(vocabulary), return_inverse=True)
        return stored.ids(Ragged.of_strings(map(str, classes.tolist())))[places]


def _feature(parts: Mapping[str, Artifact], name: str) -> Feature:
    if of_classes(parts, name):
        return ngram_feature(name.upper(), CLASSES_WEIGHT, "a language model of classes")
    weight = WORDS_WEIGHT / len(of_words(parts))
    return ngram_feature(name.upper(), weight, "a language model of words")


def _names(parts: Mapping[str, Artifact]) -> list[str]:
    return list(itertools.takewhile(parts.__contains__, map("lm{}".format, itertools.count())))


def of_words(parts: Mapping[str, Artifact]) -> list[str]:
    """The parts that are language models of words."""
    return [name for name in _names(parts) if not of_classes(parts, name)]


def language_models(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    return [LanguageModel(parts, name, room) for name in _names(parts)]
