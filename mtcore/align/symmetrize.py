"""Choose links from the marks that the two directions left on a block's cells."""

import numpy as np

from mtcore.align.posteriors import FORWARD_BEST, REVERSE_BEST
from storage.jit import kernel, leaf

CHOSEN = 8
_BOTH = FORWARD_BEST | REVERSE_BEST
_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


@leaf
def _grow(marks: np.ndarray, rows: int, columns: int, linked: np.ndarray) -> None:
    """Add links of either direction that touch a chosen link and give a word its first."""
    growing = True
    while growing:
        growing = False
        for i in range(rows):
            for j in range(columns):
                if not marks[i * columns + j] & CHOSEN:
                    continue
                for down, right in _NEIGHBOURS:
                    row, column = i + down, j + right
                    if (
                        0 <= row < rows
                        and 0 <= column < columns
                        and marks[row * columns + column] & _BOTH
                        and not (linked[row] and linked[rows + column])
                    ):
                        marks[row * columns + column] |= CHOSEN
                        linked[row] = linked[rows + column] = growing = True


@kernel
def grow_diag_final_and(marks: np.ndarray, row_counts: np.ndarray, widths: np.ndarray) -> None:
    """Mark as CHOSEN the links of Koehn et al. 2005's heuristic."""
    for pair in range(len(row_counts)):
        rows, columns = row_counts[pair], widths[pair]
        linked = np.zeros(rows + columns, np.bool_)  # Source words, then target words
        for wanted in (_BOTH, FORWARD_BEST, REVERSE_BEST):
            for i in range(rows):
                for j in range(columns):
                    cell = i * columns + j
                    if marks[cell] & wanted == wanted and not (linked[i] or linked[rows + j]):
                        marks[cell] |= CHOSEN
                        linked[i] = linked[rows + j] = True
            if wanted == _BOTH:
                _grow(marks, rows, columns, linked)
        marks = marks[rows * columns :]


@kernel
def marked_links(
    marks: np.ndarray, row_counts: np.ndarray, widths: np.ndarray, mask: int, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """The links of the cells where `mark & mask >= least`, and each pair's offset among them."""
    found = 0
    for mark in marks:
        found += mark & mask >= least
    links, offsets = np.empty(found + 1, np.uint32), np.zeros(len(row_counts) + 1, np.int64)
    cell = found = 0
    for pair in range(len(row_counts)):
        for i in range(row_counts[pair]):
            for j in range(widths[pair]):
                links[found] = i << 16 | j
                found += marks[cell] & mask >= least
                cell += 1
        offsets[pair + 1] = found
    return links[:found], offsets
