"""A model's pages as strings of bits, for a large model that a decoder reads in small pieces.

Weights are rounded to multiples of 1 / STEPS in log10. docs/formats.md gives a page's grammar.
"""

import numpy as np
from numba import int64

from mtcore.kernels.codes import bit_length, byte_after, get_number, pages_of, put_number, words_of
from mtcore.models.lm.store.tree import Tree, empty_tree
from storage.columns import Ragged, Rows, offsets_of
from storage.jit import inline, leaf
from storage.tables.keys import sort_order

PAGE_ENTRIES = 256
STEPS = 64
# The orders of the Golomb codes.
_WORD, _BACKOFF, _PROBABILITY = 6, 2, 6
_WRAP = (1 << 32) - 1  # The rare negative number is written as its low 32 bits.
_MOST_ENTRY_WORDS = 4  # uint64s in the code of a context or an n-gram
_DEEPEST = 256


def rounded(tree: Tree) -> Tree:
    """As it will be read back: with coarser weights, and each context's n-grams by their word."""
    owners = np.repeat(np.arange(len(tree.depths), dtype=np.uint64), tree.fanouts)
    order = sort_order(owners << np.uint64(32) | tree.successors.astype(np.uint64))
    return tree._replace(
        backoffs=np.rint(tree.backoffs * STEPS) / STEPS,
        successors=tree.successors[order],
        probabilities=np.rint(tree.probabilities[order] * STEPS) / STEPS,
    )


def pack(tree: Tree, context_offsets: np.ndarray) -> Ragged:
    words = np.zeros((len(tree.depths) + len(tree.successors)) * _MOST_ENTRY_WORDS + 2, np.uint64)
    edges = np.empty(len(context_offsets), np.int64)
    _encode(tree, context_offsets, np.empty(_DEEPEST, np.int64), words, edges)
    return pages_of(words, edges)


def unpack(pages: Rows) -> Rows:
    """From each "page" with its numbers of "contexts" and "ngrams", to a Tree's ragged columns."""
    contexts, ngrams = offsets_of(pages["contexts"]), offsets_of(pages["ngrams"])
    tree = empty_tree(contexts[-1], ngrams[-1])
    _decode(*words_of(pages["page"]), contexts, np.empty(_DEEPEST, np.int64), tree)
    return dict(zip(Tree._fields, map(Ragged, tree, [contexts] * 4 + [ngrams] * 2), strict=True))


@inline
def _step_order(fanout: int) -> int:
    """The more words follow a context, the closer their ids lie."""
    return max(_WORD - (bit_length(fanout) >> 1), 0)


@inline
def _signed(number: int) -> int:
    return (number ^ 1 << 31) - (1 << 31)


@leaf
def _encode(
    tree: Tree, offsets: np.ndarray, elders: np.ndarray, words: np.ndarray, edges: np.ndarray
) -> None:
    """`elders[depth]` is the word of the last context of that length under the same parent."""
    at = ngram = edges[0] = int64(0)
    for page in range(len(offsets) - 1):
        above = int64(-1)
        for node in range(offsets[page], offsets[page + 1]):
            depth, fanout = int64(tree.depths[node]), int64(tree.fanouts[node])
            at = put_number(words, at, above + 1 - depth, int64(0))
            if depth:
                at = put_number(words, at, tree.words[node] - elders[depth] & _WRAP, int64(_WORD))
                elders[depth] = tree.words[node]
            elders[depth + 1], above = 0, depth
            at = put_number(words, at, int(-tree.backoffs[node] * STEPS) & _WRAP, int64(_BACKOFF))
            at = put_number(words, at, fanout ^ (fanout < 2), int64(0))
            before, order = int64(-1), _step_order(fanout)
            for _ in range(fanout):
                at = put_number(words, at, tree.successors[ngram] - before - 1 & _WRAP, order)
                cost = int(-tree.probabilities[ngram] * STEPS) & _WRAP
                at = put_number(words, at, cost, int64(_PROBABILITY))
                before, ngram = int64(tree.successors[ngram]), ngram + 1
        at = edges[page + 1] = byte_after(at)


@leaf
def _decode(
    words: np.ndarray, edges: np.ndarray, offsets: np.ndarray, elders: np.ndarray, tree: Tree
) -> None:
    ngram = np.uint64(0)
    for page in range(len(offsets) - 1):
        at, depth = edges[page], int64(-1)
        for node in range(np.uint64(offsets[page]), np.uint64(offsets[page + 1])):
            climbed, at = get_number(words, at, int64(0))
            depth, word = depth + 1 - climbed, int64(0)
            if depth:
                step, at = get_number(words, at, int64(_WORD))
                word = elders[depth] = elders[depth] + _signed(step)
            elders[depth + 1] = 0
            cost, at = get_number(words, at, int64(_BACKOFF))
            fanout, at = get_number(words, at, int64(0))
            fanout ^= fanout < 2
            tree.depths[node], tree.words[node] = depth, word
            tree.backoffs[node], tree.fanouts[node] = -_signed(cost) / STEPS, fanout
            word, order = int64(-1), _step_order(fanout)
            for _ in range(fanout):
                step, at = get_number(words, at, order)
                cost, at = get_number(words, at, int64(_PROBABILITY))
                word += _signed(step) + 1
                tree.successors[ngram], tree.probabilities[ngram] = word, -_signed(cost) / STEPS
                ngram += np.uint64(1)
