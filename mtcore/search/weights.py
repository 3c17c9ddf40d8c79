"""Named features, and the vector in which their weights and values lie."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mtcore.search.beam.records import FIRST_MODEL, Record

Weights = dict[str, list[float]]


@dataclass(frozen=True)
class Feature:
    """One or more scores under a name, which is Moses's where Moses has the feature."""

    name: str
    weights: tuple[float, ...]  # one for each score, until tuning finds better ones
    state: Record | None = None  # what a hypothesis must remember for it, in fields of 4 bytes
    probabilities: int = 0  # so many of its first scores are log probabilities, and scale the beam
    unit: float = 1.0  # its scores are multiplied by this
    tuned: bool | tuple[bool, ...] = True  # for all its scores, or for each
    description: str = "a feature that Moses lacks"  # for an export that must leave it out


# The search scores these two itself, since they set the order in which it tries options.
REORDERING = Feature("LexicalReordering0", (0.3,) * 6)
DISTORTION = Feature("Distortion0", (0.3,))


class FeatureList:
    """A vector holds reordering, distortion, the features with a state, and then all others.

    A list that lacks reordering leaves its columns at zero.
    """

    def __init__(self, features: Iterable[Feature]) -> None:
        by_name = {feature.name: feature for feature in (*features, DISTORTION)}
        built_in = [
            by_name.pop(each.name) for each in (REORDERING, DISTORTION) if each.name in by_name
        ]
        self.stateful = [each for each in by_name.values() if each.state is not None]
        self.stateless = [each for each in by_name.values() if each.state is None]
        self.all = [*built_in, *self.stateful, *self.stateless]
        self.columns: dict[str, slice] = {}
        self.size = FIRST_MODEL - sum(len(each.weights) for each in built_in)
        for feature in self.all:
            self.columns[feature.name] = slice(self.size, self.size + len(feature.weights))
            self.size += len(feature.weights)
        self.units = self.vector({each.name: [each.unit] for each in self.all})
        self.tuned = (
            self.vector({each.name: np.ravel(each.tuned).tolist() for each in self.all}) > 0
        )

    def vector(self, weights: Mapping[str, Sequence[float]]) -> np.ndarray:
        """A feature that `weights` lacks gets its own starting weights."""
        vector = np.zeros(self.size)
        for feature in self.all:
            vector[self.columns[feature.name]] = weights.get(feature.name, feature.weights)
        return vector

    def named(self, vector: np.ndarray) -> Weights:
        """A vector of weights or of feature values, by feature."""
        values = vector.tolist()
        return {name: values[place] for name, place in self.columns.items()}

    def scale(self, weights: np.ndarray) -> float:
        """What one nat of every probability adds to a score. Weights have no scale of their own."""
        own = [weights[self.columns[each.name]][: each.probabilities] for each in self.all]
        return float(np.abs(np.concatenate(own)).sum()) or 1.0
