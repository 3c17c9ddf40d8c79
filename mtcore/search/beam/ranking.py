"""Weigh phrase pairs, keep each source phrase's best, and order them for cube pruning."""

import numpy as np

from mtcore.kernels.hashing import mix
from mtcore.search.beam.records import FIRST_MODEL, FORWARD, ORIENTATIONS, Pairs, Ranking
from storage.jit import leaf


@leaf
def sort_ranks(ranks: np.ndarray, first: int, stop: int) -> None:
    """Shell sort, best first. Most lists are short and nearly in order."""
    gap = 1
    while 9 * gap < stop - first:
        gap = 3 * gap + 1
    while gap > 0:
        for unsorted in range(first + gap, stop):
            score, index = ranks[unsorted].score, ranks[unsorted].index
            at = unsorted
            while at - gap >= first and ranks[at - gap].score < score:
                ranks[at] = ranks[at - gap]
                at -= gap
            ranks[at].score, ranks[at].index = score, index
        gap //= 3


@leaf
def _weigh(pairs: Pairs, weights: np.ndarray, pair: int) -> tuple[float, float]:
    """A pair's score from the features with no state, and with the others' estimates added."""
    first_stateless = FIRST_MODEL + pairs.estimates.shape[1]
    score = 0.0
    for column in range(pairs.scores.shape[1]):
        score += weights[first_stateless + column] * pairs.scores[pair, column]
    estimate = score
    for column in range(pairs.estimates.shape[1]):
        estimate += weights[FIRST_MODEL + column] * pairs.estimates[pair, column]
    return score, estimate


@leaf
def _select(pairs: Pairs, weights: np.ndarray, phrase: int, best: np.ndarray) -> None:
    """Fill `best` with the pairs of the highest estimates, as Moses's table limit does."""
    kept = 0
    for pair in range(pairs.starts[phrase], pairs.starts[phrase + 1]):
        estimate = _weigh(pairs, weights, pair)[1]
        if kept < len(best):
            kept += 1
        elif estimate <= best[kept - 1].score:
            continue
        at = kept - 1
        while at > 0 and best[at - 1].score < estimate:
            best[at] = best[at - 1]
            at -= 1
        best[at].score, best[at].index = estimate, pair


@leaf
def rank_options(pairs: Pairs, weights: np.ndarray, ranking: Ranking) -> None:
    """Fill `ranking`, whose `starts` say how many options each phrase keeps."""
    columns = ranking.columns
    for phrase in range(len(ranking.best)):
        first, stop = ranking.starts[phrase], ranking.starts[phrase + 1]
        _select(pairs, weights, phrase, columns[0, first:stop])
        best = -np.inf
        for index in range(first, stop):
            pair = columns[0, index].index
            option = ranking.options[index]
            option.score, option.estimate = _weigh(pairs, weights, pair)
            option.pair = pair
            option.tail = 0
            for turn in range(ORIENTATIONS):
                forward = pairs.reordering[pair, FORWARD + turn]
                option.backward[turn] = weights[turn] * pairs.reordering[pair, turn]
                option.forward[turn] = weights[FORWARD + turn] * forward
                option.tail = mix(option.tail, np.float32(forward).view(np.int32))
                columns[turn, index].score = option.estimate + option.backward[turn]
                columns[turn, index].index = index
            best = max(best, option.estimate)
        ranking.best[phrase] = best
        for turn in range(ORIENTATIONS):
            sort_ranks(columns[turn], first, stop)
