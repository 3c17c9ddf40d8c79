"""Arrays that are appended to, at a cost that follows what is added and not what they hold."""

from typing import Any

import numpy as np


class Growing:
    """`values` is valid until the next `extend`, and may be written to."""

    def __init__(self, first: Any = (), dtype: Any = np.int64) -> None:
        self.values = self._room = np.array(first, dtype)

    def extend(self, more: Any) -> None:
        size, total = len(self.values), len(self.values) + len(more)
        if total > len(self._room):
            self._room = np.empty((total * 3 // 2, *self._room.shape[1:]), self._room.dtype)
            self._room[:size] = self.values
        self._room[size:total] = more
        self.values = self._room[:total]

    def pad(self, size: int) -> np.ndarray:
        """`values`, after adding zeros up to this size."""
        self.extend(np.zeros(size - len(self.values), self.values.dtype))
        return self.values


class KeyRows:
    """Numbers int64 keys in the order of their coming. Each sorted run is under half the last."""

    def __init__(self) -> None:
        self._runs: list[tuple[np.ndarray, np.ndarray]] = []

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's row, or -1."""
        found = np.full(len(keys), -1)
        for known, rows in self._runs:
            at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            found = np.where(known[at] == keys, rows[at], found)
        return found

    def add(self, keys: np.ndarray, next_row: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of sorted, distinct keys, and which are new. Those count from `next_row`."""
        found = self.find(keys)
        is_new = found < 0
        found[is_new] = next_row + np.arange(np.count_nonzero(is_new))
        keys, rows = keys[is_new], found[is_new].astype(np.int32)
        while self._runs and len(self._runs[-1][0]) <= 2 * len(keys):
            older_keys, older_rows = self._runs.pop()
            at = np.searchsorted(older_keys, keys)
            keys, rows = np.insert(older_keys, at, keys), np.insert(older_rows, at, rows)
        if len(keys):
            self._runs.append((keys, rows))
        return found, is_new
