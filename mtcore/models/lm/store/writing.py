"""Stores a model: each range's Tree as a tablet of pages, then the index and the words."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.models.lm.store import paging
from mtcore.models.lm.store.tree import Tree
from storage.artifacts.artifact import Draft
from storage.columns import Ragged, Rows, concatenate
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet


class StorableWords(Protocol):
    def write(self, draft: Draft, kept: int) -> None: ...


class Destination(NamedTuple):
    url: str
    order: int
    words: int

    @staticmethod
    def of(draft: Draft, order: int, words: int) -> "Destination":
        return Destination(draft.data("pages"), order, words)


class Written(NamedTuple):
    tablet: TabletInfo
    pages: Rows  # each page's "key", and its "entries", which are contexts plus n-grams
    ngrams: np.ndarray
    contexts: int


def write_range(tree: Tree, index: int, destination: Destination) -> Written:
    pages = paging.cut_pages(tree, destination.order, paging.PAGE_ENTRIES)
    offsets = [pages.context_offsets] * 4 + [pages.ngram_offsets] * 2
    rows: dict[str, Any] = {
        "key": Packing.of(destination.order, destination.words).pack(pages.firsts),
        **dict(zip(Tree._fields, map(Ragged, pages.tree, offsets), strict=True)),
    }
    tablet = write_tablet(tablet_url(destination.url, index), rows)
    entries = np.diff(pages.context_offsets + pages.ngram_offsets)
    return Written(
        tablet, {"key": rows["key"], "entries": entries}, pages.ngrams, len(pages.tree.depths)
    )


def finish_model(draft: Draft, written: list[Written], words: StorableWords) -> None:
    write_table(draft.data("pages"), [each.tablet for each in written])
    draft.write_arrays("index", concatenate([each.pages for each in written]))
    draft.statistics["ngrams"] = np.sum([each.ngrams for each in written], axis=0).tolist()
    draft.statistics["contexts"] = sum(each.contexts for each in written)
    words.write(draft, draft.statistics["ngrams"][0])
