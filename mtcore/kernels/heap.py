"""A binary max-heap in two preallocated arrays: float64 keys, and the int64 items they rank."""

import numpy as np

from storage.jit import leaf


@leaf
def push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Add an item, and return the new size."""
    at = size
    while at > 0:
        parent = (at - 1) >> 1
        if keys[parent] >= key:
            break
        keys[at], items[at] = keys[parent], items[parent]
        at = parent
    keys[at], items[at] = key, item
    return size + 1


@leaf
def replace_top(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> None:
    """Put another item in the place of the best one."""
    at, child = 0, 1
    keys[size] = -np.inf  # Gives a lone left child a sibling, which saves a branch.
    while child < size:
        child += keys[child + 1] > keys[child]
        if keys[child] <= key:
            break
        keys[at], items[at] = keys[child], items[child]
        at, child = child, 2 * child + 1
    keys[at], items[at] = key, item


@leaf
def drop_top(keys: np.ndarray, items: np.ndarray, size: int) -> int:
    """Remove the best item, and return the new size."""
    size -= 1
    replace_top(keys, items, size, keys[size], items[size])
    return size
