"""The lexicon read as p(word | given word), in either direction."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.align.model.parameters import entry_counts, pseudocounts
from mtcore.align.model.posteriors import COUNT_UNIT
from mtcore.align.model.stored import SIDES, VERSION, Words, read_lexicon, read_totals
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, concatenate, expand, take

_ENTRIES_PER_PASS = 4 << 20


class Translations(NamedTuple):
    """Ids, by the given word and then from the likeliest translation down."""

    given: np.ndarray
    words: np.ndarray
    probabilities: np.ndarray


class Dictionary:
    """p(target | source), or with `reverse` p(source | target): a pair's share of the counts."""

    def __init__(self, model: Artifact, reverse: bool = False) -> None:
        source, target = (Words.read(model, side) for side in SIDES)
        iteration = model.part("iteration", VERSION)
        self._lexicon, self._source, self._reverse = read_lexicon(iteration), source, reverse
        self._pseudocount = pseudocounts(source.units, target.units)[0]
        self._totals = read_totals(iteration)[reverse].pairs / COUNT_UNIT
        self.given = (target if reverse else source).vocabulary
        self.translated = (source if reverse else target).vocabulary

    def of_word(self, word: str, top: int | None = None) -> list[tuple[str, float]]:
        """A word's translations. In reverse this reads the whole lexicon."""
        (given,) = self.given.ids(Ragged.of_bytes([word.encode(errors="surrogatepass")])).tolist()
        if given < 0:
            return []
        found = self._ranked(self._between(given, given + 1), top, 0)
        words = take(self.translated.words, found.words).to_strings()
        return list(zip(words, found.probabilities.tolist(), strict=True))

    def scan(self, top: int | None, min_probability: float) -> Iterator[Translations]:
        """All entries. The table is sorted by source, so a large one is read again for each
        band of target words, which bounds the memory."""
        entries = int(self._lexicon.sizes[: len(self._source.vocabulary)].sum())
        words = np.arange(len(self.given))
        for band in np.array_split(words, min(entries // _ENTRIES_PER_PASS + 1, len(words))):
            yield self._ranked(self._between(band[0], band[-1] + 1), top, min_probability)

    def _between(self, low: int, high: int) -> Rows:
        """The entries of the given words from `low` up to `high`."""
        units = np.arange(len(self._source.vocabulary)) if self._reverse else np.arange(low, high)
        pieces = []
        for rows in self._lexicon.fetch(units):
            entries = expand(rows.starts, rows.stops)
            sources, targets = np.repeat(rows.units, entries.lengths), rows.targets[entries.data]
            given, words = (targets, sources) if self._reverse else (sources, targets)
            piece = {"given": given, "words": words, "weights": rows.weights[entries.data]}
            pieces.append(take(piece, (low <= given) & (given < high)))
        return concatenate(pieces)

    def _ranked(self, entries: Rows, top: int | None, min_probability: float) -> Translations:
        views = len(self._source.units.of_word)
        counts = entry_counts(entries["weights"], self._pseudocount, views)
        probabilities = np.minimum(counts / self._totals[entries["given"]], 1)
        order = np.lexsort((entries["words"], -probabilities, entries["given"]))
        given = entries["given"][order]
        ranks = np.arange(len(order)) - np.searchsorted(given, given)
        order = order[(ranks < (top or len(order))) & (probabilities[order] >= min_probability)]
        return Translations(entries["given"][order], entries["words"][order], probabilities[order])
