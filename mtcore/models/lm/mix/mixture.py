"""The arithmetic of static linear interpolation, on sorted rows that hold every ancestor."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing, get_field
from mtcore.models.lm.store.keys import follow
from mtcore.models.lm.store.tree import BEGIN, LOG_ZERO, Tree
from storage.jit import leaf

ABSENT = -np.inf
# Stored probabilities are float32, so less mass than this cannot be told from rounding.
_LEAST_MASS = 1e-6


class _Path(NamedTuple):
    """What is known of the open context of each length."""

    serials: np.ndarray  # int64 (order,): a number that no earlier context had
    backoffs: np.ndarray  # float64 (order, models)
    holders: np.ndarray  # int64 (order, words): the serial of the last context with that successor
    rows: np.ndarray  # int32 (order, words): and the row that says so


def _empty_path(order: int, words: int, models: int) -> _Path:
    holders = np.full((order, words), -1, np.int64)
    rows = np.empty((order, words), np.int32)
    return _Path(np.zeros(order, np.int64), np.zeros((order, models)), holders, rows)


def mix(
    keys: np.ndarray, values: np.ndarray, weights: np.ndarray, packing: Packing, words: int
) -> np.ndarray:
    """Each n-gram's log10 probability in the mixture, and 0 for the rows of backoffs.

    `values` (rows, models) is ABSENT where a model lacks the row. A model gives no probability to
    a word outside its vocabulary, so that the mixture sums to one over all the words.
    """
    mixed = np.zeros(len(keys), np.float32)
    path = _empty_path(packing.order, words, len(weights))
    _mix(keys, values, weights, packing, np.full(packing.order, NO_WORD, np.int32), path, mixed)
    return mixed


def renormalize(tree: Tree, order: int, words: int) -> None:
    """Set each backoff weight so that the probabilities after its context sum to one."""
    _renormalize(tree, tree.probabilities.reshape(-1, 1), _empty_path(order, words, 1))


@leaf
def _backed_off(path: _Path, values: np.ndarray, model: int, depth: int, word: int) -> float:
    """One model's probability of `word` after the open context of length `depth`."""
    backoff = 0.0
    for length in range(depth, -1, -1):
        if path.holders[length, word] == path.serials[length]:
            value = values[path.rows[length, word], model]
            if value != ABSENT:
                return float(10.0 ** (backoff + value))
        backoff += path.backoffs[length, model]
    return 0.0


@leaf
def _mix(
    keys: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    packing: Packing,
    context: np.ndarray,
    path: _Path,
    mixed: np.ndarray,
) -> None:
    for row in range(len(keys)):
        shared, depth = follow(packing, keys, row, context)
        for opened in range(shared + 1, depth + 1):
            path.serials[opened] = row
            for model in range(len(weights)):
                path.backoffs[opened, model] = 0.0
        word = get_field(packing, keys, row, packing.order - 1)
        if word == NO_WORD:
            for model in range(len(weights)):
                if values[row, model] != ABSENT:
                    path.backoffs[depth, model] = values[row, model]
        elif word != BEGIN:
            path.holders[depth, word], path.rows[depth, word] = path.serials[depth], row
            probability = 0.0
            for model in range(len(weights)):
                probability += weights[model] * _backed_off(path, values, model, depth, word)
            mixed[row] = max(np.log10(probability), LOG_ZERO)


@leaf
def _renormalize(tree: Tree, values: np.ndarray, path: _Path) -> None:
    ngram = 0
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        path.serials[depth] = node
        left = left_below = 1.0
        for _ in range(tree.fanouts[node]):
            word = tree.successors[ngram]
            if word != BEGIN:
                path.holders[depth, word], path.rows[depth, word] = node, ngram
                left -= 10.0 ** np.float64(tree.probabilities[ngram])
                left_below -= _backed_off(path, values, 0, depth - 1, word)
            ngram += 1
        ratio = max(left, _LEAST_MASS) / max(left_below, _LEAST_MASS)
        tree.backoffs[node] = np.log10(ratio) if depth > 0 else 0.0
        path.backoffs[depth, 0] = tree.backoffs[node]
