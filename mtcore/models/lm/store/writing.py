"""Stores a model: each range's Tree as a tablet of pages, then the index and the words."""

from typing import NamedTuple, Protocol

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.models.lm.store import packed, paging
from mtcore.models.lm.store.tree import Tree
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows, concatenate
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_packed_tablet, write_tablet


class StorableWords(Protocol):
    def write(self, draft: Draft, kept: int) -> None: ...


class Destination(NamedTuple):
    url: str
    order: int
    words: int
    is_packed: bool

    @staticmethod
    def of(draft: Draft, order: int, words: int, is_packed: bool = False) -> "Destination":
        return Destination(draft.data("pages"), order, words, is_packed)


class Written(NamedTuple):
    tablet: TabletInfo
    pages: Rows  # each page's "key", and its "entries", which are contexts plus n-grams
    ngrams: np.ndarray
    contexts: int


def write_range(tree: Tree, index: int, destination: Destination) -> Written:
    if destination.is_packed:
        pages = paging.cut_pages(packed.rounded(tree), destination.order, packed.PAGE_ENTRIES)
    else:
        pages = paging.cut_pages(tree, destination.order, paging.PAGE_ENTRIES)
    keys = {"key": Packing.of(destination.order, destination.words).pack(pages.firsts)}
    url, contexts, ngrams = tablet_url(destination.url, index), *pages[1:3]
    if destination.is_packed:
        sizes = {"contexts": np.diff(contexts), "ngrams": np.diff(ngrams)}
        rows = keys | {name: size.astype(np.uint32) for name, size in sizes.items()}
        tablet = write_packed_tablet(url, rows, packed.pack(pages.tree, contexts))
    else:
        columns = map(Ragged, pages.tree, [contexts] * 4 + [ngrams] * 2)
        tablet = write_tablet(url, keys | dict(zip(Tree._fields, columns, strict=True)))
    entries = {"entries": np.diff(contexts + ngrams)}
    return Written(tablet, keys | entries, pages.ngrams, len(pages.tree.depths))


def finish_model(draft: Draft, written: list[Written], words: StorableWords) -> None:
    write_table(draft.data("pages"), [each.tablet for each in written])
    draft.write_arrays("index", concatenate([each.pages for each in written]))
    draft.statistics["ngrams"] = np.sum([each.ngrams for each in written], axis=0).tolist()
    draft.statistics["contexts"] = sum(each.contexts for each in written)
    words.write(draft, draft.statistics["ngrams"][0])
