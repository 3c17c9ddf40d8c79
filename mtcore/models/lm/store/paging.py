"""Cuts a Tree into pages, the rows of a stored model, each of which can be read by itself."""

from typing import NamedTuple

import numpy as np
from numba import int64

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.store.tree import Tree, empty_tree, head
from storage.jit import leaf

PAGE_ENTRIES = 2048  # contexts plus n-grams; a context is never split


class Pages(NamedTuple):
    tree: Tree
    context_offsets: np.ndarray  # int64 (pages + 1,)
    ngram_offsets: np.ndarray  # int64 (pages + 1,)
    firsts: np.ndarray  # int32 (pages, order): the first context with content, padded with NO_WORD
    ngrams: np.ndarray  # int64 (order,): how many there are of each order


def cut_pages(tree: Tree, order: int, entries: int) -> Pages:
    most = (len(tree.depths) + len(tree.successors)) // entries + 1
    room = Tree(*empty_tree(len(tree.depths) + most * order, 0)[:4], *tree[4:])
    pages = Pages(
        room,
        np.zeros(most + 1, np.int64),
        np.zeros(most + 1, np.int64),
        np.full((most, order), NO_WORD, np.int32),
        np.zeros(order, np.int64),
    )
    count = _cut(tree, entries, np.zeros(order, np.int32), pages)
    return Pages(
        head(room, pages.context_offsets[count], len(tree.successors)),
        pages.context_offsets[: count + 1],
        pages.ngram_offsets[: count + 1],
        pages.firsts[:count],
        pages.ngrams,
    )


@leaf
def _cut(tree: Tree, entries: int, path: np.ndarray, pages: Pages) -> int:
    """A bare context is written only on the way to one that has content."""
    out = pages.tree
    count = contexts = ngrams = spelled = 0
    filled = entries
    for node in range(len(tree.depths)):
        depth, fanout = int64(tree.depths[node]), tree.fanouts[node]
        path[depth] = tree.words[node]
        spelled = min(spelled, depth)
        if fanout == 0 and tree.backoffs[node] == 0:
            continue
        if filled >= entries:
            pages.context_offsets[count], pages.ngram_offsets[count] = contexts, ngrams
            for age in range(depth):
                pages.firsts[count, age] = path[age + 1]
            count += 1
            filled = spelled = 0
        for length in range(spelled, depth + 1):
            out.depths[contexts], out.words[contexts] = length, path[length]
            out.backoffs[contexts], out.fanouts[contexts] = 0.0, 0
            contexts += 1
        out.backoffs[contexts - 1], out.fanouts[contexts - 1] = tree.backoffs[node], fanout
        spelled = depth + 1
        filled += 1 + fanout
        ngrams += fanout
        pages.ngrams[depth] += fanout
    pages.context_offsets[count], pages.ngram_offsets[count] = contexts, ngrams
    return count
