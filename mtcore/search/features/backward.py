"""The right-to-left joint model: each target word, given three after it and a source window.

It is the part "backward". A word is first scored with the words after it hidden, and its score is
corrected as they arrive, so the sum over a whole translation is exact.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mtcore.models.bilingual.network import END, HIDDEN, HISTORY
from mtcore.search.beam.records import record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.joint import Joint, JointModel, word_score
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.jit import fast_kernel, inline

PART = "backward"

# The newest target words first, each with its row of `Joint.sources` and its score so far. Before
# the translation's start, a word is 0.
STATE = record(words=("i4", (HISTORY,)), centres=("i4", (HISTORY,)), scores=("f4", (HISTORY,)))


@inline
def _word_at(model: Joint, before: Any, pair: int, at: int, beyond: int) -> np.int32:
    """Word `at` of a pair. Those of `before` precede it, and the marker `beyond` follows it."""
    words, offsets = model.targets
    if at < 0:
        return before.words[-1 - at]
    return words[offsets[pair] + at] if offsets[pair] + at < offsets[pair + 1] else np.int32(beyond)


@fast_kernel
def _score_in_isolation(model: Joint, estimates: np.ndarray) -> None:
    words, offsets = model.targets
    for pair in range(len(estimates)):
        first = second = third = HIDDEN
        for at in range(offsets[pair + 1] - 1, offsets[pair] - 1, -1):
            model.isolated[at] = word_score(
                model, model.centres[at], first, second, third, words[at]
            )
            estimates[pair] += model.isolated[at]
            first, second, third = words[at], first, second


@fast_kernel
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    model, pair, total = held[0], move.pair, np.float32(0)
    start = model.targets.offsets[pair]
    size, beyond = model.targets.offsets[pair + 1] - start, END if move.complete else HIDDEN
    for at in range(-HISTORY, size):
        word = _word_at(model, before, pair, at, beyond)
        centre = before.centres[-1 - at] if at < 0 else model.centres[start + at]
        score = np.float32(0) if at < 0 else model.isolated[start + at]
        if word and (at < 0 or move.complete):
            first = _word_at(model, before, pair, at + 1, beyond)
            second = _word_at(model, before, pair, at + 2, beyond)
            third = _word_at(model, before, pair, at + 3, beyond)
            score = word_score(model, centre, first, second, third, word)
        total += score - before.scores[-1 - at] if at < 0 else score
        age = size - 1 - at
        if age < HISTORY:
            after.words[age], after.centres[age], after.scores[age] = word, centre, score
    scores[0] = total


class BackwardModel(JointModel):
    feature = Feature(
        "NeuralBackward0",
        (0.3,),
        STATE,
        probabilities=1,
        description="a right-to-left neural joint model",
    )

    def prepare(self, batch: Fetched) -> Scorer:
        model, estimates = self.tables(batch), np.zeros(batch.options.targets.rows)
        _score_in_isolation(model, estimates)
        return Scorer(estimates[:, None], extend, model)


def backward_models(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    return [BackwardModel(parts[PART])] if PART in parts else []
