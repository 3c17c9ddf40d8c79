"""Forward-backward for one direction of one sentence pair (Vogel, Ney and Tillmann 1996).

Each step emits one word, from a position on the other side or from NULL. A NULL step stays where
it is (Och and Ney 2003). Positions count from 1: the chain starts at 0, and a last step that
emits nothing jumps to the position after the last word.

A jump is either near, with a weight for each distance up to REACH, or lands anywhere with equal
probability. So a step costs time linear in the sentence's length, not quadratic.
"""

from typing import NamedTuple

import numpy as np

from mtcore.models.align.model.lanes import LANES, add_whole, load, spread, store, total
from storage.jit import inline, kernel, leaf

REACH = 7
FAR = 2 * REACH + 1  # Jump counts have a column for each near distance, then this one.
CENTER = REACH + LANES  # The column of distance 0 in a row of weights, which zeros pad.
MARGIN = LANES  # Zeros on each side of a row of `Trellis.arrival`.
JUMP_UNIT = 1 << 20


class Jumps(NamedTuple):
    """Jump probabilities. A step's context picks the row."""

    ahead: np.ndarray  # (contexts, 2 * CENTER + 1) by CENTER + distance
    behind: np.ndarray  # The same, mirrored
    far: np.ndarray  # (contexts,)


class Trellis(NamedTuple):
    """Working memory of one direction. Matrices are (steps, positions), padded to whole lanes."""

    emission: np.ndarray  # In: p(word | position). Zero at the positions that hold no word.
    null: np.ndarray  # In: p(NULL) p(word | NULL), for each step
    context: np.ndarray  # In: each step's row of `Jumps`
    posterior: np.ndarray  # Out
    before: np.ndarray  # Forward probability before each step
    arrival: np.ndarray  # Backward probability, times the emission and the scale
    after: np.ndarray  # One row: backward probability after the current step
    scale: np.ndarray  # For each step, what makes its forward probabilities sum to 1
    best: np.ndarray  # Room for each step's likeliest position


@kernel
def new_trellis(words: int, positions: int) -> Trellis:
    """Room to emit up to `words` words from up to `positions` words."""
    steps, width = padded(words), padded(positions) + LANES  # Whole squares, for `transpose`
    return Trellis(
        np.zeros((steps, width), np.float32),
        np.zeros(steps, np.float32),
        np.zeros(steps, np.int32),
        np.zeros((steps, width), np.float32),
        np.zeros((steps, width), np.float32),
        np.zeros((steps, width + 2 * MARGIN), np.float32),
        np.zeros((1, width), np.float32),
        np.zeros(steps, np.float32),
        np.zeros(steps, np.int32),
    )


@inline
def padded(positions: int) -> int:
    return (positions + 2 + LANES - 1) // LANES * LANES


@leaf
def forward(trellis: Trellis, jumps: Jumps, words: int, positions: int) -> float:
    """Fill `before` and `scale`, and return the log-likelihood."""
    emission, before, posterior = trellis.emission, trellis.before, trellis.posterior
    width = padded(positions)
    for start in range(0, width, LANES):
        store(before, 0, start, spread(0))
        store(emission, words, start, spread(0))
    before[0, 0] = 1
    emission[words, positions + 1] = 1
    trellis.null[words] = 0

    log_likelihood, likelihood = 0.0, 1.0
    for step in range(words + 1):
        context, mass = trellis.context[step], spread(0)
        for start in range(0, width, LANES):
            reached = spread(jumps.far[context] / np.float32(positions + 1))
            for origin in range(max(0, start - REACH), min(positions + 1, start + CENTER)):
                weights = load(jumps.ahead, context, CENTER + start - origin)
                reached = reached + spread(before[step, origin]) * weights
            store(posterior, step, start, reached)
            stayed = spread(trellis.null[step]) * load(before, step, start)
            here = reached * load(emission, step, start) + stayed
            store(before, step + 1, start, here)
            mass = mass + here
        probability = total(mass)
        scale = trellis.scale[step] = np.float32(1) / probability
        for start in range(0, width, LANES):
            store(before, step + 1, start, load(before, step + 1, start) * spread(scale))
        likelihood *= probability
        if not 1e-200 < likelihood < 1e200:
            log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
    return log_likelihood + np.log(likelihood)


@leaf
def backward(trellis: Trellis, jumps: Jumps, words: int, positions: int) -> None:
    """After `forward`: fill `arrival` and `posterior`."""
    arrival, after, posterior = trellis.arrival, trellis.after, trellis.posterior
    width = padded(positions)
    for start in range(0, width, LANES):
        store(after, 0, start, spread(1))
    for step in range(words, -1, -1):
        context, scale, mass = trellis.context[step], trellis.scale[step], spread(0)
        for start in range(0, width, LANES):
            arrived = load(after, 0, start) * (load(trellis.emission, step, start) * spread(scale))
            store(arrival, step, MARGIN + start, arrived)
            store(posterior, step, start, load(posterior, step, start) * arrived)
            mass = mass + arrived
        store(arrival, step, MARGIN + width, spread(0))
        anywhere = spread(total(mass) * (jumps.far[context] / np.float32(positions + 1)))
        for start in range(0, width, LANES):
            onward = load(after, 0, start) * spread(trellis.null[step] * scale)
            for goal in range(max(1, start - REACH), min(positions + 2, start + CENTER)):
                weights = load(jumps.behind, context, CENTER + start - goal)
                onward = onward + spread(arrival[step, MARGIN + goal]) * weights
            store(after, 0, start, onward + anywhere)


@leaf
def count_jumps(
    trellis: Trellis, jumps: Jumps, words: int, positions: int, counts: np.ndarray
) -> None:
    """After `backward`: add the expected jumps to `counts`, (contexts, LANES) in JUMP_UNITs."""
    arrival = trellis.arrival
    for step in range(words + 1):
        context, near, mass = trellis.context[step], spread(0), spread(0)
        for origin in range(positions + 1):
            goals = load(arrival, step, MARGIN + origin - REACH)
            near = near + spread(trellis.before[step, origin]) * goals
        for start in range(0, padded(positions), LANES):
            mass = mass + load(arrival, step, MARGIN + start)
        near = near * load(jumps.ahead, context, CENTER - REACH)
        far = total(mass) * (jumps.far[context] / np.float32(positions + 1))
        add_whole(counts, context, near * spread(JUMP_UNIT))
        counts[context, FAR] += np.int32(far * np.float32(JUMP_UNIT))
