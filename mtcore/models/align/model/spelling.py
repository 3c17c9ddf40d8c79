"""How alike two words are spelled, as evidence that one translates the other."""

import numpy as np
from numba import int64

from storage.jit import inline, kernel

_LEAST_LETTERS = 3
_LEAST_SHARE = 0.55


@inline
def _length(spellings: np.ndarray, unit: int) -> int:
    length = 0
    for letter in range(spellings.shape[1]):
        length += spellings[unit, letter] != 0
    return length


@kernel
def likeness(
    sources: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """For each pair of rows of `source` and `target`: 1 if spelled the same, 0 if hardly alike.

    Spellings are rows of uint16 letters, padded with zeros. The measure is the longest common
    subsequence as a share of the longer word, found with one bit for each source letter.
    """
    alike = np.zeros(len(sources), np.float32)
    places = np.zeros(1 << 16, np.int32)  # For each letter, a bit for each place in the source word
    current = length = 0
    for entry in range(len(sources)):
        unit, other = int64(sources[entry]), int64(targets[entry])
        if entry == 0 or unit != current:
            for place in range(length):
                places[source[current, place]] = 0
            current, length = unit, _length(source, unit)
            for place in range(length):
                places[source[unit, place]] |= 1 << place
        other_length = _length(target, other)
        longer = max(length, other_length)
        if min(length, other_length) <= _LEAST_SHARE * longer:
            continue
        unmatched = -1
        for place in range(target.shape[1]):
            matched = unmatched & places[target[other, place]]
            unmatched = (unmatched + matched) | (unmatched - matched)
        common = 0
        for place in range(source.shape[1]):
            common += ~unmatched >> place & 1
        if common == longer or common >= _LEAST_LETTERS:
            alike[entry] = max(0.0, (common / longer - _LEAST_SHARE) / (1 - _LEAST_SHARE))
    return alike
