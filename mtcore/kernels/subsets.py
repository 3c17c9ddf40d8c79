"""Small numbers for the few ids that a block uses, so that its arrays need no row for the rest."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.bits import count_bits
from storage.jit import inline, leaf


class Subset(NamedTuple):
    """An id's place is the number of smaller members."""

    members: np.ndarray  # int64, ascending
    bits: np.ndarray  # uint64, a bit for each possible id
    before: np.ndarray  # uint32, the members before each word of `bits`


def subset_of(ids: np.ndarray, size: int) -> tuple[Subset, np.ndarray]:
    """The distinct `ids`, which are below `size`, and the int32 place of each."""
    flat = np.ascontiguousarray(ids, np.int32).ravel()
    bits, before = np.zeros(size // 64 + 1, np.uint64), np.empty(size // 64 + 1, np.uint32)
    places = np.empty(len(flat), np.int32)
    members = np.empty(min(len(flat), size), np.int64)
    found = _number(flat, Subset(members, bits, before), places)
    return Subset(members[:found], bits, before), places.reshape(ids.shape)


@inline
def place_in(subset: Subset, member: int) -> np.uint64:
    """An id that is no member has the place past the last."""
    word, bit = np.uint64(member) >> np.uint64(6), np.uint64(1) << np.uint64(member & 63)
    bits = subset.bits[word]
    place = np.uint64(subset.before[word]) + np.uint64(count_bits(bits & (bit - np.uint64(1))))
    return place if bits & bit else np.uint64(len(subset.members))


@leaf
def _number(ids: np.ndarray, subset: Subset, places: np.ndarray) -> int:
    for member in ids:
        subset.bits[np.uint32(member >> 6)] |= np.uint64(1) << np.uint64(member & 63)
    found = 0
    for word in range(len(subset.bits)):
        subset.before[word] = found
        found += int(count_bits(subset.bits[word]))
    for at in range(len(ids)):
        place = place_in(subset, ids[at])
        places[at], subset.members[place] = place, ids[at]
    return found
