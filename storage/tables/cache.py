"""What a process keeps of the immutable things that it has read."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")

# What a worker holds before its first task: Python, Dask, Numba and the loaded kernels.
IDLE_WORKER_BYTES = 280_000_000


class BoundedCache:
    """Drops the least recently used values to stay within `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], Value], weigh: Callable[[Value], int]) -> Value:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key][0]
        value = load()
        weight = weigh(value)
        with self._lock:
            if key not in self._values and weight <= self.limit:
                self._values[key] = value, weight
                self.size += weight
            while self.size > self.limit:
                self.size -= self._values.popitem(last=False)[1][1]
        return value


BLOCK_CACHE = BoundedCache(256 << 20)
