"""The arithmetic of k-means|| seeding (Bahmani et al. 2012).

A round draws each point with probability `rate` times its share of the cost. The total cost is
known only after the reduce, but a part of it gives a superset of the draw. So a block draws by its
own cost, each merge thins the draw out, and a round takes one pass.
"""

from typing import NamedTuple

import numpy as np

from mtcore.toolkit.learners.distances import nearest
from mtcore.toolkit.learners.lloyd import means, totals

ROUNDS = 5
_TRIES = 5
_LOCAL_ITERATIONS = 20


class Draw(NamedTuple):
    points: np.ndarray
    limits: np.ndarray  # a point stays in the draw while the cost is below its limit
    cost: float


def draw(points: np.ndarray, chosen: np.ndarray, rate: int, random: np.random.Generator) -> Draw:
    squares = nearest(points, chosen)[1]
    return _thin(points, rate * squares / (1 - random.random(len(points))), float(squares.sum()))


def merge_draws(first: Draw, second: Draw) -> Draw:
    points, limits = (
        np.vstack([first.points, second.points]),
        np.append(first.limits, second.limits),
    )
    return _thin(points, limits, first.cost + second.cost)


def _thin(points: np.ndarray, limits: np.ndarray, cost: float) -> Draw:
    return Draw(points[limits > cost], limits[limits > cost], cost)


def recluster(
    candidates: np.ndarray, weights: np.ndarray, k: int, random: np.random.Generator
) -> np.ndarray:
    """The best of a few clusterings of k or more distinct candidates."""
    tries = []
    for _ in range(_TRIES):
        centroids = _greedy_start(candidates, weights, k, random)
        for _ in range(_LOCAL_ITERATIONS):
            found = totals(candidates, weights, centroids)
            centroids, previous = means(found, centroids), centroids
            if np.array_equal(centroids, previous):
                break
        tries.append((found.cost, centroids))
    return min(tries, key=lambda each: each[0])[1]


def _greedy_start(
    points: np.ndarray, weights: np.ndarray, k: int, random: np.random.Generator
) -> np.ndarray:
    """k-means++, which takes the best of 2 + ln k draws for each centroid."""
    chosen, squares, odds = [], np.full(len(points), np.inf), weights
    for _ in range(k):
        trials = random.choice(len(points), 2 + int(np.log(k)), p=odds / odds.sum())
        results = [np.minimum(squares, nearest(points, points[[at]])[1]) for at in trials]
        best = int(np.argmin([(weights * result).sum() for result in results]))
        chosen.append(trials[best])
        squares, odds = results[best], weights * results[best]
    return points[chosen]
