"""Word translation probabilities, from the links of the training corpus and of the lessons."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.phrases.table import PhraseTable
from mtcore.translator.lessons.corpus import Corpus, Reach, Side
from storage.columns import expand

# Columns of a phrase table's scores.
SOURCE_PHRASE, SOURCE_LEXICAL, TARGET_PHRASE, TARGET_LEXICAL = range(4)
# How many unlinked words the training corpus's word frequencies count for.
_UNLINKED_PRIOR = 200


class Known(NamedTuple):
    """What the phrase table knows of each word of one side of the lessons."""

    ids: np.ndarray  # or -1
    counts: np.ndarray
    tokens: int  # of the training corpus

    @staticmethod
    def of(side: Side, vocabulary: Vocabulary) -> "Known":
        ids = vocabulary.ids(side.words).astype(np.int64)
        return Known(ids, vocabulary.counts_of(ids), vocabulary.tokens)


class TrainedLinks(NamedTuple):
    """The phrase table's pairs of one word each."""

    sources: np.ndarray  # in the lessons' ids
    targets: np.ndarray  # in the table's ids
    probabilities: np.ndarray  # of the target, given the source


class Lexicon:
    def __init__(self, corpus: Corpus, table: PhraseTable) -> None:
        self.corpus, self.table = corpus, table
        self.source = Known.of(corpus.source, table.source)
        self.target = Known.of(corpus.target, table.target)

    def log_weights(
        self, source_spans: np.ndarray, target_spans: np.ndarray, trained: TrainedLinks
    ) -> Iterator[np.ndarray]:
        """The lexical weights of the pairs at these positions: of the source, then the target."""
        corpus, before = self.corpus, self.corpus.reaches[0].before
        links = np.unique(expand(*before[source_spans].T).data)
        counts = self._link_counts(links, trained)
        sides = [(corpus.source, self.source), (corpus.target, self.target)]
        for own, spans in enumerate([source_spans, target_spans]):
            (side, known), reach = sides[own], corpus.reaches[own]
            given = corpus.linked_words[1 - own][links]
            totals = sides[1 - own][1].counts[given] + self._totals[1 - own][given]
            sums = np.bincount(corpus.links[links, own], counts / totals, len(side.text))
            tokens = expand(*spans.T)
            linked = np.diff(reach.before)[tokens.data]
            unlinked = _unlinked_shares(side, reach, known)[side.text[tokens.data]]
            means = np.where(linked > 0, sums[tokens.data] / np.maximum(linked, 1), unlinked)
            yield np.add.reduceat(np.log(np.minimum(means, 1)), tokens.offsets[:-1])

    def _link_counts(self, links: np.ndarray, trained: TrainedLinks) -> np.ndarray:
        sources, targets = (words[links] for words in self.corpus.linked_words)
        counts = self._taught_counts[links].astype(np.float64)
        keys = trained.sources << 32 | trained.targets
        rows = places_in(keys, sources << 32 | self.target.ids[targets] & 0xFFFFFFFF)
        seen = rows >= 0
        counts[seen] += trained.probabilities[rows[seen]] * self.source.counts[sources[seen]]
        return counts

    @functools.cached_property
    def _taught_counts(self) -> np.ndarray:
        """For each link, the number of links between the same two words."""
        sources, targets = self.corpus.linked_words
        _, inverse, counts = np.unique(sources << 32 | targets, False, True, True)
        return counts[inverse]

    @functools.cached_property
    def _totals(self) -> list[np.ndarray]:
        """For each word of each side, its links and its unlinked tokens."""
        sides = zip((self.corpus.source, self.corpus.target), self.corpus.reaches, strict=True)
        return [np.bincount(side.text, np.maximum(np.diff(to.before), 1)) for side, to in sides]


def _unlinked_shares(side: Side, reach: Reach, known: Known) -> np.ndarray:
    counts = np.bincount(side.text[reach.high < 0], minlength=side.words.rows)
    return (counts + _UNLINKED_PRIOR * known.counts / max(known.tokens, 1)) / (
        counts.sum() + _UNLINKED_PRIOR
    )


def places_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The row of each wanted key among keys in any order, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys)
    rows = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where(keys[rows] == wanted, rows, -1)
