"""The "phrases" artifact: one row for each pair, keyed by its packed source phrase."""

import functools
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.packing import Packing
from mtcore.models.phrases.coding import Coding
from mtcore.models.phrases.layers import LayeredTable, Renumbering
from mtcore.models.phrases.layout import Layout
from mtcore.models.phrases.packed import PackedTable
from mtcore.models.phrases.scoring import Discounts, Scoring
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, offsets_of, take
from storage.tables.keys import group_starts, sort_order
from storage.tables.lookup import Found
from storage.tables.table import Table

KIND = "phrases"
VERSION = 2
SCORED_VERSION = 1  # has a column for each score, as an imported table needs
TABLE = "table"
# What an update reads, and what it adds: the table of the last whole run, and its words' new ids.
LINK_COUNTS, TARGET_COUNTS = "link-counts", "target-counts"
BASE, BASE_IDS = "base", "base-ids"
# The phrase scores that are probabilities come first. Any others are indicators.
PROBABILITIES = 4
REORDERING_SCORES = 6


class Entries(NamedTuple):
    """The pairs that a batch of sentences can use. Scores are natural logs."""

    spans: np.ndarray  # (tokens, max_length): the source phrase that starts there, or -1
    starts: np.ndarray  # (phrases + 1): each source phrase's pairs
    targets: Ragged
    scores: np.ndarray
    reordering: np.ndarray
    links: Ragged | None  # source, target, source, ... within the pair


class PhraseTranslation(NamedTuple):
    """One translation of a phrase. Scores are probabilities, as in a text table."""

    target: str
    scores: list[float]
    reordering: list[float]
    links: list[tuple[int, int]]
    counts: list[float]  # of the target, the source and the pair


class Shape(NamedTuple):
    max_length: int
    score_count: int
    reordering: str  # "none", "word" or "hierarchical"


def describe(draft: Draft, source: Vocabulary, target: Vocabulary, shape: Shape) -> None:
    """Store all that a reader needs besides the rows, which lie at `draft.data(TABLE)`."""
    draft.write_pages("source", source.pages())
    draft.write_pages("target", target.pages())
    draft.statistics |= shape._asdict() | {"source_words": len(source), "target_words": len(target)}


class PhraseTable:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.max_length: int = artifact.statistics["max_length"]
        self.score_count: int = artifact.statistics["score_count"]
        self.reordering: str = artifact.statistics["reordering"]
        self.table = (
            _packed(artifact) if artifact.version > SCORED_VERSION else Table(artifact.data(TABLE))
        )

    @staticmethod
    def open(table: str | Artifact) -> "PhraseTable":
        return PhraseTable(Artifact.open(table, KIND, VERSION) if isinstance(table, str) else table)

    @functools.cached_property
    def source(self) -> Vocabulary:
        return Vocabulary.open(self.artifact.data("source"))

    @functools.cached_property
    def target(self) -> Vocabulary:
        return Vocabulary.open(self.artifact.data("target"))

    @functools.cached_property
    def packing(self) -> Packing:
        return Packing.of(self.max_length, len(self.source))

    def fetch(self, sentences: Ragged, links: bool = False) -> Entries:
        """Look up every span of source ids, in one round. An unknown word is -1."""
        keys, places = _span_keys(self.packing, sentences)
        order = sort_order(keys)
        keys = take(keys, order)
        firsts = group_starts(keys)
        columns = ["target", "scores"]
        columns += ["reordering"] * (self.reordering != "none") + ["links"] * links
        rows, starts, stops = _in_order(self.table.lookup(take(keys, firsts), columns))

        known = stops > starts
        phrases = np.where(known, np.cumsum(known) - 1, -1)
        spans = np.full((len(sentences.data), self.max_length), -1, np.int32)
        spans.reshape(-1)[places[order]] = np.repeat(phrases, np.diff(firsts, append=len(keys)))
        if self.reordering == "none":
            rows["reordering"] = np.zeros((len(rows["scores"]), REORDERING_SCORES), np.float32)
        offsets = offsets_of((stops - starts)[known])
        return Entries(
            spans, offsets, rows["target"], rows["scores"], rows["reordering"], rows.get("links")
        )

    def key_of(self, phrase: str) -> np.ndarray:
        """A batch of the phrase's key, or an empty batch if the table can't hold the phrase."""
        ids = self.source.encode(Ragged.of_strings([phrase]))
        possible = 0 < len(ids.data) <= self.max_length and ids.data.min() >= 0
        return self.packing.pack_rows(ids if possible else Ragged.of_lists([]))

    def translations(self, phrase: str) -> list[PhraseTranslation]:
        """The entries of a tokenized source phrase, most frequent first."""
        rows = self.table.lookup(self.key_of(phrase)).rows
        return [
            PhraseTranslation(
                target,
                np.exp(rows["scores"][row]).tolist(),
                np.exp(rows["reordering"][row]).tolist() if "reordering" in rows else [],
                [(i, j) for i, j in rows["links"].row(row).reshape(-1, 2).tolist()],
                rows["counts"][row].tolist(),
            )
            for row, target in enumerate(self.target.decode(rows["target"]).to_strings())
        ]


def _packed(artifact: Artifact) -> PackedTable:
    stored = artifact.statistics
    layout = Layout.of(stored["source_words"], stored["target_words"], stored["max_length"])
    discounts = Discounts(stored["discounts"], stored["backoff"])
    scoring = Scoring(layout, discounts, stored["score_count"] > PROBABILITIES)
    coding = Coding(layout, stored["precision"])
    if BASE not in artifact.parts:
        return PackedTable(artifact.data(TABLE), coding, scoring, stored["pairs"])
    base, ids = _packed(artifact.part(BASE, VERSION)), artifact.arrays(BASE_IDS)
    added = PackedTable(artifact.data(TABLE), coding, scoring, stored["pairs"] - base.rows)
    renumbering = Renumbering(base.coding.layout, layout, ids["source"], ids["target"])
    return LayeredTable(base, added, renumbering, artifact.parameters["limit"])


def _in_order(found: Found) -> Found:
    """Sorted probes mostly find their rows in order already, which spares a copy."""
    lengths = found.stops - found.starts
    placed = (found.starts == offsets_of(lengths)[:-1]) | (lengths == 0)
    return (
        found if placed.all() and lengths.sum() == len(found.rows["scores"]) else found.in_order()
    )


def _span_keys(packing: Packing, sentences: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """The key of each span of known words, and its place in a (tokens, longest phrase) array."""
    words = sentences.data
    ends = np.repeat(sentences.offsets[1:], sentences.lengths)
    starts = np.arange(len(words))
    growing = np.zeros((len(words), packing.width), np.uint64)
    keys, places = [], []
    for position, (column, shift) in enumerate(zip(packing.columns, packing.shifts, strict=True)):
        alive = starts + position < ends[starts]
        alive[alive] = words[starts[alive] + position] >= 0
        starts, growing = starts[alive], growing[alive]
        growing[:, column] |= (words[starts + position] + 1).astype(np.uint64) << shift
        keys.append(growing)
        places.append(starts * packing.order + position)
    return np.concatenate(keys), np.concatenate(places)
