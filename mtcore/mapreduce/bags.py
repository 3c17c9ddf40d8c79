"""A Dask bag of blocks, whose maps run as one task for each partition.

Dask fuses no two maps that take a shared value, and would keep a partition's results between
them. Here an element goes through all its maps before the next is read, so a partition may have
many elements, and the scheduler's work need not grow with the data.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask.bag
from dask.delayed import Delayed
from dask.utils import funcname

from mtcore.mapreduce.waiting import check_wanted

# Partitions hold a power of this many elements, so a fold's tree is the same however they are cut.
FOLD_WIDTH = 4

Combine = Callable[[Any, Any], Any]


class _Shared(NamedTuple):
    """Stands for the value that Dask passes to the task in this place."""

    place: int


class _Map(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Bag:
    """`count` elements, which are those of `source` after `maps`.

    `hosts` is empty, or has for each partition the hosts that hold its input.
    """

    source: dask.bag.Bag
    count: int
    hosts: Sequence[set[str]] = ()
    maps: tuple[_Map, ...] = ()
    shared: tuple[Delayed, ...] = ()

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Bag":
        """`function(element, *arguments)`, where an argument may come from `Engine.share`."""
        shared, placed = list(self.shared), []
        for argument in arguments:
            if isinstance(argument, Delayed):
                shared.append(argument)
                argument = _Shared(len(shared) - 1)
            placed.append(argument)
        return replace(self, maps=(*self.maps, _Map(function, tuple(placed))), shared=tuple(shared))

    def tasks(self, combine: Combine | None = None) -> dask.bag.Bag:
        """The bag as Dask computes it. With `combine`, each partition folds to one element."""
        if not (self.maps or combine):
            return self.source
        return self.source.map_partitions(_Task(self.maps, combine), *self.shared)


def partition(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """Successive items in up to `most` partitions."""
    size = 1
    while size * most < len(items):
        size *= FOLD_WIDTH
    return [items[start : start + size] for start in range(0, len(items), size)]


def merge_by_key(combine: Combine, first: Mapping[Any, Any], second: Mapping[Any, Any]) -> Any:
    shared = {key: combine(first[key], value) for key, value in second.items() if key in first}
    return {**first, **second, **shared}


class _Task:
    def __init__(self, maps: tuple[_Map, ...], combine: Combine | None) -> None:
        self._maps, self._combine = maps, combine
        # Dask names a task after its function.
        self.__name__ = funcname(maps[-1].function if maps else combine)

    def __call__(self, elements: Sequence[Any], *shared: Any) -> list[Any]:
        if self._combine and elements:
            return [self._fold(elements, shared, self._combine)]
        return [self._mapped(element, shared) for element in elements]

    def _mapped(self, element: Any, shared: tuple[Any, ...]) -> Any:
        check_wanted()
        for function, arguments in self._maps:
            given = (shared[a.place] if isinstance(a, _Shared) else a for a in arguments)
            element = function(element, *given)
        return element

    def _fold(self, elements: Sequence[Any], shared: tuple[Any, ...], combine: Combine) -> Any:
        if len(elements) == 1:
            return self._mapped(elements[0], shared)
        parts = partition(elements, FOLD_WIDTH)
        return functools.reduce(combine, (self._fold(part, shared, combine) for part in parts))
