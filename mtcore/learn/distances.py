"""Kernels of k-means. Distances come from differences, so a large offset costs no precision."""

import numpy as np

from storage.jit import kernel

_TILE = 128


@kernel
def nearest(points: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster and its squared distance from it. A tie goes to the lower number.

    Points are transposed a tile at a time, so the inner loop vectorizes however few the columns.
    """
    count, columns = points.shape
    clusters, best = np.zeros(count, np.int64), np.full(count, np.inf)
    tile, distance = np.empty((columns, _TILE)), np.empty(_TILE)
    for first in range(0, count, _TILE):
        size = min(_TILE, count - first)
        for point in range(size):
            for column in range(columns):
                tile[column, point] = points[first + point, column]
        for cluster in range(len(centroids)):
            for point in range(size):
                distance[point] = 0.0
            for column in range(columns):
                centre = centroids[cluster, column]
                for point in range(size):
                    distance[point] += (tile[column, point] - centre) ** 2
            for point in range(size):
                if distance[point] < best[first + point]:
                    best[first + point], clusters[first + point] = distance[point], cluster
    return clusters, best


@kernel
def cluster_sums(
    points: np.ndarray, weights: np.ndarray, clusters: np.ndarray, k: int
) -> np.ndarray:
    """The weighted sum of each cluster's points: float64 (k, columns)."""
    sums = np.zeros((k, points.shape[1]))
    for point in range(len(points)):
        for column in range(points.shape[1]):
            sums[clusters[point], column] += weights[point] * points[point, column]
    return sums
