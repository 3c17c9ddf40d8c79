"""The neural lexical model: what becomes of each source word, given the words around it.

It is the part "lexical". Its four scores are for the word's translation, for how many words that
has, and for the jumps that lead to the word and away from it (after Setiawan et al. 2015).
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mtcore.models.bilingual import network as layout
from mtcore.models.bilingual.network import ARRIVAL, DEPARTURE, add_product, jump_classes
from mtcore.search.beam.records import record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.networks import NetworkModel
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.jit import fast_kernel, inline, leaf

PART = "lexical"
STATE = record(visited="i4")  # the source position of the last target word with a link
WORD, FERTILITY, ARRIVING, DEPARTING = range(4)
NOWHERE = -1
FARTHEST = 8  # All longer jumps are in the class of this one.


class Lexical(NamedTuple):
    within: np.ndarray  # (pairs, scores) of all that lies within the pair
    entries: np.ndarray  # for each pair, the first source word that it visits, or NOWHERE
    exits: np.ndarray  # and the last, both within its span
    classes: np.ndarray  # (source words, classes) log probabilities
    jumps: np.ndarray  # the class of each jump, from -FARTHEST


@inline
def _jump(model: Lexical, start: int, end: int) -> int:
    return model.jumps[FARTHEST + min(max(end - start, -FARTHEST), FARTHEST)]


@leaf
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    model, first, last = held[0], move.first_source, before.visited
    for score in range(model.within.shape[1]):
        scores[score] = model.within[move.pair, score]
    if model.entries[move.pair] != NOWHERE:
        entry = move.start + model.entries[move.pair]
        scores[ARRIVING] += model.classes[first + entry, ARRIVAL + _jump(model, last, entry)]
        if last != NOWHERE:
            scores[DEPARTING] += model.classes[first + last, DEPARTURE + _jump(model, last, entry)]
        last = move.start + model.exits[move.pair]
    if move.complete and last != NOWHERE:
        scores[DEPARTING] += model.classes[
            first + last, DEPARTURE + _jump(model, last, move.length)
        ]
    after.visited = last


class LexicalModel(NetworkModel):
    feature = Feature(
        "NeuralLexical0",
        (0.2, 0.1, 0.15, 0.15),
        STATE,
        probabilities=1,
        description="a neural lexical model",
    )

    def prepare(self, batch: Fetched) -> Scorer:
        hidden = np.maximum(self.source_shares(batch), 0)
        classes, (sources, links) = self._classes(hidden), batch.linked
        _, outputs, priors = self.target_words(batch)
        words = layout.translations(links, batch.options.targets.data + layout.MARKERS, priors)
        fertilities = layout.FERTILITY + np.minimum(links.fertilities, layout.MOST_FERTILITY)
        pairs, visits = batch.options.targets.rows, links.visits()
        owners = np.repeat(np.arange(pairs), np.diff(links.source_offsets))
        within = np.zeros((pairs, len(self.feature.weights)), np.float32)
        within[:, WORD] = np.bincount(
            owners, _dots(hidden, sources, outputs, words) + priors[words], pairs
        )
        within[:, FERTILITY] = np.bincount(owners, classes[sources, fertilities], pairs)

        is_inner = owners[visits.data[1:]] == owners[visits.data[:-1]]
        starts, ends = visits.data[:-1][is_inner], visits.data[1:][is_inner]
        jumps = jump_classes(ends - starts)
        within[:, ARRIVING] = np.bincount(
            owners[ends], classes[sources[ends], ARRIVAL + jumps], pairs
        )
        within[:, DEPARTING] = np.bincount(
            owners[ends], classes[sources[starts], DEPARTURE + jumps], pairs
        )

        some, (entries, exits) = visits.lengths > 0, np.full((2, pairs), NOWHERE, np.int32)
        entries[some] = visits.data[visits.offsets[:-1][some]] - links.source_offsets[:-1][some]
        exits[some] = visits.data[visits.offsets[1:][some] - 1] - links.source_offsets[:-1][some]
        model = Lexical(
            within, entries, exits, classes, jump_classes(np.arange(-FARTHEST, FARTHEST + 1))
        )
        return Scorer(within, extend, model, np.array([(NOWHERE,)], STATE))

    def _classes(self, hidden: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(hidden), len(self.network.classes)), np.float32)
        add_product(
            hidden, np.arange(len(hidden), dtype=np.int32), self.network.classes.T.copy(), scores
        )
        for start, stop in pairwise(layout.CLASS_BOUNDS):
            scores[:, start:stop] -= np.logaddexp.reduce(
                scores[:, start:stop], axis=1, keepdims=True
            )
        return scores


@fast_kernel
def _dots(left: np.ndarray, lefts: np.ndarray, right: np.ndarray, rights: np.ndarray) -> np.ndarray:
    """The dot product of each pair of rows."""
    products = np.empty(len(lefts), np.float32)
    for at in range(len(products)):
        total = np.float32(0)
        for unit in range(left.shape[1]):
            total += left[lefts[at], unit] * right[rights[at], unit]
        products[at] = total
    return products


def lexical_models(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    return [LexicalModel(parts[PART])] if PART in parts else []
