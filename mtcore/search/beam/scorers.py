"""How the search calls the kernels of features that it was not compiled with.

Each is called by its address, with pointers for arguments. So one compiled search serves every
list of features, and a feature is compiled only for a system that has it.
"""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numba import types

from mtcore.search.beam.records import MOVE, POPPED, record
from storage.jit import inline, intrinsic

FIELD_BYTES = 4  # of a state's fields, and of a score
MOST_MOVES = 256  # that are scored together
INCOMPLETE, COMPLETE = -1, -2

# A kernel's address and its data's, and its first column among the states and among the scores.
_HOOK = record(code="i8", data="i8", state="i8", score="i8", in_bulk="?")


@dataclass(frozen=True)
class Scorer:
    """A feature made ready for one batch.

    One with a state has the kernel `extend(held, move, before, after, scores)`. `held[0]` is
    `data`, a NamedTuple of arrays and numbers, and `move` is a MOVE. The kernel reads the state
    `before`, and sets every field of `after` and each of its `scores`. Hypotheses recombine only
    if all their states are equal.

    A kernel that works `in_bulk` has a state of one field, and one score. It gets an array for each
    of its last four arguments. For moves it gets their pairs, and then COMPLETE or INCOMPLETE.
    """

    estimates: np.ndarray  # (pairs, scores) with no context: exact for a feature with no state
    extend: Callable[..., None] | None = None
    data: Any = ()
    begin: Any = None  # the first state, as an array of one record. Default: all fields 0.
    memory: float = 0  # above 0 if it needs `for_moves`: what one stack's lookups may take
    in_bulk: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """The kernel goes by name, since a pickled one would be compiled again."""
        name = self.extend and f"{self.extend.__module__}:{self.extend.__name__}"
        return vars(self) | {"extend": name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, extend=state["extend"] and pkgutil.resolve_name(state["extend"]))

    def for_search(self) -> Self:
        """The scorer for one search, which may change its `data`."""
        return self

    def for_moves(self, moves: np.ndarray, before: np.ndarray) -> Self:
        """A scorer that can score at least these moves, each from its state in `before`."""
        return self


class Hooks(NamedTuple):
    table: Any  # _HOOK
    begin: np.ndarray  # int32: all the first states, end to end
    move: np.ndarray  # room for one MOVE
    popped: np.ndarray  # POPPED: the moves that are scored together
    pairs: np.ndarray  # int32: theirs, and then COMPLETE or INCOMPLETE
    before: np.ndarray  # int32 (moves): the states of one kernel that works in bulk
    after: np.ndarray  # int32 (kernels, moves), and float32 `scores` likewise
    scores: np.ndarray
    any_single: bool  # that some kernel takes one move at a time
    held: np.ndarray  # what `table` points at


def hooks_of(scorers: Sequence[Scorer]) -> Hooks:
    """The caller must hold `scorers` for as long as it uses the result."""
    held = [list(_machine_words(scorer.data)) for scorer in scorers]
    words = np.array([word for own in held for word in own], np.int64)
    table: Any = [None] * len(scorers) if numba.config.DISABLE_JIT else np.zeros(len(held), _HOOK)
    address, state, score = words.ctypes.data, 0, 0
    for at, scorer in enumerate(scorers):
        if numba.config.DISABLE_JIT:
            table[at] = SimpleNamespace(
                scorer=scorer, state=state, score=score, in_bulk=scorer.in_bulk
            )
        else:
            table[at] = _code(scorer), address, state, score, scorer.in_bulk
        address += words.itemsize * len(held[at])
        state += scorer.begin.itemsize // FIELD_BYTES
        score += scorer.estimates.shape[1]
    room = len(scorers), MOST_MOVES
    return Hooks(
        table,
        first_states(scorers),
        np.zeros(1, MOVE),
        np.zeros(MOST_MOVES, POPPED),
        np.zeros(MOST_MOVES + 1, np.int32),
        np.zeros(MOST_MOVES, np.int32),
        np.zeros(room, np.int32),
        np.zeros(room, np.float32),
        not all(scorer.in_bulk for scorer in scorers),
        words,
    )


def first_states(scorers: Sequence[Scorer]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int32), *(s.begin.view(np.int32) for s in scorers)])


def states_of(scorer: Scorer, states: np.ndarray, first: int) -> np.ndarray:
    """A scorer's own records among `states`, in which its columns start at `first`."""
    width = scorer.begin.itemsize // FIELD_BYTES
    return states[:, first : first + width].view(scorer.begin.dtype)[:, 0]


