"""Kernels of k-means. Distances come from differences, so a large offset costs no precision."""

import numpy as np

from storage.jit import kernel, leaf

TILE = 128


@leaf
def measure_tile(
    points: np.ndarray, rows: np.ndarray, centroids: np.ndarray, tile: np.ndarray, found: np.ndarray
) -> None:
    """For up to TILE `rows`, the nearest cluster and the two least squared distances.

    They go into the first three rows of `found`, float64 (4, TILE). A tie goes to the lower
    cluster. The points are transposed into `tile`, so the loops vectorize however few the columns.
    """
    size, columns = len(rows), points.shape[1]
    for at in range(size):
        for column in range(columns):
            tile[column, at] = points[rows[at], column]
    clusters, best, second, squares = found[0], found[1], found[2], found[3]
    for at in range(size):
        clusters[at], best[at], second[at], squares[at] = 0.0, np.inf, np.inf, 0.0
    for cluster in range(len(centroids)):
        # Four columns at a time keep the sum in a register. It is still added up in order.
        for column in range(0, columns - 3, 4):
            a, b = centroids[cluster, column], centroids[cluster, column + 1]
            c, d = centroids[cluster, column + 2], centroids[cluster, column + 3]
            xa, xb, xc, xd = tile[column], tile[column + 1], tile[column + 2], tile[column + 3]
            for at in range(size):
                partial = squares[at] + (xa[at] - a) ** 2 + (xb[at] - b) ** 2
                squares[at] = partial + (xc[at] - c) ** 2 + (xd[at] - d) ** 2
        for column in range(columns - columns % 4, columns):
            a, xa = centroids[cluster, column], tile[column]
            for at in range(size):
                squares[at] += (xa[at] - a) ** 2
        for at in range(size):
            square, least, next_least = squares[at], best[at], second[at]
            loser = least if square < least else square
            second[at] = loser if loser < next_least else next_least
            clusters[at] = cluster if square < least else clusters[at]
            best[at], squares[at] = square if square < least else least, 0.0


@kernel
def nearest(points: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster and its squared distance from it."""
    count, columns = points.shape
    clusters, squares = np.empty(count, np.int64), np.empty(count)
    tile, found = np.empty((columns, TILE)), np.empty((4, TILE))
    for first in range(0, count, TILE):
        rows = np.arange(first, min(first + TILE, count))
        measure_tile(points, rows, centroids, tile, found)
        for at in range(len(rows)):
            clusters[first + at], squares[first + at] = found[0, at], found[1, at]
    return clusters, squares


@kernel
def cluster_sums(
    points: np.ndarray, weights: np.ndarray, clusters: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum of each cluster's points, float64 (k, columns), and of their weights."""
    sums, sizes = np.zeros((k, points.shape[1])), np.zeros(k)
    for point in range(len(points)):
        cluster, weight = np.uint64(clusters[point]), weights[point]
        sizes[cluster] += weight
        for column in range(points.shape[1]):
            sums[cluster, column] += weight * points[point, column]
    return sums, sizes
