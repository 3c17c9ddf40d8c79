"""A model too large to hold, as a series of automata that each know one step of a search.

Their states keep their numbers from step to step. An arc has its backoffs added in already, so it
gives the very bits that the whole model's automaton would.
"""

import copy
from typing import NamedTuple

import numpy as np
from numba import int64

from mtcore.kernels.packing import Packing, get_field, put_field
from mtcore.models.lm.query.asking import Answers, ask
from mtcore.models.lm.store.automaton import (
    ARC,
    NULL_STATE,
    STATE,
    Automaton,
    arc_key,
    arc_slot,
    free_arcs,
)
from mtcore.models.lm.store.model import StoredModel
from mtcore.models.lm.store.tree import BEGIN
from storage.columns import Ragged
from storage.jit import leaf
from storage.probing import FREE
from storage.tables.keys import group_starts, sort_order

# What one word of one phrase costs while it is being asked about.
BYTES_PER_QUERY = 250
_FIRST_STATES = 1 << 10


class _Contexts(NamedTuple):
    """The states that have been met, with room for more."""

    states: np.ndarray  # STATE
    words: np.ndarray  # int32: a state's oldest word
    depths: np.ndarray  # uint8
    children: np.ndarray  # ARC, hashed by the shorter state and the oldest word


class _Asked(NamedTuple):
    """Word `at` of phrase `row` has the query `at + row`. One more follows each phrase."""

    packing: Packing
    keys: np.ndarray
    places: np.ndarray  # of each query's answer
    answers: Answers


class StepwiseModel:
    """`memory` is what its user may spend on the queries of one step, and on waiting for them."""

    def __init__(self, stored: StoredModel, memory: float) -> None:
        self.memory = memory
        self._stored = stored
        root = next(stored.read_pages(np.zeros(1, np.int64)))
        count = root.fanouts[0]
        self._unigrams = np.zeros(stored.ngrams[0], ARC)
        self._unigrams["key"] = FREE
        self._unigrams["probability"][root.successors[:count]] = root.probabilities[:count]
        self._contexts, self._count = _room_for(_FIRST_STATES), 1
        self.automaton(np.full(1, NULL_STATE, np.int32), Ragged.of_lists([[BEGIN]]))

    @property
    def begin(self) -> int:
        return int(self._unigrams[BEGIN]["target"])

    def fork(self) -> "StepwiseModel":
        """A copy, whose further states go when it does."""
        twin = copy.copy(self)
        twin._unigrams = self._unigrams.copy()
        twin._contexts = _Contexts(*(column.copy() for column in self._contexts))
        return twin

    def automaton(self, starts: np.ndarray, phrases: Ragged) -> Automaton:
        """One that can read each phrase from its state in `starts`, after one round of queries."""
        asked, arcs, row = self._ask(starts, phrases), free_arcs(len(phrases.data)), 0
        while True:
            model = Automaton(self._contexts.states, self._unigrams, arcs, 0, self._stored.order)
            row, self._count = _link(
                model, self._contexts, self._count, starts, phrases, asked, row
            )
            if row == phrases.rows:
                return model._replace(begin=self.begin)
            self._grow(len(self._contexts.words) * 3 // 2)

    def _ask(self, starts: np.ndarray, phrases: Ragged) -> _Asked:
        packing = self._stored.packing
        keys = np.zeros((len(phrases.data) + phrases.rows, packing.width), np.uint64)
        history = np.empty(packing.order, np.int32)
        _write_queries(self._contexts, starts, phrases, packing, history, keys)
        order = sort_order(keys)
        firsts = group_starts(keys.take(order, axis=0))
        places = np.empty(len(keys), np.int32)
        places[order] = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(keys)))
        return _Asked(packing, keys, places, ask(self._stored, keys.take(order[firsts], axis=0)))

    def _grow(self, states: int) -> None:
        old, self._contexts = self._contexts, _room_for(states)
        for new, column in zip(self._contexts[:3], old[:3], strict=True):
            new[: self._count] = column[: self._count]
        _hash_children(self._contexts, self._count)


def _room_for(count: int) -> _Contexts:
    states = np.zeros(count, STATE)
    states["followers"] = ~np.uint64(0)
    return _Contexts(states, np.zeros(count, np.int32), np.zeros(count, np.uint8), free_arcs(count))


@leaf
def _hash_children(contexts: _Contexts, count: int) -> None:
    for state in range(1, count):
        key = arc_key(contexts.states[state].shorter, contexts.words[state])
        child = contexts.children[arc_slot(contexts.children, key)]
        child.key, child.target = key, state


@leaf
def _write_queries(
    contexts: _Contexts,
    starts: np.ndarray,
    phrases: Ragged,
    packing: Packing,
    history: np.ndarray,
    keys: np.ndarray,
) -> None:
    """`history` holds the words before the one at hand, the newest first."""
    for row in range(len(starts)):
        state, stop = starts[row], phrases.offsets[row + 1]
        depth = int64(contexts.depths[state])
        for age in range(depth - 1, -1, -1):
            history[age], state = contexts.words[state], contexts.states[state].shorter
        for at in range(phrases.offsets[row], stop + 1):
            for age in range(depth):
                put_field(packing, keys, at + row, age, history[age])
            if at < stop:
                put_field(packing, keys, at + row, packing.order - 1, phrases.data[at])
                for age in range(depth, 0, -1):
                    history[age] = history[age - 1]
                history[0], depth = phrases.data[at], min(depth + 1, packing.order - 1)


@leaf
def _number(
    contexts: _Contexts, count: int, asked: _Asked, query: int, most: int
) -> tuple[int, int]:
    """The state after a query's history, of `most` words or fewer, and the new count of states."""
    state = NULL_STATE
    for age in range(min(most, asked.answers.depths[asked.places[query]])):
        word = get_field(asked.packing, asked.keys, query, age)
        child = contexts.children[arc_slot(contexts.children, arc_key(state, word))]
        if child.key == FREE:
            child.key, child.target = arc_key(state, word), count
            contexts.states[count].shorter = state
            contexts.words[count], contexts.depths[count] = word, age + 1
            count += 1
        state = child.target
    return state, count


@leaf
def _link(
    model: Automaton,
    contexts: _Contexts,
    count: int,
    starts: np.ndarray,
    phrases: Ragged,
    asked: _Asked,
    first_row: int,
) -> tuple[int, int]:
    """Add the phrases' arcs until states run out. Returns the row reached, and their count."""
    _, backoffs, probabilities = asked.answers
    for row in range(first_row, len(starts)):
        state = starts[row]
        for at in range(phrases.offsets[row], phrases.offsets[row + 1]):
            word = phrases.data[at]
            key, unigram = arc_key(state, word), model.unigrams[word]
            arc = unigram if state == NULL_STATE else model.arcs[arc_slot(model.arcs, key)]
            if arc.key == FREE:
                if count + model.order > len(contexts.words):
                    return row, count
                answer, depth = asked.places[at + row], np.int64(contexts.depths[state])
                backoff = np.float32(0.0)
                while depth > 0 and np.isnan(probabilities[answer, depth - 1]):
                    depth -= 1
                    backoff += backoffs[answer, depth]
                log10 = probabilities[answer, depth - 1] if depth else unigram.probability
                arc.key, arc.probability = key, backoff + log10
                arc.target, count = _number(contexts, count, asked, at + row + 1, depth + 1)
            state = arc.target
    return len(starts), count
