"""Counts of target words and of phrases, which let tuning set how long both should be."""

from collections.abc import Mapping

import numpy as np

from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact


class WordPenalty(Model):
    feature = Feature("WordPenalty0", (-1.0,))

    def prepare(self, batch: Fetched) -> Scorer:
        return Scorer(-batch.options.targets.lengths[:, None])


class PhrasePenalty(Model):
    feature = Feature("PhrasePenalty0", (0.2,))

    def prepare(self, batch: Fetched) -> Scorer:
        return Scorer(np.ones((batch.options.targets.rows, 1)))


def penalties(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    return [WordPenalty(), PhrasePenalty()]
