"""The statistics of one iteration of k-means, and the centroids that follow from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mtcore.toolkit.learners.distances import cluster_sums, nearest


class Totals(NamedTuple):
    sums: np.ndarray  # float64 (k, columns)
    sizes: np.ndarray  # float64 (k,)
    cost: float  # the sum of squared distances


class Outliers(NamedTuple):
    """The points that lie farthest from their centroids, the farthest first."""

    points: np.ndarray
    clusters: np.ndarray
    squares: np.ndarray


def totals(points: np.ndarray, weights: np.ndarray, centroids: np.ndarray) -> Totals:
    clusters, squares = nearest(points, centroids)
    sums, sizes = cluster_sums(points, weights, clusters, len(centroids))
    return Totals(sums, sizes, float((squares * weights).sum()))


def add_totals(first: Totals, second: Totals) -> Totals:
    return Totals(first.sums + second.sums, first.sizes + second.sizes, first.cost + second.cost)


def means(found: Totals, centroids: np.ndarray) -> np.ndarray:
    """The new centroids. That of an empty cluster stays where it is."""
    sizes = found.sizes[:, None]
    return np.divide(found.sums, sizes, out=centroids.copy(), where=sizes > 0)


def outliers(points: np.ndarray, centroids: np.ndarray, count: int) -> Outliers:
    return _farthest(Outliers(points, *nearest(points, centroids)), count)


def merge_outliers(count: int, first: Outliers, second: Outliers) -> Outliers:
    return _farthest(Outliers(*map(np.concatenate, zip(first, second, strict=True))), count)


def _farthest(found: Outliers, count: int) -> Outliers:
    order = np.argsort(-found.squares, kind="stable")[:count]
    return Outliers(*(column[order[found.squares[order] > 0]] for column in found))


def iterate(
    centroids: np.ndarray,
    most: int,
    tolerance: float,
    totals_of: Callable[[np.ndarray], Totals],
    outliers_of: Callable[[np.ndarray, int], Outliers],
) -> tuple[np.ndarray, int, bool]:
    """The centroids after up to `most` iterations, how many those were, and if they converged."""
    for done in range(1, most + 1):
        found = totals_of(centroids)
        if empty := int(np.count_nonzero(found.sizes == 0)):
            found = refill(found, outliers_of(centroids, empty))
        centroids, previous = means(found, centroids), centroids
        if np.linalg.norm(centroids - previous, axis=1).max() <= tolerance:
            return centroids, done, True
    return centroids, most, False


def refill(found: Totals, far: Outliers) -> Totals:
    """Move one far point into each empty cluster, as scikit-learn does."""
    sums, sizes = found.sums.copy(), found.sizes.copy()
    for empty, point, old in zip(
        np.flatnonzero(sizes == 0), far.points, far.clusters, strict=False
    ):
        sums[old] -= point
        sizes[old] -= 1
        sums[empty], sizes[empty] = point, 1
    return Totals(sums, sizes, found.cost)