def _machine_words(value: Any) -> Iterator[int]:
    """`value` as Numba lays it out. An array is the `arystruct_t` of its _arraystruct.h."""
    if isinstance(value, tuple):
        for field in value:
            yield from _machine_words(field)
    elif isinstance(value, np.ndarray):
        no_owner = 0, 0
        yield from (*no_owner, value.size, value.itemsize, value.ctypes.data)
        yield from (*value.shape, *value.strides)
    elif isinstance(value, int | float):
        yield int(np.array(value).view(np.int64))
    else:
        raise TypeError(f"A scorer's data holds arrays, ints and floats, not {type(value)}.")


def _code(scorer: Scorer) -> int:
    kernel: Any = scorer.extend
    state = numba.from_dtype(scorer.begin.dtype)
    held, scores = types.CPointer(numba.typeof(scorer.data)), types.CPointer(types.float32)
    move = numba.from_dtype(MOVE)
    if scorer.in_bulk:
        move, state = types.CPointer(types.int32), types.CPointer(types.int32)
    arguments = held, move, state, state, scores
    if arguments not in kernel.overloads:
        kernel.compile(arguments)
    compiled = kernel.overloads[arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def _call(_: Any, code: Any, data: Any, move: Any, before: Any, after: Any, scores: Any) -> Any:
    """Call the kernel at the address `code` with five other addresses."""

    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> Any:
        kinds, pointer = [types.voidptr] * 5, context.get_value_type(types.voidptr)
        function_type = context.call_conv.get_function_type(types.none, kinds)
        function = builder.inttoptr(addresses[0], function_type.as_pointer())
        pointers = [builder.inttoptr(address, pointer) for address in addresses[1:]]
        context.call_conv.call_function(builder, function, types.none, kinds, pointers)
        return context.get_dummy_value()

    return types.none(*[types.int64] * 6), generate


@inline
def _address(rows: np.ndarray, row: int, column: int) -> int:
    return np.int64(rows.ctypes.data) + (row * rows.shape[1] + column) * FIELD_BYTES


@inline
def _call_single(
    hooks: Hooks, at: int, states: np.ndarray, scores: np.ndarray, back: int, new: int
) -> None:
    hook = hooks.table[at]
    before, after = _address(states, back, hook.state), _address(states, new, hook.state)
    _call(
        hook.code,
        hook.data,
        hooks.move.ctypes.data,
        before,
        after,
        _address(scores, new, hook.score),
    )


@inline
def _call_bulk(hooks: Hooks, at: int) -> None:
    hook, after, scores = (
        hooks.table[at],
        _address(hooks.after, at, 0),
        _address(hooks.scores, at, 0),
    )
    _call(hook.code, hook.data, hooks.pairs.ctypes.data, hooks.before.ctypes.data, after, scores)


def _interpret_single(
    hooks: Hooks, at: int, states: np.ndarray, scores: np.ndarray, back: int, new: int
) -> None:
    hook = hooks.table[at]
    scorer, own = hook.scorer, states_of(hook.scorer, states, hook.state)
    scorer.extend([scorer.data], hooks.move[0], own[back], own[new], scores[new, hook.score :])


def _interpret_bulk(hooks: Hooks, at: int) -> None:
    scorer = hooks.table[at].scorer
    scorer.extend([scorer.data], hooks.pairs, hooks.before, hooks.after[at], hooks.scores[at])


_single = _interpret_single if numba.config.DISABLE_JIT else _call_single
_bulk = _interpret_bulk if numba.config.DISABLE_JIT else _call_bulk


@inline
def extend_popped(hooks: Hooks, states: np.ndarray, count: int, complete: bool) -> None:
    """Let the kernels that work in bulk score the first `count` of `hooks.popped`."""
    hooks.pairs[count] = COMPLETE if complete else INCOMPLETE
    for at in range(len(hooks.table)):
        if hooks.table[at].in_bulk:
            column = np.uint64(hooks.table[at].state)
            for move in range(count):
                hooks.before[move] = states[hooks.popped[move].back, column]
            _bulk(hooks, at)


@inline
def extend_one(hooks: Hooks, states: np.ndarray, scores: np.ndarray, move: int, new: int) -> None:
    """Fill row `new` of `states` and `scores`. `hooks.move` describes this one of the popped."""
    for at in range(len(hooks.table)):
        hook = hooks.table[at]
        if hook.in_bulk:
            states[np.uint64(new), np.uint64(hook.state)] = hooks.after[at, np.uint64(move)]
            scores[np.uint64(new), np.uint64(hook.score)] = hooks.scores[at, np.uint64(move)]
        else:
            _single(hooks, at, states, scores, np.int64(hooks.popped[move].back), new)  # type: ignore[arg-type]
