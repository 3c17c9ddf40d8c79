"""Stored centroids: the cluster of a point, and their export."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mtcore.formats.sheets import Row, sheet_exports
from mtcore.toolkit.learners.distances import nearest
from mtcore.toolkit.learners.rows import CLUSTER_COLUMN, as_points
from storage.artifacts.artifact import Artifact

KIND = "kmeans"
VERSION = 1


class Clusters:
    def __init__(self, artifact: Artifact) -> None:
        arrays = artifact.arrays("clusters")
        self.features: list[str] = artifact.statistics["features"]
        self.centroids, self.sizes, self.start = (
            arrays[name] for name in ("centroids", "sizes", "start")
        )

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cluster, from 0, and its distance from that centroid."""
        clusters, squares = nearest(as_points(rows, self.features), self.centroids)
        return clusters, np.sqrt(squares)


def _rows(array: str, artifact: Artifact) -> Iterator[Row]:
    yield CLUSTER_COLUMN, *artifact.statistics["features"]
    for cluster, centroid in enumerate(artifact.arrays("clusters")[array]):
        yield cluster, *centroid.tolist()


EXPORTS = {
    **sheet_exports(partial(_rows, "centroids")),
    "start": sheet_exports(partial(_rows, "start"))["tsv"],
}
