"""A binary max-heap in two preallocated arrays: float64 keys, and the int64 items they rank."""

import numpy as np

from storage.jit import leaf

_ONE = np.uint64(1)  # An unsigned index needs no test for counting from the end.


@leaf
def push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Add an item, and return the new size."""
    at = np.uint64(size)
    while at:
        parent = (at - _ONE) >> _ONE
        if keys[parent] >= key:
            break
        keys[at], items[at] = keys[parent], items[parent]
        at = parent
    keys[at], items[at] = key, item
    return size + 1


@leaf
def replace_top(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> None:
    """Put another item in the place of the best one."""
    at, child, end = np.uint64(0), _ONE, np.uint64(size)
    keys[end] = -np.inf  # Gives a lone left child a sibling, which saves a branch.
    while child < end:
        left, right = keys[child], keys[child + _ONE]
        child += np.uint64(right > left)
        higher = max(left, right)
        if higher <= key:
            break
        keys[at], items[at] = higher, items[child]
        at, child = child, child + child + _ONE
    keys[at], items[at] = key, item


@leaf
def drop_top(keys: np.ndarray, items: np.ndarray, size: int) -> int:
    """Remove the best item, and return the new size."""
    size -= 1
    replace_top(keys, items, size, keys[size], items[size])
    return size
