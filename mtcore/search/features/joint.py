"""The neural joint model: each target word, given three before it and a window of the source.

It is the part "joint". Every word's share of the hidden layer is worked out once for a batch, so
that a query is three additions of vectors and a dot product.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mtcore.models.bilingual.network import (
    BEGIN,
    END,
    HIDDEN,
    HISTORY,
    MARKERS,
    SOURCE_SLOTS,
    add_product,
    vectors_of,
)
from mtcore.search.beam.records import record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.networks import NetworkModel
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.jit import fast_kernel, inline

PART = "joint"
STATE = record(last="i4", second="i4", third="i4")  # target words, from the newest back


class Joint(NamedTuple):
    sources: np.ndarray  # (source words + sentences, hidden)
    histories: np.ndarray  # (HISTORY, words, hidden)
    outputs: np.ndarray  # (words, hidden)
    priors: np.ndarray
    targets: Ragged  # of each pair
    centres: np.ndarray  # for each of those words, its row of `sources`
    ends: np.ndarray  # for each source word, the row of its sentence's end
    isolated: np.ndarray  # for each word of `targets`, its score with no words beyond its pair


@inline
def word_score(
    model: Joint, centre: int, last: int, second: int, third: int, word: int
) -> np.float32:
    sources, histories, total = model.sources, model.histories, model.priors[word]
    for unit in range(sources.shape[1]):
        hidden = sources[centre, unit] + histories[0, last, unit]
        hidden += histories[1, second, unit] + histories[2, third, unit]
        total += max(hidden, np.float32(0)) * model.outputs[word, unit]
    return total


@fast_kernel
def _score_in_isolation(model: Joint, estimates: np.ndarray) -> None:
    words, offsets = model.targets
    for pair in range(len(estimates)):
        last = second = third = HIDDEN
        for at in range(offsets[pair], offsets[pair + 1]):
            model.isolated[at] = word_score(
                model, model.centres[at], last, second, third, words[at]
            )
            estimates[pair] += model.isolated[at]
            last, second, third = words[at], last, second


@fast_kernel
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    model, last, second, third = held[0], before.last, before.second, before.third
    words, offsets = model.targets
    total = np.float32(0)
    for at in range(offsets[move.pair], offsets[move.pair + 1]):
        if at - offsets[move.pair] < HISTORY:
            total += word_score(model, model.centres[at], last, second, third, words[at])
        else:
            total += model.isolated[at]
        last, second, third = words[at], last, second
    if move.complete:
        total += word_score(model, model.ends[move.first_source], last, second, third, END)
    scores[0], after.last, after.second, after.third = total, last, second, third


class JointModel(NetworkModel):
    feature = Feature(
        "NeuralJoint0", (0.4,), STATE, probabilities=1, description="a neural joint model"
    )

    def prepare(self, batch: Fetched) -> Scorer:
        model, estimates = self.tables(batch), np.zeros(batch.options.targets.rows)
        _score_in_isolation(model, estimates)
        return Scorer(estimates[:, None], extend, model, np.array([(BEGIN,) * HISTORY], STATE))

    def tables(self, batch: Fetched) -> Joint:
        network, targets, offsets = self.network, batch.options.targets, batch.sentences.offsets
        rows, outputs, priors = self.target_words(batch)
        vectors, histories = (
            vectors_of(network.target, rows),
            np.zeros((HISTORY, *outputs.shape), np.float32),
        )
        for shares, weights in zip(histories, network.weights[SOURCE_SLOTS:], strict=True):
            add_product(vectors, np.arange(len(rows), dtype=np.int32), weights, shares)
        sources, links = batch.linked
        return Joint(
            self.source_shares(batch, ends=True),
            histories,
            outputs,
            priors,
            Ragged(targets.data + MARKERS, targets.offsets),
            sources[links.affiliations()].astype(np.int32),
            np.repeat(offsets[-1] + np.arange(len(offsets) - 1), np.diff(offsets)),
            np.zeros(len(targets.data), np.float32),
        )


def joint_models(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    return [JointModel(parts[PART])] if PART in parts else []
