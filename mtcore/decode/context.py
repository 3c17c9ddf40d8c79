"""Language model scores of target phrases: once in isolation, then in each context."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from mtcore.kernels.hashing import GOLDEN
from mtcore.lm.store.automaton import ARC, NULL_STATE, STATE, Automaton, advance
from mtcore.lm.store.tree import END
from storage.jit import inline, intrinsic, leaf

CACHE_BITS = 14
_CACHED = np.dtype([("key", "i8"), ("log10", "f4"), ("state", "i4")], align=True)


class Models(NamedTuple):
    """Any number of automata under one Numba type, so that one compiled search serves them all."""

    places: np.ndarray  # (models, 3, 2) the address and length of each automaton's arrays
    begin: np.ndarray  # (models) the state after <s>
    cache: np.ndarray  # (models, slots) direct-mapped by state and phrase


def borrow(automata: Sequence[Automaton]) -> Models:
    """Point at `automata`, which the caller must hold for as long as it uses the result."""
    places = [
        [(array.ctypes.data, len(array)) for array in (model.states, model.unigrams, model.arcs)]
        for model in automata
    ]
    return Models(
        np.array(places, np.int64).reshape(-1, 3, 2),
        np.array([model.begin for model in automata], np.int32),
        np.zeros((len(automata), 1 << CACHE_BITS), _CACHED),
    )


@intrinsic
def _view(_: Any, address: Any, length: Any, dtype: Any) -> Any:
    """The array at an address. This is `numba.carray`, which a leaf may not call."""
    result = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(result)(context, builder)
        size = context.get_constant(types.intp, dtype.dtype.size)
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(
            array, data=data, shape=[arguments[1]], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return result(address, length, dtype), generate


@leaf
def _advance(places: np.ndarray, model: int, state: int, word: int) -> tuple[np.float32, np.int32]:
    states = _view(places[model, 0, 0], places[model, 0, 1], STATE)
    unigrams = _view(places[model, 1, 0], places[model, 1, 1], ARC)
    arcs = _view(places[model, 2, 0], places[model, 2, 1], ARC)
    return advance(Automaton(states, unigrams, arcs, 0, 0), state, word)


@leaf
def score_in_isolation(
    model: Automaton,
    word_offsets: np.ndarray,
    tokens: np.ndarray,
    isolated: np.ndarray,
    column: int,
) -> None:
    """Fill one model's column of `isolated`, and the states and rests of its `tokens`."""
    for pair in range(len(isolated)):
        state, total = np.int32(NULL_STATE), 0.0
        for word in range(word_offsets[pair], word_offsets[pair + 1]):
            token = tokens[word, column]
            log10, state = advance(model, state, token.word)
            total += log10
            token.state, token.rest = state, total
        for word in range(word_offsets[pair], word_offsets[pair + 1]):
            tokens[word, column].rest = total - tokens[word, column].rest
        isolated[pair, column] = total


@inline
def extend(
    models: Models, model: int, state: int, tokens: np.ndarray, first: int, stop: int
) -> tuple[float, int]:
    """The log10 probability of tokens `first` to `stop` in `state`, and the state after them."""
    key = np.int64(state) << 32 | stop if stop > first else np.int64(state) << 32 | 1 << 31
    cached = models.cache[model, np.uint64(key * GOLDEN) >> np.uint64(64 - CACHE_BITS)]
    if cached.key != key:
        total = 0.0
        for word in range(first, stop):
            token = tokens[word, model]
            log10, state = _advance(models.places, model, state, token.word)
            total += log10
            if state == token.state:  # The context is forgotten, so the rest is known.
                total += token.rest
                state = tokens[stop - 1, model].state
                break
        cached.key, cached.log10, cached.state = key, total, state
    return cached.log10, np.int32(cached.state)  # type: ignore[return-value]


@inline
def finish(models: Models, model: int, state: int) -> np.float32:
    """The log10 probability that the sentence ends in `state`."""
    return _advance(models.places, model, state, np.int32(END))[0]
