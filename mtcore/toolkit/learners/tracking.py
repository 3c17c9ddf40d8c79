"""Lloyd's iterations on points that fit one worker, skipping most distances (Hamerly 2010).

A point's `lead` is a lower bound on how much nearer its own centroid is than any other. Each move
of the centroids uses some of it up, and only a point whose lead is gone is measured again. So the
clusters, and the sums to their last bit, are those of a pass that measures every point.
"""

import numpy as np

from mtcore.toolkit.learners import lloyd
from mtcore.toolkit.learners.distances import TILE, cluster_sums, measure_tile
from storage.jit import kernel

# What a point costs beside its coordinates: its cluster, its lead and its weight.
BYTES_PER_POINT = 24
# The bounds are widened by far more than rounding can move a distance.
_MARGIN = 1e-8
_LEAST_MOVE = 1e-150


class TrackedPoints:
    """Points that remember their clusters from one iteration to the next."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self._clusters = np.full(len(points), -1, np.int64)
        self._leads, self._weights = np.zeros(len(points)), np.ones(len(points))
        self._sums = self._sizes = np.zeros(0)

    def totals(self, centroids: np.ndarray, losses: np.ndarray) -> lloyd.Totals:
        """As `lloyd.totals`, but with no cost. `losses` are from `lead_losses`."""
        if _reassign(self.points, centroids, losses, self._clusters, self._leads):
            self._sums, self._sizes = cluster_sums(
                self.points, self._weights, self._clusters, len(centroids)
            )
        return lloyd.Totals(self._sums, self._sizes, 0.0)


def lead_losses(previous: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """The most that a point of each cluster lost: its centroid's move, and any other's."""
    moves = np.linalg.norm(centroids - previous, axis=1) * (1 + _MARGIN) + _LEAST_MOVE
    second, first = np.sort(np.append(moves, 0.0))[-2:]
    return moves + np.where(moves == first, second, first)


@kernel
def _reassign(
    points: np.ndarray,
    centroids: np.ndarray,
    losses: np.ndarray,
    clusters: np.ndarray,
    leads: np.ndarray,
) -> int:
    """Update `clusters` and `leads`. Returns how many points changed their cluster."""
    tile, found = np.zeros((points.shape[1], TILE)), np.empty((4, TILE))
    rows = np.empty(TILE, np.int64)
    point = changed = 0
    while point < len(points):
        size = 0
        while size < TILE and point < len(points):
            leads[point] -= losses[clusters[point]]
            rows[size] = point
            size += leads[point] <= 0
            point += 1
        measure_tile(points, rows[:size], centroids, tile, found)
        for at in range(size):
            row, cluster = rows[at], int(found[0, at])
            changed += clusters[row] != cluster
            clusters[row] = cluster
            leads[row] = np.sqrt(found[2, at]) * (1 - _MARGIN) - np.sqrt(found[1, at])
    return changed
