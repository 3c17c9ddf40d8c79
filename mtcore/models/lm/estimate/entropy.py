"""Which n-grams are worth their room, by relative entropy (Stolcke 1998).

A context is weighted by its relative frequency in the text. Stolcke takes the product of the
model's own lower orders, but under Kneser-Ney those are no estimate of how often a context occurs.
"""

import math

import numpy as np

from mtcore.kernels.packing import Packing, put_field
from mtcore.models.lm.mix.assembly import Joined, sorted_run
from mtcore.models.lm.mix.mixture import ABSENT
from mtcore.models.lm.store.entries import tree_rows
from mtcore.models.lm.store.tree import Tree
from storage.columns import Rows
from storage.jit import leaf

_LN_10 = math.log(10)
_TINY = 1e-12


def losses(tree: Tree, weights: np.ndarray, order: int, words: int) -> np.ndarray:
    """For each n-gram, the nats that dropping it would lose, times its context's weight.

    An n-gram loses at least as much as any that it is a suffix of, and a unigram infinitely much.
    `tree` must hold those suffixes.
    """
    found = np.empty(len(tree.successors))
    _weigh(tree, weights, np.zeros((order, words), np.int32), found)
    return found


def marked_run(tree: Tree, kept: np.ndarray, packing: Packing) -> Rows:
    """Every n-gram's probability, and 1 beside it if it, or one that needs it, is to be kept."""
    keys = tree_rows(tree, packing)[0][: len(kept)]
    prefixes = prefix_keys(tree, kept, packing)
    values = np.full((len(keys) + len(prefixes), 2), (ABSENT, 1), np.float32)
    values[: len(keys), 0], values[: len(keys), 1] = tree.probabilities, kept
    return sorted_run(np.concatenate([keys, prefixes]), values)


def pruned_tree(joined: Joined) -> Tree:
    """Of the rows of `marked_run`. An imported model may lack a prefix."""
    probabilities, marks = joined.values.T
    return joined.normalized(probabilities, (marks > 0) & (probabilities != ABSENT))


def prefix_keys(tree: Tree, kept: np.ndarray, packing: Packing) -> np.ndarray:
    """Every proper prefix of the kept n-grams, which a backoff model must hold as well."""
    kept_before = np.concatenate([[0], np.cumsum(kept)])
    stops = np.cumsum(tree.fanouts)
    used = kept_before[stops] > kept_before[stops - tree.fanouts]
    keys = np.zeros((int(tree.depths[used].sum()), packing.width), np.uint64)
    _fill_prefixes(tree, used, packing, np.zeros(packing.order, np.int32), keys)
    return keys


@leaf
def _weigh(tree: Tree, weights: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """`rows[depth, word]` is the n-gram of that word in the open context of that length."""
    stop = 0
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        first, stop = stop, stop + tree.fanouts[node]
        left = 1.0
        for ngram in range(first, stop):
            rows[depth, tree.successors[ngram]] = ngram
            left -= math.exp(_LN_10 * tree.probabilities[ngram])
            found[ngram] = np.inf if depth == 0 else -np.inf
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
            for length in range(depth + 1):
                found[rows[length, word]] = max(found[rows[length, word]], -weights[node] * gain)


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
