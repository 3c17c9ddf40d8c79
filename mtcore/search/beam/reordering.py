"""Orientations of Moses's msd-bidirectional-fe models, phrase-based and hierarchical."""

from typing import Any

import numpy as np

from mtcore.kernels.hashing import mix
from mtcore.search.beam.records import DISCONTINUOUS, MONOTONE, NONE, SWAP
from storage.jit import leaf


@leaf
def _adjacency(previous_start: int, previous_stop: int, start: int, stop: int) -> int:
    if start == previous_stop:
        return MONOTONE
    return SWAP if stop == previous_start else DISCONTINUOUS


@leaf
def orientations(group: Any, start: int, stop: int, hierarchical: bool) -> tuple[int, int]:
    """How a span lies to what came before it, and how the group's last phrase lies to the span."""
    if not hierarchical:
        turn = _adjacency(group.start, group.stop, start, stop)
        return turn, turn
    backward = _adjacency(group.block_start, group.block_stop, start, stop)
    # The next block is not known yet, so any that could still reach the phrase counts as
    # adjacent (Galley and Manning 2008).
    if start >= group.stop >= group.gap and not (group.mask >> (group.stop - group.gap)) & 1:
        return backward, MONOTONE
    return backward, SWAP if stop <= group.start else DISCONTINUOUS


@leaf
def swap_start(gap: int, mask: int, start: int) -> int:
    """A last phrase's start if the word before it is open, and else NONE: it no longer matters."""
    return start if start > gap and not (mask >> (start - 1 - gap)) & 1 else NONE


@leaf
def shift_reduce(groups: np.ndarray, top: int, start: int, stop: int, into: Any) -> None:
    """Give `into` the block stack of group `top` with a span pushed, adjacent blocks merged."""
    while groups[top].below != NONE:
        if groups[top].block_stop == start:
            start = groups[top].block_start
        elif groups[top].block_start == stop:
            stop = groups[top].block_stop
        else:
            break
        top = groups[top].below
    if into.mask == 0 and stop == into.gap:
        # All before the gap is done, so how it was ordered can no longer matter.
        start = top = 0
    into.block_start, into.block_stop, into.below = start, stop, top
    into.blocks = mix(mix(groups[top].blocks, start), stop)
