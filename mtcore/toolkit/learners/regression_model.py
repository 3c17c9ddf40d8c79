"""A stored linear model: its predictions and its export."""

from collections.abc import Iterator

import numpy as np

from mtcore.formats.sheets import Row, sheet_exports
from mtcore.toolkit.learners.rows import as_points
from storage.artifacts.artifact import Artifact

KIND = "regression"
VERSION = 1


class LinearModel:
    def __init__(self, artifact: Artifact) -> None:
        weights = artifact.arrays("fit")["weights"]
        self.features: list[str] = artifact.statistics["features"]
        self.intercept, self.coefficients = float(weights[0]), weights[1:]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The value for each row of features."""
        # The last bit of a matrix product would depend on the rest of the batch.
        return (as_points(rows, self.features) * self.coefficients).sum(axis=1) + self.intercept


def _rows(artifact: Artifact) -> Iterator[Row]:
    model = LinearModel(artifact)
    yield "column", "coefficient"
    yield "(intercept)", model.intercept
    yield from zip(model.features, model.coefficients.tolist(), strict=True)


EXPORTS = sheet_exports(_rows)
