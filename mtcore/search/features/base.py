"""What a model is given for a batch, and what it gives the search."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.bilingual.linked import Links
from mtcore.search.beam.records import NONE
from mtcore.search.beam.scorers import Scorer
from mtcore.search.options.base import Options
from mtcore.search.sentences import Sentences
from mtcore.search.weights import Feature
from storage.columns import Ragged, expand, take


@dataclass(frozen=True)
class Fetched:
    """All that a batch can use. None of it depends on the weights."""

    sentences: Sentences
    options: Options
    vocabulary: Vocabulary  # of the options' targets
    scorers: dict[str, Scorer] = field(default_factory=dict)  # of the models prepared so far
    shared: dict[str, Any] = field(default_factory=dict)  # what several models need, by any name

    @functools.cached_property
    def phrase_words(self) -> Ragged:
        """Each phrase's positions in the batch. One that spans share gets those of any of them."""
        options = self.options
        spans = np.zeros((2, len(options.starts) - 1), np.int64)
        starts, lengths = np.nonzero(options.spans != NONE)
        spans[:, options.spans[starts, lengths]] = starts, starts + lengths + 1
        return expand(*spans)

    @functools.cached_property
    def linked(self) -> tuple[np.ndarray, Links]:
        """The source words of all pairs end to end, as positions in the batch, and their links."""
        options, words = self.options, self.phrase_words
        assert options.links is not None
        sources = take(words, np.repeat(np.arange(words.rows), np.diff(options.starts)))
        return sources.data, Links.of(sources.offsets, options.targets.offsets, options.links)


class Model(ABC):
    """It is made whenever a system is opened, so it should load what it needs only later."""

    feature: Feature
    reads_links = False
    reads_context = (
        False  # Its estimates depend on the words around a span, so none share a phrase.
    )

    def spelled_out(self, word: str) -> list[str]:
        """The words as which an unknown source word should be read, if the model knows any."""
        return []

    @abstractmethod
    def prepare(self, batch: Fetched) -> Scorer: ...
