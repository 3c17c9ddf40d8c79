"""Words and their ids, which follow byte order and so do not depend on how a corpus is cut."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mtcore.inputs.lines import join_lines
from storage.columns import Ragged, Rows, concatenate, take, take_spans
from storage.jit import leaf
from storage.tables.arrays import Arrays, write_pages
from storage.tables.key_index import KeyIndex
from storage.tables.keys import group_starts, sort_order
from storage.tables.paged import Paged

_SPACE, _TAB, _CR = b" \t\r"


class Tokens(NamedTuple):
    """Line i has the rows of `words` from `offsets[i]` up to `offsets[i + 1]`."""

    words: Ragged
    offsets: np.ndarray


def split_tokens(lines: Ragged) -> Tokens:
    """Only space, tab and CR separate tokens."""
    most = (len(lines.data) + lines.rows) // 2
    words = Ragged(np.empty(len(lines.data), np.uint8), np.empty(most + 2, np.int64))
    firsts = np.empty(lines.rows + 1, np.int64)
    _cut_tokens(lines, words, firsts)
    offsets = words.offsets[: firsts[-1] + 1]
    return Tokens(Ragged(words.data[: offsets[-1]], offsets), firsts)


@leaf
def _cut_tokens(lines: Ragged, words: Ragged, firsts: np.ndarray) -> None:
    """Fill `words`, and `firsts` with the number of each line's first. Both have room to spare."""
    one = np.uint64(1)
    size = count = np.uint64(0)
    words.offsets[0] = firsts[0] = 0
    for line in range(len(lines.offsets) - 1):
        inside = False
        for at in range(np.uint64(lines.offsets[line]), np.uint64(lines.offsets[line + 1])):
            byte = lines.data[at]
            letter = (byte != _SPACE) & (byte != _TAB) & (byte != _CR)
            # Stores that may be overwritten cost less than a branch at each word's end.
            words.data[size] = byte
            words.offsets[count + one] = size
            count += np.uint64(inside & (not letter))
            size += np.uint64(letter)
            inside = letter
        words.offsets[count + one] = size
        count += np.uint64(inside)
        firsts[line + 1] = count


class Vocabulary:
    """Distinct words in byte order, each with its count."""

    def __init__(self, words: Ragged, counts: np.ndarray) -> None:
        self.words = words
        self.counts = counts

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.words, self.counts)

    def __len__(self) -> int:
        return self.words.rows

    @staticmethod
    def of_words(words: Ragged, counts: np.ndarray | None = None) -> "Vocabulary":
        """From words in any order. The counts of equal words add up; by default each is one."""
        order = sort_order(words)
        words = take(words, order)
        starts = group_starts(words)
        counts = np.ones(len(order), np.int64) if counts is None else counts[order]
        return Vocabulary(take(words, starts), np.add.reduceat(counts, starts, dtype=np.int64))

    @staticmethod
    def of_arrays(arrays: Mapping[str, Any]) -> "Vocabulary":
        return Vocabulary(arrays["words"], arrays["counts"])

    @staticmethod
    def open(url: str) -> "Vocabulary":
        """A small one is read whole. A large one stays in storage."""
        words, counts = (Paged.open(Arrays(url), name) for name in ("words", "counts"))
        if words.held is None or counts.held is None:
            return StoredVocabulary(words, counts)
        return Vocabulary(words.held, counts.held)

    @staticmethod
    def store(url: str, pages: Iterable[Rows]) -> "Vocabulary":
        write_pages(url, pages)
        return Vocabulary.open(url)

    def arrays(self) -> dict[str, Any]:
        return {"words": self.words, "counts": self.counts}

    def pages(self) -> Iterator[Rows]:
        """The same columns, a bounded number of words at a time."""
        words, counts = self._columns
        for spelled, counted in zip(words.pages(), counts.pages(), strict=True):
            yield {"words": spelled, "counts": counted}

    @functools.cached_property
    def tokens(self) -> int:
        return self._columns[1].sum()

    def spellings(self, ids: np.ndarray) -> Ragged:
        return self._columns[0].take(ids)

    def counts_of(self, ids: np.ndarray) -> np.ndarray:
        """The id -1 has the count 0."""
        counts = np.zeros(len(ids), np.int64)
        counts[ids >= 0] = self._columns[1].take(ids[ids >= 0])
        return counts

    def commonest(self, most: int) -> np.ndarray:
        return self._columns[1].largest(most)

    def places(self, words: Ragged) -> np.ndarray:
        """How many of the vocabulary's words sort before each of these."""
        return self._columns[0].search(words)

    def ids(self, words: Ragged) -> np.ndarray:
        """The id of each word, or -1 for one that is unknown."""
        return self._index.firsts(words)

    def encode(self, lines: Ragged) -> Ragged:
        tokens = split_tokens(lines)
        return Ragged(self.ids(tokens.words), tokens.offsets)

    def decode(self, ids: Ragged) -> Ragged:
        """Each row's words, with a space between them."""
        spaced = take(self._spaced, ids.data)
        edges = spaced.offsets[ids.offsets]
        return take_spans(spaced.data, edges[:-1], np.maximum(edges[1:] - 1, edges[:-1]))

    @functools.cached_property
    def _columns(self) -> tuple[Paged, Paged]:
        return Paged.of(self.words), Paged.of(self.counts)

    @functools.cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.words)

    @functools.cached_property
    def _spaced(self) -> Ragged:
        offsets = self.words.offsets + np.arange(len(self) + 1)
        return Ragged(join_lines(self.words, ord(" ")), offsets)


class StoredVocabulary(Vocabulary):
    """Reads the pages that it is asked about. Only `words` and `counts` read all of it."""

    def __init__(self, words: Paged, counts: Paged) -> None:
        self._columns = words, counts

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredVocabulary, self._columns

    def __len__(self) -> int:
        return len(self._columns[0])

    @functools.cached_property
    def words(self) -> Ragged:  # type: ignore[override]
        return self._columns[0].whole()

    @functools.cached_property
    def counts(self) -> np.ndarray:  # type: ignore[override]
        return self._columns[1].whole()

    def ids(self, words: Ragged) -> np.ndarray:
        return self._columns[0].find(words).astype(np.int32)

    def decode(self, ids: Ragged) -> Ragged:
        used, own = np.unique(ids.data, return_inverse=True)
        return Vocabulary(self.spellings(used), used).decode(Ragged(own, ids.offsets))


def merge_vocabularies(first: Vocabulary, second: Vocabulary) -> Vocabulary:
    counts = np.concatenate([first.counts, second.counts])
    return Vocabulary.of_words(concatenate([first.words, second.words]), counts)
