"""Between a Tree and sortable rows, for the work that needs a further shuffle.

A row's key is an n-gram and its value a log10 probability, or its key is a context with NO_WORD as
the last word and its value a log10 backoff weight.
"""

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing, get_field, put_field
from mtcore.models.lm.store.keys import follow
from mtcore.models.lm.store.tree import Tree, empty_tree, head
from storage.jit import leaf


def tree_rows(tree: Tree, packing: Packing) -> tuple[np.ndarray, np.ndarray]:
    """Keys and values: the n-grams in the tree's order, then the backoffs that are not 0."""
    values = np.concatenate([tree.probabilities, tree.backoffs[tree.backoffs != 0]])
    keys = np.zeros((len(values), packing.width), np.uint64)
    _fill_keys(tree, packing, np.zeros(packing.order, np.int32), keys)
    return keys, values


def rows_tree(keys: np.ndarray, values: np.ndarray, packing: Packing) -> Tree:
    """The Tree of sorted, distinct rows. Contexts between them get a backoff of 0."""
    tree = empty_tree(len(keys) * (packing.order - 1) + 1, len(keys))
    context = np.full(packing.order, NO_WORD, np.int32)
    return head(tree, *_fill_tree(keys, values, packing, context, tree))


def without_first(tree: Tree, ancestors: np.ndarray, packing: Packing) -> Tree:
    """Leave a bare path in place of those first contexts that have these keys, from the root on."""
    contexts = min(len(ancestors), 1)
    for depth, fields in enumerate(packing.unpack(ancestors)[1 : len(tree.depths)], 1):
        if tree.depths[depth] != depth or tree.words[depth] != fields[depth - 1]:
            break
        contexts += 1
    ngrams = int(tree.fanouts[:contexts].sum())
    tree.fanouts[:contexts] = 0
    tree.backoffs[:contexts] = 0
    return Tree(*tree[:4], tree.successors[ngrams:], tree.probabilities[ngrams:])


@leaf
def _fill_keys(tree: Tree, packing: Packing, path: np.ndarray, keys: np.ndarray) -> None:
    ngram, backoff = 0, len(tree.successors)
    for node in range(len(tree.depths)):
        depth = tree.depths[node]
        path[depth] = tree.words[node]
        for _ in range(tree.fanouts[node]):
            for age in range(depth):
                put_field(packing, keys, ngram, age, path[age + 1])
            put_field(packing, keys, ngram, packing.order - 1, tree.successors[ngram])
            ngram += 1
        if tree.backoffs[node] != 0:
            for age in range(depth):
                put_field(packing, keys, backoff, age, path[age + 1])
            backoff += 1


@leaf
def _fill_tree(
    keys: np.ndarray, values: np.ndarray, packing: Packing, context: np.ndarray, tree: Tree
) -> tuple[int, int]:
    node = ngrams = 0
    tree.depths[0], tree.words[0], tree.backoffs[0], tree.fanouts[0] = 0, 0, 0.0, 0
    for row in range(len(keys)):
        shared, depth = follow(packing, keys, row, context)
        for opened in range(shared + 1, depth + 1):
            node += 1
            tree.depths[node], tree.words[node] = opened, context[opened - 1]
            tree.backoffs[node], tree.fanouts[node] = 0.0, 0
        word = get_field(packing, keys, row, packing.order - 1)
        if word == NO_WORD:
            tree.backoffs[node] = values[row]
        else:
            tree.successors[ngrams], tree.probabilities[ngrams] = word, values[row]
            tree.fanouts[node] += 1
            ngrams += 1
    return node + 1, ngrams
