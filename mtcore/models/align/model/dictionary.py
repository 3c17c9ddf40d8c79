"""The lexicon read as p(word | given word), in either direction."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.align.model.kinds import VERSION
from mtcore.models.align.model.parameters import entry_counts, pseudocounts
from mtcore.models.align.model.posteriors import COUNT_UNIT
from mtcore.models.align.model.stored import SIDES, Words, model_of, read_lexicon, read_totals
from mtcore.text.tokens import CLASSES, plain
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, concatenate, expand, take

_ENTRIES_PER_PASS = 4 << 20


class Translations(NamedTuple):
    """Ids, by the given word and then from the likeliest translation down."""

    given: np.ndarray
    words: np.ndarray
    probabilities: np.ndarray


class _Shown(NamedTuple):
    """One side's words as people read them. Tokens that differ only in their marks are one."""

    vocabulary: Vocabulary
    ids: np.ndarray  # For each of the model's tokens, or -1 for a class or a bare mark

    @staticmethod
    def of(tokens: Vocabulary, marked: bool) -> "_Shown":
        if not marked:
            return _Shown(tokens, np.arange(len(tokens)))
        spelled = ("" if token in CLASSES else plain(token) for token in tokens.words.to_strings())
        words = Ragged.of_strings(word if len(word.split()) == 1 else "" for word in spelled)
        vocabulary = Vocabulary.of_words(take(words, words.lengths > 0))
        return _Shown(vocabulary, vocabulary.ids(words).astype(np.int64))


class Dictionary:
    """p(target | source), or with `reverse` p(source | target): a pair's share of the counts."""

    def __init__(self, alignment: Artifact, reverse: bool = False) -> None:
        model = model_of(alignment)
        source, target = (Words.read(model, side) for side in SIDES)
        iteration = model.part("iteration", VERSION)
        self._lexicon, self._source, self._reverse = read_lexicon(iteration), source, reverse
        self._pseudocount = pseudocounts(source.units, target.units)[0]
        marked = "source-text" in alignment.parts
        sides = [_Shown.of(side.vocabulary, marked) for side in (source, target)]
        self._given, self._translated = sides[::-1] if reverse else sides
        self.given, self.translated = self._given.vocabulary, self._translated.vocabulary
        totals = (
            read_totals(iteration, SIDES[reverse]).pairs.read(0, len(self._given.ids)) / COUNT_UNIT
        )
        self._totals = np.bincount(self._given.ids + 1, totals)[1:]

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
        entries = self._lexicon.sizes.sum(len(self._source.vocabulary))
        words = np.arange(len(self.given))
        for band in filter(len, np.array_split(words, entries // _ENTRIES_PER_PASS + 1)):
            yield self._ranked(self._between(band[0], band[-1] + 1), top, min_probability)

    def _between(self, low: int, high: int) -> Rows:
        """The entries of the given words from `low` up to `high`."""
        wanted = (low <= self._given.ids) & (self._given.ids < high)
        units = np.arange(len(self._source.vocabulary)) if self._reverse else np.flatnonzero(wanted)
        pieces = []
        for rows in self._lexicon.fetch(units):
            entries = expand(rows.starts, rows.stops)
            sources, targets = np.repeat(rows.units, entries.lengths), rows.targets[entries.data]
            given, words = (targets, sources) if self._reverse else (sources, targets)
            shown = self._translated.ids[words]
            keys = self._given.ids[given] * len(self.translated) + shown
            piece = {"key": keys, "weights": rows.weights[entries.data]}
            pieces.append(take(piece, wanted[given] & (shown >= 0)))
        return concatenate(pieces)

    def _ranked(self, found: Rows, top: int | None, min_probability: float) -> Translations:
        views = self._source.units.views
        keys, places = np.unique(found["key"], return_inverse=True)
        counts = np.bincount(places, entry_counts(found["weights"], self._pseudocount, views))
        entries = dict(zip(("given", "words"), np.divmod(keys, len(self.translated)), strict=True))
        probabilities = np.minimum(counts / self._totals[entries["given"]], 1)
        order = np.lexsort((entries["words"], -probabilities, entries["given"]))
        given = entries["given"][order]
        ranks = np.arange(len(order)) - np.searchsorted(given, given)
        order = order[(ranks < (top or len(order))) & (probabilities[order] >= min_probability)]
        return Translations(entries["given"][order], entries["words"][order], probabilities[order])
