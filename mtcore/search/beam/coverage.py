"""Which source words are translated, and an estimate of the score of the others."""

import numpy as np

from mtcore.kernels.bits import trailing_zeros
from mtcore.search.beam.records import NONE, WIDEST_DISTORTION
from storage.jit import leaf


@leaf
def fill_futures(spans: np.ndarray, best: np.ndarray, futures: np.ndarray) -> None:
    """The best score of each span that can be left open, ignoring order and context.

    `futures[start, n]` is for `n` words, and `futures[start, 0]` for all up to the sentence's end.
    No other gap is wider than `futures`, so the work is linear in the sentence.
    """
    words, longest = spans.shape
    futures[words, 0] = 0.0
    for start in range(words - 1, -1, -1):
        for width in range(min(futures.shape[1], words - start + 1)):
            future = -np.inf
            for length in range(1, min(longest, width if width else words - start) + 1):
                phrase = spans[start, length - 1]
                if phrase == NONE:
                    continue
                rest = 0.0 if length == width else futures[start + length, max(width - length, 0)]
                future = max(future, best[phrase] + rest)
            futures[start, width] = future


@leaf
def is_open(mask: int, offset: int, length: int) -> bool:
    """Whether `length` words, `offset` after the first gap, are all untranslated."""
    return (mask >> offset) & ((1 << min(length, WIDEST_DISTORTION)) - 1) == 0


@leaf
def is_done(gap: int, mask: int, start: int, stop: int) -> bool:
    """Whether all of a span is translated."""
    if start <= gap or stop - gap > WIDEST_DISTORTION:
        return stop <= gap
    return is_open(~mask, start - gap, stop - start)


@leaf
def cover(gap: int, mask: int, start: int, stop: int) -> tuple[int, int]:
    """The first gap and the mask once a span is translated."""
    if start > gap:
        return gap, mask | ((1 << (stop - start)) - 1) << (start - gap)
    mask >>= min(stop - gap, WIDEST_DISTORTION)
    run = trailing_zeros(~mask)
    return stop + run, mask >> run


@leaf
def future_score(
    futures: np.ndarray, words: int, gap: int, mask: int, stop: int
) -> tuple[float, int]:
    """The score of the open spans, and the distance that a walk through them must jump.

    The walk starts at `stop`. Counting it early (Moore and Quirk 2007) keeps hypotheses that owe
    a jump from crowding out those that have paid.
    """
    score, distance = 0.0, abs(stop - gap) if gap < words else 0
    while mask:
        width = trailing_zeros(mask)
        score += futures[gap, width]
        run = trailing_zeros(~(mask >> width))
        gap, mask = gap + width + run, mask >> (width + run)
        if gap < words:
            distance += run
    return score + futures[gap, 0], distance
