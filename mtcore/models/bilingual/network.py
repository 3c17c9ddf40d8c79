"""The "network" artifact: one hidden layer over a window of source words and a few target words.

    hidden = relu(bias + sum over slots of embedding(word in the slot) @ weights[slot])
    log p(word) = hidden . output(word) + prior(word)

Training keeps the sum over words near 1, so a query needs no softmax (Devlin et al. 2014). A
word's vector is the sum of three rows: its own, its prefix's and its suffix's. So a rare or
unknown word borrows from those that are spelled like it.
"""

from typing import NamedTuple

import numpy as np

from mtcore.models.bilingual.linked import NO_LINK, PREFIX, SUFFIX, WHOLE, Links
from storage.artifacts.artifact import Artifact
from storage.jit import fast_kernel, leaf

KIND = "network"
VERSION = 1
ARRAYS = "network"

WINDOW = 4  # source words on each side of the one at hand
SOURCE_SLOTS = 2 * WINDOW + 1
HISTORY = 3  # target words, in a joint model

# Markers are numbered before words. END also stands for no word, and HIDDEN for any word.
BEGIN, END, HIDDEN = 0, 1, 2
MARKERS = 3

# A table has rows for the markers, for unknown words, for prefixes, for suffixes and for words.
UNKNOWN_ROW = MARKERS
BUCKETS = 1 << 12
FIRST_WORD_ROW = UNKNOWN_ROW + 1 + 2 * BUCKETS

# A model of source words also predicts three small classes, each with a softmax of its own: how
# many links the word has, and the jumps in the source that lead to it and away from it.
MOST_FERTILITY = 3
JUMP_BOUNDS = np.array([-5, -3, -2, -1, 1, 2, 3, 4, 6])
JUMPS = len(JUMP_BOUNDS) + 1
FERTILITY, ARRIVAL, DEPARTURE = 0, MOST_FERTILITY + 1, MOST_FERTILITY + 1 + JUMPS
CLASS_BOUNDS = FERTILITY, ARRIVAL, DEPARTURE, DEPARTURE + JUMPS


class Network(NamedTuple):
    source_words: np.ndarray  # sorted hashes of the words that have rows
    target_words: np.ndarray
    priors: np.ndarray  # (target rows) log relative frequency
    source: np.ndarray  # (source rows, width) embeddings
    target: np.ndarray  # (target rows, width), or no rows in a model with no history
    weights: np.ndarray  # (slots, width, hidden): the source's left to right, the newest word first
    bias: np.ndarray  # (hidden)
    outputs: np.ndarray  # (target rows, hidden)
    classes: np.ndarray  # (classes, hidden)

    @staticmethod
    def read(artifact: Artifact) -> "Network":
        return Network(
            **{name: np.ascontiguousarray(a) for name, a in artifact.arrays(ARRAYS).items()}
        )


def rows_of(words: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """(MARKERS + spellings, 3): the rows of each marker, and of each spelling in `hashes`."""
    places = np.searchsorted(words, hashes[:, WHOLE])
    is_known = np.append(words, 0)[places] == hashes[:, WHOLE]
    buckets = (hashes[:, [PREFIX, SUFFIX]] >> 32) % BUCKETS + [
        UNKNOWN_ROW + 1,
        UNKNOWN_ROW + 1 + BUCKETS,
    ]
    own = np.column_stack([np.where(is_known, FIRST_WORD_ROW + places, UNKNOWN_ROW), buckets])
    return np.vstack([np.repeat(np.arange(MARKERS), 3).reshape(-1, 3), own]).astype(np.int32)


def vectors_of(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return table[rows].sum(axis=1, dtype=np.float32)


def padded(words: np.ndarray, offsets: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """Sentences between `margin` of BEGIN and one more of END, and where each word now lies."""
    lengths, step = np.diff(offsets), 2 * margin + 1
    places = np.arange(len(words)) + np.repeat(step * np.arange(len(lengths)) + margin, lengths)
    stream = np.full(len(words) + step * len(lengths), END, np.int32)
    stream[places] = words
    stream[(offsets[:-1] + step * np.arange(len(lengths)))[:, None] + np.arange(margin)] = BEGIN
    return stream, places


def jump_classes(jumps: np.ndarray) -> np.ndarray:
    return np.searchsorted(JUMP_BOUNDS, jumps, "right")


def translations(links: Links, target: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """For each source word, the rarest of the `target` words that it is linked to, or END."""
    chosen = np.full(len(links.fertilities), NO_LINK)
    _choose_rarest(links.sources, links.targets, priors[target], chosen)
    return np.append(target, END)[chosen]


@leaf
def _choose_rarest(
    sources: np.ndarray, targets: np.ndarray, priors: np.ndarray, chosen: np.ndarray
) -> None:
    for link in range(len(sources)):
        new, old = targets[link], chosen[sources[link]]
        if old == NO_LINK or (priors[new], new) < (priors[old], old):
            chosen[sources[link]] = new


@fast_kernel
def add_product(
    vectors: np.ndarray, rows: np.ndarray, matrix: np.ndarray, sums: np.ndarray
) -> None:
    """`sums += vectors[rows] @ matrix`. Unlike BLAS, it rounds a row alike in any company."""
    for at in range(len(rows)):
        for inner in range(len(matrix)):
            value = vectors[rows[at], inner]
            for column in range(matrix.shape[1]):
                sums[at, column] += value * matrix[inner, column]
