"""From counts to probabilities. Reads a Tally and writes a Tree, parents before children."""

import math
from typing import NamedTuple

import numpy as np

from mtcore.models.lm.estimate.tally import Tally
from mtcore.models.lm.store.tree import BEGIN, LOG_ZERO, Tree, empty_tree, head
from storage.jit import inline, leaf

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
STUPID_BACKOFF = 0.4
_LOG10_E = 1 / math.log(10)


class Smoothing(NamedTuple):
    kneser_ney: bool  # or else stupid backoff
    discounts: np.ndarray  # float64 (order, 4): for adjusted counts of 0, 1, 2 and more
    thresholds: np.ndarray  # int64 (order,): an n-gram seen no more often than this is pruned
    unigrams: np.ndarray  # float64 (words that are kept,): their probabilities


class _Scratch(NamedTuple):
    cursors: np.ndarray  # int64 (order,): the next arc of each order
    firsts: np.ndarray  # int64 (order,): the first arc of each open context
    linear: np.ndarray  # float64 (order, words): the probabilities in each open context


def estimate_discounts(histogram: np.ndarray) -> tuple[float, ...] | None:
    """Chen and Goodman (1998), equation 26, or None where the counts of counts don't allow it."""
    n = histogram.astype(float)
    if not n[1:4].all():
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(float(k - (k + 1) * y * n[k + 1] / n[k]) for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def kneser_ney_unigrams(counts: np.ndarray, discounts: np.ndarray, kept: int) -> np.ndarray:
    """The first `kept` words' discounted counts, and the rest shared by all of them but <s>."""
    own = (counts[:kept] - discounts[np.minimum(counts[:kept], 3)]) / counts.sum()
    return own + (1 - math.fsum(own)) / (kept - 1)


def stupid_unigrams(counts: np.ndarray, order: int, kept: int) -> np.ndarray:
    """A word that was never seen counts as seen once. See `_stupid_factors` for the power."""
    return np.maximum(counts[:kept], 1) / counts.sum() * STUPID_BACKOFF ** (order - 1)


def unigram_tree(smoothing: Smoothing) -> Tree:
    words = len(smoothing.unigrams)
    tree = empty_tree(1, words)
    tree.depths[0], tree.words[0], tree.backoffs[0], tree.fanouts[0] = 0, 0, 0.0, words
    tree.successors[:] = np.arange(words, dtype=np.int32)
    np.log10(smoothing.unigrams, out=tree.probabilities)
    tree.probabilities[BEGIN] = 0.0
    return tree


def smooth(tally: Tally, smoothing: Smoothing, bare: int) -> tuple[Tree, np.ndarray]:
    """The model's part for these contexts, and how often each occurs if `tally.with_raw`.

    The first `bare` contexts, the root among them, come out as a path with no content.
    """
    order, nodes = len(tally.levels), int(tally.nodes[0])
    tree = empty_tree(nodes, int(tally.levels["size"].sum()))
    tree.depths[0], tree.words[0], tree.backoffs[0], tree.fanouts[0] = 0, 0, 0.0, 0
    occurrences = np.zeros(nodes if tally.with_raw else 0, np.int64)
    cursors = np.zeros(order, np.int64)
    scratch = _Scratch(cursors, cursors.copy(), np.empty(tally.latest.shape))
    contexts, ngrams = _smooth(tally, smoothing, bare, scratch, tree, occurrences)
    return head(tree, contexts, ngrams), occurrences[:contexts]


@leaf
def _smooth(
    tally: Tally,
    smoothing: Smoothing,
    bare: int,
    scratch: _Scratch,
    tree: Tree,
    occurrences: np.ndarray,
) -> tuple[int, int]:
    """Kneser-Ney follows Heafield et al. (2013), section 3: what the discounts and the pruned
    n-grams leave over is the backoff weight, and also the weight of the order below."""
    contexts, ngrams, order = 1, 0, len(tally.levels)
    for node in range(1, tally.nodes[0]):
        depth = np.int64(tally.depths[node])
        first = scratch.firsts[depth] = scratch.cursors[depth]
        stop = scratch.cursors[depth] = first + tally.fanouts[node]
        arcs, discounts = tally.arcs[depth, first:stop], smoothing.discounts[depth]
        threshold = smoothing.thresholds[depth]
        total, raw_total, left_over = _sums(arcs, discounts, threshold)
        penalty, backoff = 1.0, left_over / total
        if not smoothing.kneser_ney:
            penalty, backoff = _stupid_factors(order, depth, tally.words[node] == BEGIN)

        before = ngrams
        for index in range(len(arcs)):
            arc = arcs[index]
            if arc.raw <= threshold:
                continue
            if smoothing.kneser_ney:
                if depth == 1:
                    lower = smoothing.unigrams[arc.word]
                else:
                    lower = scratch.linear[depth - 1, arc.lower - scratch.firsts[depth - 1]]
                probability = (arc.count - discounts[min(arc.count, 3)]) / total + backoff * lower
                scratch.linear[depth, index] = probability
            else:
                probability = penalty * arc.raw / raw_total
            if node >= bare:
                tree.successors[ngrams], tree.probabilities[ngrams] = arc.word, _log10(probability)
                ngrams += 1
        if ngrams > before or node < bare:
            tree.depths[contexts], tree.words[contexts] = depth, tally.words[node]
            tree.backoffs[contexts] = _log10(backoff) if node >= bare else 0.0
            tree.fanouts[contexts] = ngrams - before
            if tally.with_raw:
                occurrences[contexts] = raw_total
            contexts += 1
    return contexts, ngrams


@inline
def _sums(arcs: np.ndarray, discounts: np.ndarray, threshold: int) -> tuple[int, int, float]:
    """A context's adjusted and raw counts, and how much of the first its n-grams leave over.

    The sums are of integers, so the order of the arcs cannot change them.
    """
    total = raw_total = pruned = ones = twos = more = 0
    for index in range(len(arcs)):
        arc = arcs[index]
        total += arc.count
        raw_total += arc.raw
        if arc.raw > threshold:
            ones += arc.count == 1
            twos += arc.count == 2
            more += arc.count > 2
        else:
            pruned += arc.count
    left_over = pruned + discounts[1] * ones + discounts[2] * twos + discounts[3] * more
    return total, raw_total, left_over


@inline
def _stupid_factors(order: int, depth: int, starts_sentence: bool) -> tuple[float, float]:
    """The factor on a context's relative frequencies, and its backoff weight.

    Brants et al. (2007) charge every step down, also from a context that was never seen, where a
    backoff model has no weight to charge. So each n-gram bears in advance the steps from the top
    order down to its own, and a context at <s>, which has no longer form, refunds those above it.
    """
    steps = STUPID_BACKOFF ** np.float64(order - 1 - depth)
    return (1.0, 1 / steps) if starts_sentence else (steps, 1.0)


@inline
def _log10(value: float) -> float:
    return max(math.log(value) * _LOG10_E, LOG_ZERO)
