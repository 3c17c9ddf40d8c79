"""Noise-contrastive estimation (Gutmann and Hyvärinen 2010) of one member of the network.

A word's noise is the other translations of its source word (Zhang et al. 2015), so its score is
the log of how much likelier the context makes it. No score needs normalizing during search.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.joint.shape import (
    ASK_JUMP,
    BOUNDARY,
    FARTHEST,
    HISTORY,
    JUMPS,
    MEMBER_WIDTH,
    REACH,
    ROLES,
    STAY,
    UNLINKED,
    WINDOW,
)
from storage.columns import Ragged, offsets_of
from storage.jit import fast_kernel, inline

NOISE = 5  # samples for each operation
RATE = 0.05
SPREAD = 0.05  # of the starting vectors
DROPPED = 0.1  # of the context's words

_INPUTS = WINDOW + HISTORY + 1
_LOG_NOISE = np.float32(math.log(NOISE))


class Member(NamedTuple):
    inputs: np.ndarray  # by source word and place, by target word and age, then by role
    outputs: np.ndarray  # by target word, then by jump
    biases: np.ndarray  # of the outputs


class _Operations(NamedTuple):
    """Sentences end to end, with enough boundaries between them to fill any context."""

    source: np.ndarray
    target: np.ndarray
    starts: np.ndarray  # (sentences) of each one's target words
    stops: np.ndarray
    centres: np.ndarray  # for each of `target`, the last linked word of `source` so far
    jumps: np.ndarray  # for each of `target`
    noise: Ragged  # outputs by source word, where BOUNDARY has the unlinked words, then the jumps
    first_history: int  # rows of the inputs
    first_role: int
    first_jump: int  # row of the outputs


class _Scratch(NamedTuple):
    rows: np.ndarray
    hidden: np.ndarray
    gradient: np.ndarray
    rivals: np.ndarray
    draws: np.ndarray  # how often each rival was drawn as noise
    random: np.ndarray  # (1) the generator's state


def learn(
    source: Ragged,
    target: Ragged,
    positions: np.ndarray,
    words: tuple[int, int],
    epochs: int,
    seed: int,
) -> Member:
    """`positions` are the target words' affiliations, and `words` the vocabularies' sizes."""
    operations = _operations(source, target, positions, words)
    random = np.random.default_rng(seed)
    outputs = operations.first_jump + JUMPS
    member = Member(
        np.zeros((operations.first_role + ROLES, MEMBER_WIDTH), np.float32),
        SPREAD * random.standard_normal((outputs, MEMBER_WIDTH), np.float32),
        np.zeros(outputs, np.float32),
    )
    member.inputs[-ROLES:] = SPREAD * np.abs(random.standard_normal((ROLES, MEMBER_WIDTH)))
    scratch = _Scratch(
        np.empty(_INPUTS, np.uint32),
        *np.empty((2, MEMBER_WIDTH), np.float32),
        *np.empty((2, NOISE + 1), np.uint32),
        random.integers(1 << 63, size=1, dtype=np.uint64),
    )
    rates = np.linspace(RATE, 0, epochs * target.rows, dtype=np.float32).reshape(epochs, -1)
    for own in rates:
        _epoch(operations, random.permutation(target.rows), own, member, scratch)
    # A jump's noise is that of all jumps, so adding its log leaves a log probability.
    seen = np.bincount(operations.noise.row(words[0]) - operations.first_jump, minlength=JUMPS) + 1
    member.biases[-JUMPS:] += np.log(seen / seen.sum())
    return member


def _operations(
    source: Ragged, target: Ragged, positions: np.ndarray, words: tuple[int, int]
) -> _Operations:
    sources, source_starts = _padded(source, REACH + 1)
    targets, starts = _padded(target, HISTORY)
    places = np.flatnonzero(targets != BOUNDARY)
    linked = positions != UNLINKED
    centres = np.zeros(len(targets), np.int32)
    centres[starts - 1] = source_starts - 1
    centres[places[linked]] = (np.repeat(source_starts, target.lengths) + positions)[linked]
    centres = centres[np.maximum.accumulate(np.where(centres, np.arange(len(centres)), 0))]
    jumps = np.full(len(targets), STAY, np.uint8)
    distances = np.diff(centres)[places[linked] - 1]
    jumps[places[linked]] = distances.clip(-FARTHEST, FARTHEST) + FARTHEST

    owners = np.where(linked, sources[centres[places]], BOUNDARY)
    by_owner = target.data[np.argsort(owners, kind="stable")]
    noise = Ragged(
        np.concatenate([by_owner, jumps[places] + np.uint16(words[1])]).astype(np.uint16),
        offsets_of(np.append(np.bincount(owners, minlength=words[0]), len(places))),
    )
    first_history = words[0] * WINDOW
    first_role = first_history + words[1] * HISTORY
    stops = starts + target.lengths
    return _Operations(
        sources, targets, starts, stops, centres, jumps, noise, first_history, first_role, words[1]
    )


def _padded(sentences: Ragged, padding: int) -> tuple[np.ndarray, np.ndarray]:
    """The words with boundaries around each sentence, and where the sentences start."""
    words = np.insert(sentences.data, np.repeat(sentences.offsets, padding), BOUNDARY)
    starts = sentences.offsets[:-1] + padding * np.arange(1, sentences.rows + 1)
    return words.astype(np.uint16), starts


@inline
def _below(random: np.ndarray, limit: int) -> np.uint64:
    """A linear congruential generator with Knuth's constants."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (random[0] >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)


