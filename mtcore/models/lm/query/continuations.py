"""What a model says may follow one history."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.store.entries import tree_rows
from mtcore.models.lm.store.keys import context_keys, pack_ngrams
from mtcore.models.lm.store.model import StoredModel
from mtcore.models.lm.store.tree import join_trees


class Continuations(NamedTuple):
    """Of one context. Weights are in log10."""

    words: np.ndarray
    probabilities: np.ndarray
    backoff: float


def continuations(model: StoredModel, history: np.ndarray) -> list[Continuations]:
    """For each suffix of `history` that the order allows, from the empty one up."""
    history = history[max(len(history) - model.order + 1, 0) :]
    newest_first = np.full((1, model.order - 1), NO_WORD, np.int32)
    newest_first[0, : len(history)] = history[::-1]
    tree = join_trees(list(model.read_pages(model.pages_of(newest_first))))
    keys, values = tree_rows(tree, model.packing)
    contexts = context_keys(model.packing, keys)
    found = []
    for start in range(len(history), -1, -1):
        key = pack_ngrams(model.packing, np.append(history[start:], NO_WORD)[None])
        rows = np.flatnonzero((contexts == key).all(axis=1))
        ngrams, backoffs = np.split(rows, [np.searchsorted(rows, len(tree.successors))])
        backoff = float(values[backoffs].sum())
        found.append(Continuations(tree.successors[ngrams], values[ngrams], backoff))
    return found


def distribution(model: StoredModel, history: np.ndarray) -> np.ndarray:
    """The log10 probability of each word after `history`, by id."""
    scores = np.zeros(model.ngrams[0])
    for words, probabilities, backoff in continuations(model, history):
        scores += backoff
        scores[words] = probabilities
    return scores
