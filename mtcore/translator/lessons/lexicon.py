"""Word translation probabilities, from the links of the training corpus and of the lessons."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.phrases.table import PhraseTable
from mtcore.translator.lessons.corpus import ByWord, LessonCorpus, LessonSide, Reach
from mtcore.translator.lessons.growing import Growing, KeyRows
from storage.columns import expand

# Columns of a phrase table's scores.
SOURCE_PHRASE, SOURCE_LEXICAL, TARGET_PHRASE, TARGET_LEXICAL = range(4)
# How many unlinked words the training corpus's word frequencies count for.
_UNLINKED_PRIOR = 200


class WordCounts:
    """What the phrase table knows of each word of one side, and how the lessons link it."""

    def __init__(self, side: LessonSide, vocabulary: Vocabulary) -> None:
        self.side, self.tokens = side, vocabulary.tokens  # of the training corpus
        self._ids = ByWord(side, vocabulary.ids)
        self._counts = ByWord(side, lambda words: vocabulary.counts_of(vocabulary.ids(words)))
        self._totals, self._unlinked = Growing(), Growing()

    @property
    def ids(self) -> np.ndarray:
        """In the table, or -1."""
        return self._ids.values

    @property
    def counts(self) -> np.ndarray:
        """In the training corpus."""
        return self._counts.values

    def count(self, places: np.ndarray, reach: Reach, sign: int) -> None:
        words, links = self.side.text[places], reach.before[places + 1] - reach.before[places]
        np.add.at(self._totals.pad(self.side.words.rows), words, sign * np.maximum(links, 1))
        np.add.at(self._unlinked.pad(self.side.words.rows), words[links == 0], sign)

    def totals(self, words: np.ndarray) -> np.ndarray:
        """Each word's links and its unlinked tokens, in training and in the lessons."""
        return self.counts[words] + self._totals.values[words]

    def unlinked_shares(self, words: np.ndarray) -> np.ndarray:
        unlinked, prior = self._unlinked.values, self.counts[words] / max(self.tokens, 1)
        return (unlinked[words] + _UNLINKED_PRIOR * prior) / (unlinked.sum() + _UNLINKED_PRIOR)


class TrainedLinks(NamedTuple):
    """The phrase table's pairs of one word each."""

    sources: np.ndarray  # in the lessons' ids
    targets: np.ndarray  # in the table's ids
    probabilities: np.ndarray  # of the target, given the source


class Lexicon:
    def __init__(self, corpus: LessonCorpus, table: PhraseTable) -> None:
        self.corpus, self.table = corpus, table
        self.source = WordCounts(corpus.source, table.source)
        self.target = WordCounts(corpus.target, table.target)
        self._word_pairs, self._taught = KeyRows(), Growing()

    def count(self, sentences: np.ndarray, sign: int) -> None:
        """Add the links of these pairs as they are now shown, or with a `sign` of -1 subtract."""
        corpus, starts = self.corpus, self.corpus.source.starts
        for words, reach in zip((self.source, self.target), corpus.reaches, strict=True):
            words.count(words.side.places(sentences), reach, sign)
        before = corpus.reaches[0].before
        links = expand(before[starts[sentences]], before[starts[sentences + 1]]).data
        sources, targets = corpus.linked_words(links)
        keys, counts = np.unique(sources << 32 | targets, return_counts=True)
        size = len(self._taught.values)
        rows, is_new = self._word_pairs.add(keys, size)
        self._taught.pad(size + int(is_new.sum()))[rows] += sign * counts

    def log_weights(
        self, source_spans: np.ndarray, target_spans: np.ndarray, trained: TrainedLinks
    ) -> Iterator[np.ndarray]:
        """The lexical weights of the pairs at these positions: of the source, then the target."""
        corpus, sides = self.corpus, (self.source, self.target)
        links = np.unique(expand(*corpus.reaches[0].before[source_spans].T).data)
        words = corpus.linked_words(links)
        counts = self._link_counts(*words, trained)
        for own, spans in enumerate([source_spans, target_spans]):
            tokens, before = expand(*spans.T), corpus.reaches[own].before
            places, place_of = np.unique(tokens.data, return_inverse=True)
            shares = counts / sides[1 - own].totals(words[1 - own])
            sums = np.bincount(
                np.searchsorted(places, corpus.links[links, own]), shares, len(places)
            )
            linked = before[places + 1] - before[places]
            unlinked = sides[own].unlinked_shares(sides[own].side.text[places])
            means = np.where(linked > 0, sums / np.maximum(linked, 1), unlinked)
            yield np.add.reduceat(np.log(np.minimum(means, 1))[place_of], tokens.offsets[:-1])

    def _link_counts(
        self, sources: np.ndarray, targets: np.ndarray, trained: TrainedLinks
    ) -> np.ndarray:
        taught = self._word_pairs.find(sources << 32 | targets)
        counts = self._taught.values[taught].astype(np.float64)
        keys = trained.sources << 32 | trained.targets
        rows = places_in(keys, sources << 32 | self.target.ids[targets] & 0xFFFFFFFF)
        seen = rows >= 0
        counts[seen] += trained.probabilities[rows[seen]] * self.source.counts[sources[seen]]
        return counts


def places_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The row of each wanted key among keys in any order, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys)
    rows = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where(keys[rows] == wanted, rows, -1)
