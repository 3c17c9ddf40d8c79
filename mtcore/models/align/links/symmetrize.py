"""Choose links among the candidates that the two directions have marked."""

import numpy as np
from numba import int64

from mtcore.models.align.model.marks import FORWARD_BEST, LIKELY, POSITION, REVERSE_BEST
from storage.columns import Ragged, offsets_of
from storage.jit import inline, kernel, leaf

_BOTH = FORWARD_BEST | REVERSE_BEST
_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))
# For each method, the marks that matter and the least value that they must add up to
_RULES = {
    "posterior": (LIKELY, LIKELY),
    "intersection": (_BOTH, _BOTH),
    "union": (_BOTH, 1),
    "forward": (FORWARD_BEST, FORWARD_BEST),
    "reverse": (REVERSE_BEST, REVERSE_BEST),
}


def symmetrize(candidates: Ragged, method: str) -> Ragged:
    """Each pair's links, as (source, target) positions. Its candidates ascend by the same."""
    if method == "grow-diag-final-and":
        chosen = _grow_diag_final_and(candidates)
    else:
        mask, least = _RULES[method]
        chosen = candidates.data & mask >= least
    marked = candidates.data[chosen].view(np.int32)
    links = np.column_stack([marked >> 16 & POSITION, marked & POSITION])
    return Ragged(links, offsets_of(chosen)[candidates.offsets])


@inline
def _positions(candidate: int) -> tuple[int, int]:
    return int64(candidate) >> 16 & POSITION, int64(candidate) & POSITION


@leaf
def _grow(candidates: np.ndarray, chosen: np.ndarray, linked: np.ndarray) -> None:
    """Add links of either direction that touch a chosen link and give a word its first."""
    growing = True
    while growing:
        growing = False
        for at in range(len(candidates)):
            if not chosen[at]:
                continue
            i, j = _positions(candidates[at])
            first = at
            while first and _positions(candidates[first - 1])[0] >= i - 1:
                first -= 1
            for down, right in _NEIGHBOURS:
                for other in range(first, len(candidates)):
                    row, column = _positions(candidates[other])
                    if row > i + down:
                        break
                    touches = row == i + down and column == j + right
                    if (
                        touches
                        and candidates[other] & _BOTH
                        and not (linked[0, row] and linked[1, column])
                    ):
                        chosen[other] = linked[0, row] = linked[1, column] = growing = True


@kernel
def _grow_diag_final_and(pairs: Ragged) -> np.ndarray:
    """Whether the heuristic of Koehn et al. 2005 takes each candidate."""
    taken = np.zeros(len(pairs.data), np.bool_)
    linked = np.zeros((2, POSITION + 1), np.bool_)  # Source words, and target words
    for pair in range(len(pairs.offsets) - 1):
        start, stop = pairs.offsets[pair], pairs.offsets[pair + 1]
        candidates, chosen = pairs.data[start:stop], taken[start:stop]
        for wanted in (_BOTH, FORWARD_BEST, REVERSE_BEST):
            for at in range(len(candidates)):
                i, j = _positions(candidates[at])
                if candidates[at] & wanted == wanted and not (linked[0, i] or linked[1, j]):
                    chosen[at] = linked[0, i] = linked[1, j] = True
            if wanted == _BOTH:
                _grow(candidates, chosen, linked)
        for candidate in candidates:
            i, j = _positions(candidate)
            linked[0, i] = linked[1, j] = False
    return taken
