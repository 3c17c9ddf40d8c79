"""Where a text's lines lie, so that they can be sorted without a copy."""

import numpy as np

from mtcore.kernels.bits import trailing_zeros
from storage.jit import leaf
from storage.tables.key_kernels import Spans
from storage.unaligned import bytes_equal_to, read_up_to

_LF = ord("\n")


def line_spans(text: np.ndarray, lines: int) -> Spans:
    """The first `lines` lines of `text`, without the LF that ends each."""
    starts = np.zeros(lines + 1, np.int64)
    _find_starts(text, starts)
    return Spans(text, starts[:-1], starts[1:] - 1)


@leaf
def _find_starts(text: np.ndarray, starts: np.ndarray) -> None:
    line = 1
    for at in range(0, len(text), 8):
        ends = bytes_equal_to(read_up_to(text, at, len(text)), _LF)
        while ends and line < len(starts):
            starts[line] = at + (np.int64(trailing_zeros(ends)) >> 3) + 1
            ends &= ends - np.uint64(1)
            line += 1
