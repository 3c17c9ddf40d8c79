"""A stored language model: its words, and its Tree as a table of pages."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.models.lm.store import packed, restriction
from mtcore.models.lm.store.automaton import Automaton, automaton_bytes, build_automaton
from mtcore.models.lm.store.paging import PAGE_ENTRIES
from mtcore.models.lm.store.tree import END, UNKNOWN, Tree, join_trees
from mtcore.models.lm.store.words import WORDS, Words, look_up
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, offsets_of, take
from storage.tables.keys import group_starts, search
from storage.tables.lookup import Found, TabletReader
from storage.tables.tablet import TabletInfo, open_tablet

KIND = "lm"
VERSION = 3
PLAIN_VERSION = 2  # of a model whose pages are not packed
BATCH_PAGES = 128
# More words than this are looked up in their table, until the whole model is loaded.
_MOST_HELD_WORDS = 1_500_000

Batch = tuple[TabletInfo, int, int]  # a tablet, and its pages from and up to


class TooManyNgrams(Exception):
    """Those that were asked for do not fit the memory that was given."""


class StoredModel:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.ngrams: list[int] = artifact.statistics["ngrams"]
        self.order = len(self.ngrams)
        self.packing = Packing.of(self.order, self.ngrams[0])
        self.table = artifact.table("pages")
        self.holds_words = artifact.version == 1 or self.ngrams[0] <= _MOST_HELD_WORDS
        self.is_packed = artifact.version > PLAIN_VERSION
        self._word_table = artifact.table(WORDS)

    @staticmethod
    def open(model: Artifact | str) -> "StoredModel":
        if isinstance(model, Artifact):
            return StoredModel(model)
        return StoredModel(Artifact.open(model, KIND, VERSION))

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredModel, (self.artifact,)

    @functools.cached_property
    def words(self) -> Words:
        return Words.read(self.artifact)

    @property
    def automaton_bytes(self) -> int:
        return automaton_bytes(self.artifact.statistics["contexts"], sum(self.ngrams))

    def find(self, words: Ragged) -> np.ndarray:
        """The id of each row, which is one word."""
        return self.words.find(words) if self.holds_words else look_up(self._word_table, words)

    def encode(self, lines: Ragged) -> Ragged:
        words, offsets = split_tokens(lines)
        return Ragged(self.find(words), offsets)

    def ids(self, words: Ragged) -> np.ndarray:
        """The id of each row as a word within a sentence, where a marker is an unknown word."""
        ids = self.find(words)
        ids[ids <= END] = UNKNOWN
        return ids

    def translate(self, other: Vocabulary) -> np.ndarray:
        """The model's id for each word of another vocabulary."""
        return self.ids(other.words)

    def automaton(self, groups: Ragged | None = None, memory: float = np.inf) -> Automaton:
        """The whole model, or only the n-grams whose words all lie in one row of `groups`."""
        trees, size = [], 0
        for tree in map(read_batch, self.batches()) if groups is None else self._restricted(groups):
            trees.append(tree)
            size += automaton_bytes(len(tree.depths), len(tree.successors))
            if size > memory:
                raise TooManyNgrams
        joined = join_trees(trees)
        trees.clear()
        return build_automaton(joined, self.ngrams[0], self.order)

    def batches(self) -> list[Batch]:
        """All pages in order, in pieces for `read_batch`."""
        step = BATCH_PAGES * (PAGE_ENTRIES // packed.PAGE_ENTRIES if self.is_packed else 1)
        return [
            (info, start, min(start + step, info.rows))
            for info in self.table.tablets()
            for start in range(0, info.rows, step)
        ]

    def pages_of(self, histories: np.ndarray) -> np.ndarray:
        """The pages that would hold any suffix of these (n, order - 1), newest word first."""
        keys = self.packing.pack(np.pad(histories, ((0, 0), (0, 1)), constant_values=NO_WORD))
        wanted = np.arange(len(self.page_keys)) == 0
        for pages in self.pages_of_suffixes(keys):
            wanted[pages] = True
        return np.flatnonzero(wanted)

    def pages_of_suffixes(self, keys: np.ndarray) -> list[np.ndarray]:
        """For each length from 1, the page in which each key's context of that length would lie."""
        kept = np.tri(self.order - 1, self.order, dtype=bool)
        masks = self.packing.pack(np.where(kept, int(self.packing.mask) - 1, NO_WORD))
        return [self._pages_of_keys(keys & mask) for mask in masks]

    def _pages_of_keys(self, keys: np.ndarray) -> np.ndarray:
        """Sorted queries share their short suffixes, so each run of them is searched for once."""
        starts = group_starts(keys)
        pages = search(self.page_keys, take(keys, starts), "right") - 1
        return np.repeat(pages, np.diff(starts, append=len(keys)))

    def read_pages(self, numbers: np.ndarray) -> Iterator[Tree]:
        """Through `Table.lookup`, so from the block cache or from tablet servers."""
        # The page of a frequent context holds a large part of the vocabulary.
        before = offsets_of(self._sizes(numbers))[:-1]
        starts = np.flatnonzero(np.diff(before // (BATCH_PAGES * PAGE_ENTRIES), prepend=-1))
        for batch in np.split(numbers, starts)[1:]:
            keys = self.page_keys[batch]
            if self.is_packed:
                yield tree_of(packed.unpack(self.table.visit(keys, _find_packed, {}).rows))
                continue
            found = self.table.lookup(keys)
            in_order = (np.diff(found.starts) > 0).all()
            yield tree_of((found if in_order else found.in_order()).rows)

    def entries_for(self, groups: Ragged) -> int:
        """The contexts and n-grams in the pages that `automaton` would read for these groups."""
        masks = restriction.word_masks(groups.data, groups.offsets, self.ngrams[0])
        return int(self._sizes(restriction.wanted_pages(self._firsts, masks)).sum())

    def _sizes(self, numbers: np.ndarray) -> np.ndarray:
        if "entries" in self._index:
            return self._index["entries"][numbers]
        return np.full(len(numbers), PAGE_ENTRIES)

    def _restricted(self, groups: Ragged) -> Iterator[Tree]:
        masks = restriction.word_masks(groups.data, groups.offsets, self.ngrams[0])
        for tree in self.read_pages(restriction.wanted_pages(self._firsts, masks)):
            yield restriction.restrict(tree, masks)

    @functools.cached_property
    def _index(self) -> Rows:
        return self.artifact.arrays("index")

    @property
    def page_keys(self) -> np.ndarray:
        """The first context of each page."""
        return self._index["key"]

    @functools.cached_property
    def _firsts(self) -> np.ndarray:
        return self.packing.unpack(self.page_keys)


def read_batch(batch: Batch) -> Tree:
    info, start, stop = batch
    tablet = open_tablet(info)
    if tablet.is_packed:
        return tree_of(packed.unpack(packed_pages(tablet, np.arange(start, stop))))
    return tree_of(tablet.read(Tree._fields, start, stop))


def packed_pages(tablet: TabletReader, numbers: np.ndarray) -> Rows:
    sizes = {name: tablet.index[name][numbers] for name in ("contexts", "ngrams")}
    return sizes | {"page": tablet.pages(numbers)}


def _find_packed(tablet: TabletReader, keys: np.ndarray) -> Found:
    """The pages that have these ascending keys. They travel packed."""
    places = np.arange(len(keys))
    return Found(packed_pages(tablet, search(tablet.index["key"], keys)), places, places + 1)


def tree_of(pages: Rows) -> Tree:
    return Tree(*(pages[name].data for name in Tree._fields))
