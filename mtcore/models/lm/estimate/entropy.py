"""Which n-grams are worth their room, by relative entropy (Stolcke 1998).

A context is weighted by its relative frequency in the text. Stolcke takes the product of the
model's own lower orders, but under Kneser-Ney those are no estimate of how often a context occurs.
"""

import math

import numpy as np

from mtcore.kernels.packing import Packing, put_field
from mtcore.models.lm.store.tree import Tree
from storage.jit import leaf

_LN_10 = math.log(10)
_TINY = 1e-12


def worth_keeping(
    tree: Tree, shares: np.ndarray, threshold: float, order: int, words: int
) -> np.ndarray:
    """For each n-gram: would dropping it raise perplexity by the fraction `threshold` or more?

    Unigrams are kept, and so is every suffix of a kept n-gram. `tree` must hold those suffixes.
    """
    kept = np.zeros(len(tree.successors), np.bool_)
    _mark(tree, shares, math.log1p(threshold), np.empty((order, words), np.int32), kept)
    return kept


def prefix_keys(tree: Tree, kept: np.ndarray, packing: Packing) -> np.ndarray:
    """Every proper prefix of the kept n-grams, which a backoff model must hold as well."""
    kept_before = np.concatenate([[0], np.cumsum(kept)])
    stops = np.cumsum(tree.fanouts)
    used = kept_before[stops] > kept_before[stops - tree.fanouts]
    keys = np.zeros((int(tree.depths[used].sum()), packing.width), np.uint64)
    _fill_prefixes(tree, used, packing, np.zeros(packing.order, np.int32), keys)
    return keys


@leaf
def _mark(tree: Tree, shares: np.ndarray, least: float, rows: np.ndarray, kept: np.ndarray) -> None:
    """`rows[depth, word]` is the n-gram of that word in the open context of that length."""
    stop = 0
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        first, stop = stop, stop + tree.fanouts[node]
        left = 1.0
        for ngram in range(first, stop):
            rows[depth, tree.successors[ngram]] = ngram
            left -= math.exp(_LN_10 * tree.probabilities[ngram])
            kept[ngram] = depth == 0
        if depth == 0:
            continue
        left, log_backoff = max(left, _TINY), _LN_10 * tree.backoffs[node]
        left_below = left / math.exp(log_backoff)
        for ngram in range(first, stop):
            word = tree.successors[ngram]
            log_own = _LN_10 * tree.probabilities[ngram]
            log_below = _LN_10 * tree.probabilities[rows[depth - 1, word]]
            own = math.exp(log_own)
            new_backoff = math.log((left + own) / (left_below + math.exp(log_below)))
            gain = own * (log_below + new_backoff - log_own) + left * (new_backoff - log_backoff)
            if -shares[node] * gain >= least:
                for length in range(depth + 1):
                    kept[rows[length, word]] = True


@leaf
def _fill_prefixes(
    tree: Tree, used: np.ndarray, packing: Packing, path: np.ndarray, keys: np.ndarray
) -> None:
    row = 0
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        path[depth] = tree.words[node]
        for newest in range(1, depth + 1 if used[node] else 0):
            put_field(packing, keys, row, packing.order - 1, path[newest])
            for age in range(depth - newest):
                put_field(packing, keys, row, age, path[newest + 1 + age])
            row += 1
