"""Stored counts: a vocabulary, and one table of the n-grams of all orders."""

import functools
from collections.abc import Iterator

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.packing import NO_WORD, Packing
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, concatenate, take
from storage.tables.table import Table

KIND = "counts"
VERSION = 1
MARKERS = ("<s>", "</s>")


class Counts:
    """Counts by n-gram, which is written with spaces between its words."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.order: int = artifact.statistics["order"]
        self.sentence_markers: bool = artifact.statistics["sentence_markers"]
        # Whether n-grams of the text may be missing.
        self.pruned: bool = artifact.statistics["pruned"]
        self.packing = Packing.of(self.order, artifact.statistics["vocabulary"])
        self.table: Table = artifact.table("ngrams")

    @staticmethod
    def open(url: str) -> "Counts":
        return Counts(Artifact.open(url, KIND, VERSION))

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.open(self.artifact.data("vocabulary"))

    def __len__(self) -> int:
        return self.table.rows

    def __getitem__(self, ngram: str) -> int:
        return int(self.lookup([ngram])[0])

    def lookup(self, ngrams: list[str]) -> np.ndarray:
        """The count of each n-gram, or 0 if it has none here."""
        ids = self.vocabulary.encode(Ragged.of_strings(ngrams))
        possible = ids.lengths <= self.order
        possible[np.repeat(np.arange(ids.rows), ids.lengths)[ids.data == NO_WORD]] = False
        asked = take(ids, possible)
        found = self.table.lookup(self.packing.pack_rows(asked))
        present = found.stops > found.starts
        counts = np.zeros(ids.rows, np.int64)
        counts[np.flatnonzero(possible)[present]] = found.rows["count"][found.starts[present]]
        return counts

    def items(self) -> Iterator[tuple[str, int]]:
        """All n-grams, sorted word by word."""
        for rows in self.table.scan():
            yield from self._items(rows)

    def most_common(self, top: int) -> list[tuple[str, int]]:
        """The most frequent n-grams. Ties are sorted word by word."""
        return list(self._items(self.top_rows(top)))

    def top_rows(self, top: int) -> Rows:
        best = self.table.no_rows()
        for rows in self.table.scan(rows=max(top, 1 << 18)):
            if len(best["count"]) == top > 0:
                rows = take(rows, rows["count"] > best["count"][-1])
            best = concatenate([best, rows])
            best = take(best, np.argsort(-best["count"], kind="stable")[:top])
        return best

    def ids(self, rows: Rows) -> Ragged:
        return self.packing.unpack_rows(rows["key"])

    def _items(self, rows: Rows) -> Iterator[tuple[str, int]]:
        ngrams = self.vocabulary.decode(self.ids(rows)).to_strings()
        return zip(ngrams, rows["count"].tolist(), strict=True)
