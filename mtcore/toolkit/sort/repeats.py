"""Text from lines that each stand for a number of copies."""

from collections.abc import Iterator

import numpy as np

from storage.columns import Ragged
from storage.jit import leaf

NEWLINE = 10


def repeated_text(
    lines: Ragged, counts: np.ndarray, chunk_bytes: int, reverse: bool = False
) -> Iterator[np.ndarray]:
    """Each line `counts` times, in chunks of whole lines."""
    sizes = lines.lengths + 1
    left, longest = int(sizes @ counts), int(sizes.max(initial=0))
    row, copies = lines.rows - 1 if reverse else 0, 0
    while left:
        chunk = np.empty(min(left, max(chunk_bytes, longest)), np.uint8)
        size, row, copies = _fill(lines, counts, row, copies, -1 if reverse else 1, chunk)
        left -= size
        yield chunk[:size]


@leaf
def _fill(
    lines: Ragged, counts: np.ndarray, row: int, copies: int, step: int, out: np.ndarray
) -> tuple[int, int, int]:
    """Go on from `row`, of which `copies` are written, until `out` or the rows are used up."""
    at = 0
    while 0 <= row < len(counts):
        start, size = lines.offsets[row], lines.offsets[row + 1] - lines.offsets[row]
        while copies < counts[row]:
            if at + size >= len(out):
                return at, row, copies
            for index in range(np.uint64(size)):
                out[np.uint64(at) + index] = lines.data[np.uint64(start) + index]
            out[at + size] = NEWLINE
            at += size + 1
            copies += 1
        row, copies = row + step, 0
    return at, row, copies
