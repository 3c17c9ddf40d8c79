"""The form in which a model is stored and passed about: a tree of contexts read backwards.

The root is the empty context, and a child adds one older word, so a context's parent is the context
that it backs off to. Each context holds its backoff weight and the words seen after it.
"""

from typing import NamedTuple

import numpy as np

UNKNOWN, BEGIN, END = 0, 1, 2
LOG_ZERO = -99.0  # as ARPA files write it


class Tree(NamedTuple):
    """Contexts in preorder, and their n-grams in the same order. Weights are in log10.

    A context may come again, with no n-grams and a backoff of 0, to spell the path to the next one.
    Every page starts with such a path from the root, so any pages put end to end are a Tree.
    """

    depths: np.ndarray  # uint8 (contexts,): the context's length
    words: np.ndarray  # int32 (contexts,): its oldest word
    backoffs: np.ndarray  # float32 (contexts,)
    fanouts: np.ndarray  # int32 (contexts,): how many n-grams it has
    successors: np.ndarray  # int32 (n-grams,): the predicted word
    probabilities: np.ndarray  # float32 (n-grams,)


def empty_tree(contexts: int, ngrams: int) -> Tree:
    """Room for a kernel to fill."""
    return Tree(
        np.empty(contexts, np.uint8),
        np.empty(contexts, np.int32),
        np.empty(contexts, np.float32),
        np.empty(contexts, np.int32),
        np.empty(ngrams, np.int32),
        np.empty(ngrams, np.float32),
    )


def head(tree: Tree, contexts: int, ngrams: int) -> Tree:
    """The part of `tree` that a kernel filled."""
    return Tree(*(column[:contexts] for column in tree[:4]), *(c[:ngrams] for c in tree[4:]))


def join_trees(trees: list[Tree]) -> Tree:
    return Tree(*(np.concatenate(columns) for columns in zip(*trees, strict=True)))
