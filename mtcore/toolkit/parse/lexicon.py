"""Smoothed counts of tags for words and for classes of unknown words.

With t a plain tag, s the same tag annotated with its parent, w a word and k its narrowest class:

    P(t | k)    = (c(t, k) + CLASS_PRIOR * P(t | the next wider class)) / (c(k) + CLASS_PRIOR)
    P(t | w)    = (c(t, w) + WORD_PRIOR * P(t | k)) / (c(w) + WORD_PRIOR)
    P(s | t, w) = (c(s, w) + PARENT_PRIOR * P(s | t)) / (c(t, w) + PARENT_PRIOR)

The smoothed count of (s, w) is c(w) P(t | w) P(s | t, w). A class is counted as the rarest words
in it are, so it is a terminal like any other, and the grammar stays a proper PCFG.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.toolkit.parse.words import ANY_WORD, word_classes

CLASS_PRIOR = 5.0
WORD_PRIOR = 0.5
PARENT_PRIOR = 1.5
MIN_CLASS_WORDS = 5
MIN_SHARE = 1e-3
_SCORES_AT_ONCE = 1 << 20


class TagCounts(NamedTuple):
    """Sparse counts, ordered by terminal."""

    terminal: np.ndarray
    tag: np.ndarray
    count: np.ndarray  # type: ignore[assignment]


def smooth(words: list[str], plain: np.ndarray, seen: TagCounts) -> tuple[list[str], TagCounts]:
    """The terminals, which are `words` and then the classes, with their smoothed counts.

    `plain[s]` numbers the plain tag of each annotated tag.
    """
    totals = np.bincount(seen.terminal, seen.count)
    rare = totals == totals.min()
    chains = [word_classes(word) for word in words]
    sizes = Counter(name for word in np.flatnonzero(rare) for name in chains[word])
    # A class is a word's only if all its wider classes are, so those come first in this order.
    classes = [name for name, size in sizes.items() if size >= MIN_CLASS_WORDS or name == ANY_WORD]
    number = {name: index for index, name in enumerate(classes)}
    paths = [[number[name] for name in chain if name in number] for chain in chains]

    by_class = np.zeros((len(classes), len(plain)))
    wider = np.zeros(len(classes), np.int64)
    for word, tag, count in zip(*(column[rare[seen.terminal]] for column in seen), strict=True):
        by_class[paths[word], tag] += count
        wider[paths[word][1:]] = paths[word][:-1]
    tags = _Tags(plain, np.bincount(seen.tag, seen.count, len(plain)))
    given_class = tags.merge(by_class)
    given_class[0] /= given_class[0].sum()
    for index in range(1, len(classes)):
        given_class[index] = _mix(given_class[index], given_class[wider[index]], CLASS_PRIOR)

    narrowest = np.array([path[-1] for path in paths])
    parts = []
    for first, counts in _dense_blocks(seen, len(words), len(plain)):
        prior = given_class[narrowest[first : first + len(counts)]]
        given_word = _mix(tags.merge(counts), prior, WORD_PRIOR)
        parts.append(_sparse(first, counts, tags.split(given_word, counts)))
    parts.append(_sparse(len(words), by_class, tags.split(given_class, by_class)))
    return words + classes, TagCounts(*map(np.concatenate, zip(*parts, strict=True)))


class _Tags:
    """Moves between annotated tags and plain ones."""

    def __init__(self, plain: np.ndarray, totals: np.ndarray) -> None:
        self.plain = plain
        self.order = np.argsort(plain, kind="stable")
        self.starts = np.unique(plain[self.order], return_index=True)[1]
        self.share = totals / np.bincount(plain, totals)[plain]

    def merge(self, counts: np.ndarray) -> np.ndarray:
        return np.add.reduceat(counts[:, self.order], self.starts, axis=1)

    def split(self, plain_shares: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """P(t | w) P(s | t, w)."""
        within = counts + PARENT_PRIOR * self.share
        return (plain_shares / (self.merge(counts) + PARENT_PRIOR))[:, self.plain] * within


def _mix(counts: np.ndarray, prior: np.ndarray, weight: float) -> np.ndarray:
    return (counts + weight * prior) / (counts.sum(axis=-1, keepdims=True) + weight)


def _dense_blocks(seen: TagCounts, words: int, tags: int) -> Iterator[tuple[int, np.ndarray]]:
    step = max(1, _SCORES_AT_ONCE // tags)
    for first in range(0, words, step):
        rows = slice(*np.searchsorted(seen.terminal, [first, first + step]))
        counts = np.zeros((min(step, words - first), tags))
        counts[seen.terminal[rows] - first, seen.tag[rows]] = seen.count[rows]
        yield first, counts


def _sparse(first: int, counts: np.ndarray, shares: np.ndarray) -> TagCounts:
    """Keep the pairs that were seen, and the others that smoothing makes likely enough."""
    row, tag = np.nonzero((counts > 0) | (shares >= MIN_SHARE))
    return TagCounts(first + row, tag, counts.sum(axis=1)[row] * shares[row, tag])
