"""List a lattice's paths best first, and add up their features.

A path is a suffix, then a hypothesis, then the best way to that hypothesis. Walking that way
back offers, at each step, the next rival as a new path. This is A* from the end of the sentence
with an exact heuristic.
"""

import numpy as np

from mtcore.kernels.hashing import mix
from mtcore.kernels.heap import drop_top, push
from mtcore.search.beam.records import (
    BACKWARD,
    DISTORTION,
    FIRST_MODEL,
    FORWARD,
    NONE,
    Derivations,
    Lattice,
    Pairs,
    Paths,
)
from storage.jit import leaf
from storage.probing import FREE, find_slot

# Suffix 0 is the empty one, and hypothesis 0 starts every path.
EMPTY = 0
_NEVER_FREE = (1 << 63) - 1


@leaf
def _order_rivals(lattice: Lattice, head: int) -> None:
    """Sort the rivals of a hypothesis, on the heap that the finished search has no use for."""
    hypotheses, keys, items = lattice.hypotheses, lattice.heap_keys, lattice.heap_items
    hypotheses[head].ordered = True
    size, rival = np.int64(0), np.int64(hypotheses[head].rival)
    while rival != NONE:
        size = push(keys, items, size, hypotheses[rival].score, rival)
        rival = hypotheses[rival].rival
    while size:
        hypotheses[head].rival = items[0]
        head = items[0]
        hypotheses[head].ordered = True
        size = drop_top(keys, items, size)
    hypotheses[head].rival = NONE


@leaf
def _is_new(seen: np.ndarray, key: int) -> bool:
    """Add a key to a hash set, and say whether it was missing."""
    key &= _NEVER_FREE
    slot = find_slot(seen, key)
    missing, seen[slot] = seen[slot] == FREE, key
    return missing


@leaf
def _write_path(
    pairs: Pairs,
    options: np.ndarray,
    lattice: Lattice,
    suffixes: np.ndarray,
    suffix: int,
    found: Derivations,
    row: int,
) -> None:
    """Record a whole path's steps and feature values."""
    features, models = found.features[row], lattice.model_scores.shape[1]
    step, previous_pair, previous_stop = found.step_offsets[row], NONE, 0
    while suffix != EMPTY:
        index = suffixes[suffix].hypothesis
        hypothesis = lattice.hypotheses[index]
        option = options[hypothesis.option]
        backward, forward = BACKWARD + hypothesis.backward, FORWARD + hypothesis.forward
        features[backward] += pairs.reordering[option.pair, backward]
        if previous_pair != NONE:
            features[forward] += pairs.reordering[previous_pair, forward]
        features[DISTORTION] -= abs(hypothesis.start - previous_stop)
        for column in range(models):
            features[FIRST_MODEL + column] += lattice.model_scores[index, column]
        for column in range(pairs.scores.shape[1]):
            features[FIRST_MODEL + models + column] += pairs.scores[option.pair, column]
        taken = found.steps[step]
        taken.pair, taken.start, taken.stop = option.pair, hypothesis.start, hypothesis.stop
        step, previous_pair, previous_stop = step + 1, option.pair, hypothesis.stop
        suffix = suffixes[suffix].next
    found.step_offsets[row + 1] = step


@leaf
def list_paths(
    pairs: Pairs,
    options: np.ndarray,
    lattice: Lattice,
    best: int,
    paths: Paths,
    count: int,
    distinct: bool,
    found: Derivations,
    first_row: int,
) -> int:
    """Write up to `count` paths from `first_row` on, and return the row after them.

    A walk that reaches a hypothesis with the same text behind it as an earlier, better walk can
    only repeat that one's translations. With `distinct` it ends there, so the many segmentations
    of one text cost little. The list is cut short if `paths.suffixes` fills up.
    """
    hypotheses, suffixes = lattice.hypotheses, paths.suffixes
    keys, items = paths.heap_keys, paths.heap_items
    words, offsets = pairs.targets
    for slot in range(len(paths.seen)):
        paths.seen[slot] = FREE
    suffixes[EMPTY].words = 0
    size = push(keys, items, np.int64(0), hypotheses[best].score, best)
    row, used = first_row, 1
    while size and row < first_row + count:
        score, suffix, index = keys[0], items[0] >> 32, items[0] & 0xFFFFFFFF
        size = drop_top(keys, items, size)
        fresh = True
        while index != EMPTY and fresh:
            if used == len(suffixes):
                return row
            hypothesis = hypotheses[index]
            if count > 1 and hypothesis.rival != NONE:
                if not hypothesis.ordered:
                    _order_rivals(lattice, index)
                detour = score - (hypothesis.score - hypotheses[hypothesis.rival].score)
                size = push(keys, items, size, detour, suffix << 32 | hypothesis.rival)
            text, pair = suffixes[suffix].words, options[hypothesis.option].pair
            for word in range(offsets[pair + 1] - 1, offsets[pair] - 1, -1):
                text = mix(text, words[word])
            longer = suffixes[used]
            longer.words, longer.hypothesis, longer.next = text, index, suffix
            suffix, used, index = used, used + 1, hypothesis.back
            fresh = not distinct or _is_new(paths.seen, mix(text, ~index))
        if fresh:
            _write_path(pairs, options, lattice, suffixes, suffix, found, row)
            found.scores[row] = score
            row += 1
    return row
