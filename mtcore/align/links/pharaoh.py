"""Links, packed as `source << 16 | target`, as Pharaoh text: `0-0 1-2`."""

import numpy as np

from storage.columns import Ragged
from storage.jit import inline, leaf

_SPACE, _DASH, _ZERO = b" -0"
_LINK_BYTES = len("65535-65535 ")


def format_links(links: Ragged) -> Ragged:
    text = np.empty(len(links.data) * _LINK_BYTES, np.uint8)
    offsets = np.zeros(links.rows + 1, np.int64)
    _write_links(links, text, offsets)
    return Ragged(text[: offsets[-1]], offsets)


@inline
def _write_position(position: int, text: np.ndarray, at: int) -> int:
    stop = at + 1 + (position > 9) + (position > 99) + (position > 999) + (position > 9999)
    for place in range(stop - 1, at - 1, -1):
        text[place] = _ZERO + position % 10
        position //= 10
    return stop


@leaf
def _write_links(links: Ragged, text: np.ndarray, ends: np.ndarray) -> None:
    at = 0
    for row in range(len(ends) - 1):
        for index in range(links.offsets[row], links.offsets[row + 1]):
            link = np.int64(links.data[index])
            text[at] = _SPACE
            at = _write_position(link >> 16, text, at + (index > links.offsets[row]))
            text[at] = _DASH
            at = _write_position(link & 0xFFFF, text, at + 1)
        ends[row + 1] = at
