"""The arrays that the search reads and writes.

Positions count source words from 0, and a span is `start` up to but not including `stop`.
"""

from typing import NamedTuple

import numpy as np

from storage.columns import Ragged, expand, take

NONE = -1
MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
ORIENTATIONS = 3

# A coverage is its first gap and a bit mask of the words from there on. The distortion limit
# keeps every covered word beyond the gap inside the mask.
WIDEST_DISTORTION = 60

# Columns of a feature vector. Features with a state start at FIRST_MODEL, and the others follow.
BACKWARD, FORWARD, DISTORTION, FIRST_MODEL = 0, 3, 6, 7


Record = np.dtype


def record(**fields: object) -> Record:
    """A row whose fields are attributes, in kernels and in plain Python alike."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


# What a feature is told when a hypothesis is extended: `pair` translates `start` to `stop`. The
# sentence has `length` words, from word `first_source` of the batch on. `gap` and `mask` are the
# coverage before the move, and `complete` says that the move ends the translation.
MOVE = record(
    mask="i8",
    gap="i4",
    pair="i4",
    start="i4",
    stop="i4",
    first_source="i4",
    length="i4",
    complete="?",
)

# A phrase pair under given weights. `score` holds the features that need no context, and
# `estimate` adds a guess at the others. Equal `forward` scores have equal `tails`.
OPTION = record(
    score="f8",
    estimate="f8",
    tail="i8",
    backward=("f4", (ORIENTATIONS,)),
    forward=("f4", (ORIENTATIONS,)),
    pair="i4",
)

# Hypotheses that can be extended in the same ways at the same cost. `start` and `stop` are the
# last phrase's, but `start` is NONE when no swap can follow. Hierarchical reordering keeps a stack
# of blocks: its top is `block_start` to `block_stop`, the rest is that of group `below`, and
# `blocks` hashes all of it. `members` hypotheses survived, listed from `first_member` on.
GROUP = record(
    key="i8",
    mask="i8",
    blocks="i8",
    future="f8",
    gap="i4",
    start="i4",
    stop="i4",
    block_start="i4",
    block_stop="i4",
    below="i4",
    first_member="i4",
    members="i4",
)

# One grid of cube pruning: the members of group `source` by the options of one span. Group
# `target` is found when the first point is popped.
EDGE = record(
    distortion="f8",
    future="f8",
    mask="i8",
    gap="i4",
    source="i4",
    target="i4",
    start="i4",
    stop="i4",
    first_option="i4",
    stop_option="i4",
    stop_member="i4",
    backward="i1",
    forward="i1",
)

# A point that has left the heap: hypothesis `back` and an option, along an edge. `score` lacks
# only the features with a state.
POPPED = record(priority="f8", score="f8", edge="u4", back="u4", option="u4")

# A partial translation. Those that were recombined form a list through `rival`, with the best at
# its head. `ordered` says that the list has been sorted.
HYPOTHESIS = record(
    score="f8",
    key="i8",
    back="i4",
    rival="i4",
    option="i4",
    group="i4",
    start="i4",
    stop="i4",
    backward="i1",
    forward="i1",
    beaten="?",
    ordered="?",
)

# A row or a column of a grid: a hypothesis or an option, with its share of a point's priority.
RANK = record(score="f8", index="i8")

# The end of a path: `hypothesis`, then the suffix numbered `next`. `words` hashes its text.
SUFFIX = record(words="i8", hypothesis="i4", next="i4")

# One phrase of a finished derivation.
STEP = record(pair="i4", start="i4", stop="i4")


# What the rules of order say of a source word, in positions among the batch's words: its innermost
# `zone`, the nearest word before it that keeps its order, and the nearest from it on. In a
# sentence with a prefix, word k has as its `lead` where a phrase must start once k are covered.
WORD = record(zone="i4", ordered_before="i4", ordered_next="i4", lead="i4")

# A span that is translated in one stretch, and the zone around it.
ZONE = record(start="i4", stop="i4", outer="i4")


class Rules(NamedTuple):
    words: np.ndarray  # WORD
    zones: np.ndarray  # ZONE
    is_ruled: np.ndarray  # for each sentence, that any rule applies to it


class Pairs(NamedTuple):
    """The phrase pairs that a batch of sentences can use. They do not depend on the weights."""

    sentences: np.ndarray  # (sentences + 1) offsets into the rows of `spans`
    spans: np.ndarray  # (source words, longest phrase): the phrase that starts there, or NONE
    starts: np.ndarray  # (phrases + 1) each source phrase's pairs
    targets: Ragged  # each pair's words
    estimates: np.ndarray  # (pairs, scores) of the features with a state, with no context
    scores: np.ndarray  # (pairs, scores) of the features with none
    reordering: np.ndarray  # (pairs, 6)
    rules: Rules


class Sentence(NamedTuple):
    """One sentence of a batch."""

    first_source: int  # its first word's number in the batch
    spans: np.ndarray  # its rows of `Pairs.spans`
    is_ruled: bool
    words: np.ndarray  # WORD, of the whole batch
    zones: np.ndarray  # ZONE, likewise


class Ranking(NamedTuple):
    """Each source phrase's best pairs under given weights."""

    starts: np.ndarray  # (phrases + 1) each source phrase's options
    options: np.ndarray  # OPTION
    columns: np.ndarray  # (orientations, options) RANK, best first within a phrase
    best: np.ndarray  # (phrases) the score that future costs assume


