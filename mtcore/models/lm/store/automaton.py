"""A language model as an automaton with integer states, for search.

A state is a context that has n-grams or a backoff weight. `advance` returns the longest such
suffix of the history, so two histories with one state score every continuation alike.
"""

from typing import NamedTuple

import numpy as np

from mtcore.models.lm.store.tree import BEGIN, UNKNOWN, Tree
from storage.jit import inline, leaf
from storage.probing import FREE, SPREAD, following, home, spread

NULL_STATE = 0

# `followers` has one bit set for each successor, so that most failing lookups touch no arc.
STATE = np.dtype([("followers", "u8"), ("backoff", "f4"), ("shorter", "i4")], align=True)
ARC = np.dtype([("key", "i8"), ("probability", "f4"), ("target", "i4")], align=True)


class Automaton(NamedTuple):
    """Has one Numba type for every model and order."""

    states: np.ndarray  # STATE (states,)
    unigrams: np.ndarray  # ARC (words,): the arcs of NULL_STATE
    arcs: np.ndarray  # ARC (slots,): all other arcs, hashed by state and word
    begin: int  # the state after <s>
    order: int


@inline
def arc_key(state: int, word: int) -> int:
    return (np.int64(state) << 32) | np.int64(word)  # type: ignore[return-value]


@inline
def follower_bit(word: int) -> np.uint64:
    return np.uint64(1) << ((np.uint64(word) * SPREAD) >> np.uint64(58))


@leaf
def arc_slot(arcs: np.ndarray, key: int) -> np.uint64:
    """Where `key` is, or the free slot where it belongs."""
    slot = home(spread(key), len(arcs))
    while arcs[slot].key != key and arcs[slot].key != FREE:
        slot = following(slot, len(arcs))
    return slot


@leaf
def advance(model: Automaton, state: int, word: int) -> tuple[np.float32, np.int32]:
    """The log10 probability of `word` in `state`, and the state after it."""
    bit = follower_bit(word)
    backoff = np.float32(0.0)
    while state != NULL_STATE:
        context = model.states[np.uint64(state)]
        if context.followers & bit:
            arc = model.arcs[arc_slot(model.arcs, arc_key(state, word))]
            if arc.key != FREE:
                return backoff + arc.probability, arc.target
        backoff += context.backoff
        state = context.shorter
    arc = model.unigrams[np.uint64(word)]
    return backoff + arc.probability, arc.target


def build_automaton(tree: Tree, words: int, order: int) -> Automaton:
    """Link the contexts of `tree`, whose ids are below `words`."""
    states = np.zeros(len(tree.depths), STATE)
    children = free_arcs(len(tree.depths))
    state_of = np.empty(len(tree.depths), np.int32)
    count = _number_states(tree, states, children, state_of, np.zeros(order, np.int32))
    model = Automaton(states[:count], np.zeros(words, ARC), free_arcs(len(tree.successors)), 0, 0)
    _add_arcs(tree, state_of, children, model, np.zeros(order, np.int32))
    # A word that was left out of a restricted model is scored as unknown, never as certain.
    model.unigrams[model.unigrams["key"] == 0] = model.unigrams[UNKNOWN]
    return model._replace(begin=int(model.unigrams[BEGIN]["target"]), order=order)


def automaton_bytes(contexts: int, ngrams: int) -> int:
    """The memory that `build_automaton` needs at its peak, with the tree that it reads."""
    return contexts * (13 + 4 + STATE.itemsize + 24) + ngrams * (8 + 24)


def free_arcs(count: int) -> np.ndarray:
    return np.full(2 * (count * 3 // 2 + 1), FREE, np.int64).view(ARC)


@leaf
def _number_states(
    tree: Tree, states: np.ndarray, children: np.ndarray, state_of: np.ndarray, path: np.ndarray
) -> int:
    """Give each distinct context a state, and hash it by its parent and oldest word."""
    count = 1
    for node in range(len(tree.depths)):
        depth = tree.depths[node]
        if depth > 0:
            key = arc_key(path[depth - 1], tree.words[node])
            child = children[arc_slot(children, key)]
            if child.key == FREE:
                child.key, child.target = key, count
                states[count].shorter = path[depth - 1]
                states[count].backoff = tree.backoffs[node]
                count += 1
            path[depth] = child.target
        state_of[node] = path[depth]
    return count


@leaf
def _add_arcs(
    tree: Tree, state_of: np.ndarray, children: np.ndarray, model: Automaton, history: np.ndarray
) -> None:
    """`history` holds the n-gram at hand, newest word first."""
    ngram = 0
    for node in range(len(tree.depths)):
        depth, state = np.int64(tree.depths[node]), state_of[node]
        history[depth] = tree.words[node]
        for _ in range(tree.fanouts[node]):
            word = history[0] = tree.successors[ngram]
            target = NULL_STATE
            for age in range(depth + 1):
                child = children[arc_slot(children, arc_key(target, history[age]))]
                if child.key == FREE:
                    break
                target = child.target
            if state == NULL_STATE:
                arc = model.unigrams[word]
                arc.key = 1
            else:
                arc = model.arcs[arc_slot(model.arcs, arc_key(state, word))]
                arc.key = arc_key(state, word)
                model.states[state].followers |= follower_bit(word)
            arc.probability, arc.target = tree.probabilities[ngram], target
            ngram += 1