@inline
def _gather(operations: _Operations, at: int, centre: int, role: int, scratch: _Scratch) -> int:
    """List the input rows of an operation, but for a few that are dropped. Returns how many."""
    rows, count = scratch.rows, 1
    rows[0] = operations.first_role + role
    for place in range(WINDOW):
        rows[count] = operations.source[np.uint64(centre - REACH + place)] * WINDOW + place
        count += place == REACH or _below(scratch.random, 1000) >= 1000 * DROPPED
    for age in range(HISTORY):
        rows[count] = operations.first_history + operations.target[at - 1 - age] * HISTORY + age
        count += _below(scratch.random, 1000) >= 1000 * DROPPED
    return count


@inline
def _draw(noise: Ragged, owner: int, truth: int, scratch: _Scratch) -> int:
    """List the true output, then the others that noise gives. Returns how many there are."""
    rivals, draws, count = scratch.rivals, scratch.draws, 1
    rivals[0], draws[0] = truth, 0
    first, size = noise.offsets[owner], noise.offsets[owner + 1] - noise.offsets[owner]
    for _ in range(NOISE):
        rivals[count], draws[count] = noise.data[np.uint64(first) + _below(scratch.random, size)], 0
        same = 0
        while rivals[same] != rivals[count]:
            same += 1
        draws[same] += 1
        count += same == count
    return count


@inline
def _descend(member: Member, rows: int, rivals: int, rate: np.float32, scratch: _Scratch) -> None:
    """One step of stochastic gradient descent, with rectified hidden units."""
    inputs, outputs, biases = member
    hidden, gradient, zero, one = scratch.hidden, scratch.gradient, np.float32(0), np.float32(1)
    for unit in range(MEMBER_WIDTH):
        hidden[unit] = gradient[unit] = zero
    for row in range(rows):
        at = scratch.rows[row]
        for unit in range(MEMBER_WIDTH):
            hidden[unit] += inputs[at, unit]
    for unit in range(MEMBER_WIDTH):
        hidden[unit] = max(hidden[unit], zero)
    for rival in range(rivals):
        at = scratch.rivals[rival]
        score = biases[at]
        for unit in range(MEMBER_WIDTH):
            score += hidden[unit] * outputs[at, unit]
        belief = one / (one + math.exp(_LOG_NOISE - score))
        step = rate * (
            np.float32(rival == 0) * (one - belief) - np.float32(scratch.draws[rival]) * belief
        )
        biases[at] += step
        for unit in range(MEMBER_WIDTH):
            gradient[unit] += step * outputs[at, unit]
            outputs[at, unit] += step * hidden[unit]
    for unit in range(MEMBER_WIDTH):
        gradient[unit] = gradient[unit] if hidden[unit] > zero else zero
    for row in range(rows):
        at = scratch.rows[row]
        for unit in range(MEMBER_WIDTH):
            inputs[at, unit] += gradient[unit]


@fast_kernel
def _epoch(
    operations: _Operations, order: np.ndarray, rates: np.ndarray, member: Member, scratch: _Scratch
) -> None:
    all_jumps = len(operations.noise.offsets) - 2
    for turn, sentence in enumerate(order):
        for event in range(2 * operations.starts[sentence], 2 * operations.stops[sentence]):
            at = event >> 1
            jump = np.int64(operations.jumps[at])
            if event & 1:
                centre, role, truth = operations.centres[at], jump, np.int64(operations.target[at])
                owner = BOUNDARY if jump == STAY else operations.source[centre]
            else:
                centre, role = operations.centres[at - 1], ASK_JUMP
                truth, owner = operations.first_jump + jump, all_jumps
            rivals = _draw(operations.noise, owner, truth, scratch)
            rows = _gather(operations, at, centre, role, scratch)
            _descend(member, rows, rivals, rates[turn], scratch)
