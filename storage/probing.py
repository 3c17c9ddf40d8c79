"""Linear probing, for the hash tables of all kernels. A table may have any number of slots."""

import numpy as np

from storage.jit import inline

FREE = -1
SPREAD = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)


@inline
def spread(key: int) -> np.uint64:
    """A hash of `key`, whose high half depends on all its bits."""
    mixed = np.uint64(key) * SPREAD
    return (mixed ^ (mixed >> HALF)) * SPREAD


@inline
def home(hashed: np.uint64, slots: int) -> np.uint64:
    """The first slot to try, by the hash's high half, among fewer than 2**32."""
    return ((np.uint64(hashed) >> HALF) * np.uint64(slots)) >> HALF


@inline
def following(slot: np.uint64, slots: int) -> np.uint64:
    after = np.uint64(slot) + np.uint64(1)
    return after if after < np.uint64(slots) else np.uint64(0)


@inline
def find_slot(keys: np.ndarray, key: int) -> np.uint64:
    """Where `key` is among int64 `keys`, or the FREE slot where it belongs."""
    slot = home(spread(key), len(keys))
    while keys[slot] != key and keys[slot] != FREE:
        slot = following(slot, len(keys))
    return slot
