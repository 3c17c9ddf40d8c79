"""The arrays that the search reads and writes.

Positions count source words from 0, and a span is `start` up to but not including `stop`.
"""

from typing import NamedTuple

import numpy as np

NONE = -1
MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
ORIENTATIONS = 3

# A coverage is its first gap and a bit mask of the words from there on. The distortion limit
# keeps every covered word beyond the gap inside the mask.
WIDEST_DISTORTION = 60

# Columns of a feature vector. The word penalty and those after it follow the language models.
BACKWARD, FORWARD, DISTORTION, FIRST_MODEL = 0, 3, 6, 7


def _record(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A target word as one language model sees it. `state` is where the phrase alone leads the model
# by the end of this word, and `rest` is the log10 probability of the phrase's remaining words.
TOKEN = _record(word="i4", state="i4", rest="f8")

# A phrase pair under given weights. `score` holds the features that need no context, and
# `estimate` adds a guess at the language models'. Equal `forward` scores have equal `tails`.
OPTION = _record(
    score="f8",
    estimate="f8",
    tail="i8",
    backward=("f4", (ORIENTATIONS,)),
    forward=("f4", (ORIENTATIONS,)),
    pair="i4",
    first_word="i4",
    stop_word="i4",
)

# Hypotheses that can be extended in the same ways at the same cost. `start` and `stop` are the
# last phrase's, but `start` is NONE when no swap can follow. Hierarchical reordering keeps a stack
# of blocks: its top is `block_start` to `block_stop`, the rest is that of group `below`, and
# `blocks` hashes all of it. `members` hypotheses survived, listed from `first_member` on.
GROUP = _record(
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
# `target` is found when the first cell is popped.
EDGE = _record(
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

# A partial translation. Those that were recombined form a list through `rival`, with the best at
# its head. `ordered` says that the list has been sorted.
HYPOTHESIS = _record(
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

# A row or a column of a grid: a hypothesis or an option, with its share of a cell's priority.
RANK = _record(score="f8", index="i8")

# The end of a path: `hypothesis`, then the suffix numbered `next`. `words` hashes its text.
SUFFIX = _record(words="i8", hypothesis="i4", next="i4")

# One phrase of a finished derivation.
STEP = _record(pair="i4", start="i4", stop="i4")


class Pairs(NamedTuple):
    """The phrase pairs that a batch of sentences can use. They do not depend on the weights."""

    sentences: np.ndarray  # (sentences + 1) offsets into the rows of `spans`
    spans: np.ndarray  # (source words, longest phrase): the phrase that starts there, or NONE
    starts: np.ndarray  # (phrases + 1) each source phrase's pairs
    word_offsets: np.ndarray  # (pairs + 1) into `words` and `tokens`
    words: np.ndarray  # (target words)
    tokens: np.ndarray  # (target words, models) TOKEN
    isolated: np.ndarray  # (pairs, models) log10 probability with no context
    scores: np.ndarray  # (pairs, phrase scores + 1): the last is the unknown-word feature
    reordering: np.ndarray  # (pairs, 6)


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
    states: np.ndarray  # (hypotheses, models)
    model_scores: np.ndarray  # (hypotheses, models) log10 probability of the last phrase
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
