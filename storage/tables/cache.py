"""What a process keeps of the immutable things that it has read."""

import contextlib
import threading
from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

# What a worker holds before its first task: Python, Dask, Numba and the loaded kernels.
IDLE_WORKER_BYTES = 280_000_000

_lock = threading.Lock()
_blocks: LRUCache[Hashable, tuple[int, Any]] = LRUCache(256 << 20, getsizeof=itemgetter(0))


def cached_block(key: Hashable, load: Callable[[], Value], weigh: Callable[[Value], int]) -> Value:
    with _lock, contextlib.suppress(KeyError):
        return _blocks[key][1]
    value = load()
    # A value that is larger than the whole cache is refused.
    with _lock, contextlib.suppress(ValueError):
        _blocks[key] = weigh(value), value
    return value


def limit_cache(size: float, only_lower: bool = False) -> None:
    """Let the cache hold `size` bytes. A new limit empties it."""
    global _blocks
    if size < _blocks.maxsize or (size > _blocks.maxsize and not only_lower):
        _blocks = LRUCache(size, getsizeof=itemgetter(0))
