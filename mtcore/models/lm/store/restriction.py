"""The part of a model that given sets of words can form.

`masks[word]` has a bit for each set that holds the word, so a sequence lies within one set when
the masks of its words have a bit in common.
"""

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.settings import MAX_ORDER
from mtcore.models.lm.store.tree import END, Tree, empty_tree, head
from storage.jit import leaf

_ALL = ~np.uint64(0)


def word_masks(words: np.ndarray, offsets: np.ndarray, vocabulary_size: int) -> np.ndarray:
    """Past 64 sets, neighbours share a bit, which only lets more n-grams through."""
    masks = np.zeros(vocabulary_size, np.uint64)
    sets = np.arange(len(offsets) - 1, dtype=np.uint64)
    bits = np.uint64(1) << (sets * np.uint64(64) // np.uint64(max(len(sets), 1)))
    np.bitwise_or.at(masks, words, np.repeat(bits, np.diff(offsets)))
    masks[: END + 1] = _ALL
    return masks


def wanted_pages(firsts: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Which pages may hold such a sequence, given each page's first context (pages, order)."""
    wanted = np.zeros(len(firsts), np.bool_)
    allowed = np.flatnonzero(masks)
    _choose_pages(firsts, np.searchsorted(allowed, firsts), allowed, masks, wanted)
    return np.flatnonzero(wanted)


def restrict(tree: Tree, masks: np.ndarray) -> Tree:
    """Contexts stay even when all their n-grams go, so that states are as in the whole model."""
    kept = empty_tree(len(tree.depths), len(tree.successors))
    sizes = _restrict(tree, masks, np.full(MAX_ORDER, _ALL), kept)
    return Tree(*(column.copy() for column in head(kept, *sizes)))


@leaf
def _choose_pages(
    firsts: np.ndarray,
    ranks: np.ndarray,
    allowed: np.ndarray,
    masks: np.ndarray,
    wanted: np.ndarray,
) -> None:
    """`ranks` says where each word of `firsts` falls among the `allowed` words."""
    wanted[0] = wanted[len(firsts) - 1] = True
    for page in range(len(firsts) - 1):
        shared, common = 0, _ALL
        while firsts[page, shared] == firsts[page + 1, shared]:
            common &= masks[firsts[page, shared]]
            shared += 1
        if common == 0:
            continue
        low, high = firsts[page, shared], firsts[page + 1, shared]
        # The path to the next page's first context may pass one that is stored nowhere else.
        wanted[page + 1] |= (common & masks[high]) != 0
        wanted[page] |= low == NO_WORD
        rank = ranks[page, shared]
        while not wanted[page] and rank < len(allowed) and allowed[rank] <= high:
            wanted[page] = (common & masks[allowed[rank]]) != 0
            rank += 1


@leaf
def _restrict(tree: Tree, masks: np.ndarray, commons: np.ndarray, kept: Tree) -> tuple[int, int]:
    contexts = ngrams = stop = 0
    for node in range(len(tree.depths)):
        depth = tree.depths[node]
        first, stop = stop, stop + tree.fanouts[node]
        if depth > 0:
            commons[depth] = commons[depth - 1] & masks[tree.words[node]]
        if commons[depth] == 0:
            continue
        before = ngrams
        for ngram in range(first, stop):
            if commons[depth] & masks[tree.successors[ngram]]:
                kept.successors[ngrams] = tree.successors[ngram]
                kept.probabilities[ngrams] = tree.probabilities[ngram]
                ngrams += 1
        kept.depths[contexts], kept.words[contexts] = depth, tree.words[node]
        kept.backoffs[contexts], kept.fanouts[contexts] = tree.backoffs[node], ngrams - before
        contexts += 1
    return contexts, ngrams
