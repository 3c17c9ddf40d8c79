"""Cuts a treebank between trees, whatever their layout over lines.

A block cannot know how deep it starts. But it can report its net depth and its shallowest line
end, and a sum over the blocks then shows which of those line ends lie between trees.
"""

from typing import NamedTuple

import numpy as np

from mtcore.corpus.text import TextBlock
from mtcore.toolkit.parse.brackets import CLOSE, MAX_TREE_BYTES, OPEN


class Profile(NamedTuple):
    """Depths are counted from the block's start. Its first `lines` lines end at the `lowest`."""

    net: int
    lowest: int
    lines: int
    head_bytes: int
    size: int


class Segment(NamedTuple):
    """Bytes `start` up to `stop` of consecutive blocks. `skipped` lines come before them."""

    blocks: list[TextBlock]
    skipped: int
    start: int
    stop: int

    def read(self) -> np.ndarray:
        return np.concatenate([block.buffer() for block in self.blocks])[self.start : self.stop]

    def locate(self, line: int) -> str:
        line += self.blocks[0].first_line + self.skipped
        block = next(block for block in reversed(self.blocks) if block.first_line <= line)
        return block.locate(line - block.first_line)


def profile(block: TextBlock) -> Profile:
    text = block.buffer()
    ends = np.flatnonzero(text == ord("\n"))
    opened, closed = (np.flatnonzero(text == mark).searchsorted(ends) for mark in (OPEN, CLOSE))
    depths = opened - closed
    last = len(depths) - 1 - int(depths[::-1].argmin())
    return Profile(int(depths[-1]), int(depths[last]), last + 1, int(ends[last]) + 1, len(text))


def cut(blocks: list[TextBlock], profiles: list[Profile]) -> list[Segment]:
    """Segments of whole trees. Where the brackets don't balance, the last one holds the fault."""
    segments = []
    depth, first, skipped, start, held = 0, 0, 0, 0, 0
    for index, found in enumerate(profiles):
        lowest, depth = depth + found.lowest, depth + found.net
        if lowest == 0:
            stop = held + found.head_bytes
            segments.append(Segment(blocks[first : index + 1], skipped, start, stop))
            first, skipped, start, held = index, found.lines, found.head_bytes, 0
        held += found.size
        is_unclosed = depth > 0 and (held - start > MAX_TREE_BYTES or index + 1 == len(blocks))
        if lowest < 0 or is_unclosed:
            return [*segments, Segment(blocks[first : index + 1], skipped, start, held)]
    return segments