class Limits(NamedTuple):
    """How far the search looks."""

    distortion: int
    pops: int
    beam: float  # A hypothesis this far below its stack's best is dropped.
    hierarchical: bool


class Lattice(NamedTuple):
    """The search of one sentence. The arrays are reused for the next."""

    hypotheses: np.ndarray  # HYPOTHESIS; the first is the empty one
    states: np.ndarray  # int32 (hypotheses, fields of all the features' states)
    model_scores: np.ndarray  # float32 (hypotheses, scores) of those features, for the last phrase
    groups: np.ndarray  # GROUP
    rows: np.ndarray  # (orientations, hypotheses) RANK, best first within a group
    stacks: np.ndarray  # (source words + 2) the first group that covers so many words
    edges: np.ndarray  # EDGE, of the stack being filled
    futures: np.ndarray  # (source words + 1, window + 1): see `fill_futures`
    hypothesis_slots: np.ndarray  # Hash tables of indices. Those of earlier stacks count as free.
    group_slots: np.ndarray
    heap_keys: np.ndarray
    heap_items: np.ndarray


class Paths(NamedTuple):
    """Scratch space for listing a lattice's best paths."""

    suffixes: np.ndarray  # SUFFIX
    seen: np.ndarray  # A hash set of (hypothesis, text of the suffix)
    heap_keys: np.ndarray
    heap_items: np.ndarray


class Derivations(NamedTuple):
    """What the search found for a batch."""

    offsets: np.ndarray  # (sentences + 1) each sentence's derivations
    step_offsets: np.ndarray  # (derivations + 1)
    steps: np.ndarray  # STEP, in target order
    features: np.ndarray  # (derivations, features)
    scores: np.ndarray  # (derivations)

    def of_sentences(self, places: np.ndarray) -> "Derivations":
        rows, offsets = expand(self.offsets[places], self.offsets[places + 1])
        steps = take(Ragged(self.steps, self.step_offsets), rows)
        return Derivations(
            offsets, steps.offsets, steps.data, self.features[rows], self.scores[rows]
        )

    def followed_by(self, more: "Derivations") -> "Derivations":
        return Derivations(
            np.append(self.offsets, self.offsets[-1] + more.offsets[1:]),
            np.append(self.step_offsets, self.step_offsets[-1] + more.step_offsets[1:]),
            *(np.concatenate([own, added]) for own, added in zip(self[2:], more[2:], strict=True)),
        )
