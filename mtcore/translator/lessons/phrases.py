"""The lessons as a source of options, scored as if they had been in the training corpus.

Their counts are added to the phrase table's, so the system's own weights still fit. A source phrase
that the lessons hold gets all its pairs from here, since its trained ones become less likely.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np

from mtcore.models.lm.store.tree import UNKNOWN
from mtcore.models.phrases.scoring import ORIENTATION_PRIOR
from mtcore.models.phrases.settings import FOR_SYSTEMS
from mtcore.models.phrases.steps import COUNT_BINS
from mtcore.models.phrases.table import PROBABILITIES, REORDERING_SCORES
from mtcore.search.beam.records import ORIENTATIONS
from mtcore.search.options.base import LINK, Options, Request, listed_options
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.search.weights import REORDERING, Feature
from mtcore.translator.lessons.extraction import Extracted, extract, pair_keys, phrase_counts
from mtcore.translator.lessons.lexicon import (
    SOURCE_LEXICAL,
    SOURCE_PHRASE,
    TARGET_LEXICAL,
    TARGET_PHRASE,
    Lexicon,
    TrainedLinks,
    places_in,
)
from storage.columns import Ragged, Rows, concatenate, expand, offsets_of, take, take_spans

# Its scores: that the lessons hold the pair; its target words; that it is their latest for its
# source phrase, over the size of that lesson; and its corrected words.
LEARNED = "Learned0"
# What a pair loses of a count of 1, 2, and 3 or more: about what Kneser-Ney takes in training.
DISCOUNTS = (0.85, 1.15, 1.4)
_TARGET, _SOURCE, _PAIR = range(3)  # columns of a phrase table's counts


class LearnedPhrases:
    """`term_places` gives the places where the lessons show a source word with its new term.

    The corpus changes only while `lock` is held, and `forget` is then called.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        term_places: Callable[[str], list[int]],
        weights: Sequence[float],
        lock: AbstractContextManager[object],
    ) -> None:
        self._lexicon, self._corpus, self._table = lexicon, lexicon.corpus, lexicon.table
        self._term_places, self._lock = term_places, lock
        self.features = [Feature(LEARNED, tuple(weights), tuned=False)]
        self.forget()

    def forget(self) -> None:
        self._last: tuple[Ragged, Options | None] = Ragged.of_lists([]), None

    def fetch(self, request: Request) -> Options:
        """The decoder asks twice, before and after it rewrites unknown words."""
        with self._lock:
            ids, corrected = self._ids(request.sentences.words)
            sentences, (asked, options) = Ragged(ids, request.sentences.offsets), self._last
            if not all(map(np.array_equal, sentences, asked)):
                options = self._options(sentences, corrected)
                self._last = sentences, options
        if options is None:
            return listed_options(request, [])
        return options if request.links else options._replace(links=None)

    def _ids(self, words: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """And the sorted places of the terms among them.

        A term matches in any case. So does a new word, whose usual case no text step can know.
        """
        side, spellings = self._corpus.source, words.to_strings()
        ids, places = side.ids_of(words), {x: self._term_places(x) for x in set(spellings)}
        for at in np.flatnonzero((ids == UNKNOWN) & (self._table.source.ids(words) < 0)):
            ids[at] = side.id_of(spellings[at].lower()) or side.id_of(spellings[at].capitalize())
        for at, word in enumerate(spellings):
            if places[word] and ids[at] not in side.text[places[word]]:
                ids[at] = side.text[places[word][-1]]
        return ids, np.unique([place for own in places.values() for place in own])

    def _options(self, sentences: Ragged, corrected: np.ndarray) -> Options | None:
        corpus, table = self._corpus, self._table
        taught = extract(corpus, sentences, table.max_length)
        if taught is None:
            return None
        old = self._trained_pairs(taught.sources)
        word_pairs = _word_pairs(taught.sources, old)
        new = self._taught_pairs(taught, old, word_pairs)
        new[LEARNED] = self._own_scores(taught, corrected)
        old[LEARNED] = np.zeros((len(old["phrase"]), new[LEARNED].shape[1]))
        old = take(old, np.setdiff1d(np.arange(len(old["phrase"])), new.pop("trained")))
        before = old.pop("counts")[:, _SOURCE]
        added = np.bincount(taught.phrases, taught.counts)[old["phrase"]]
        old["scores"][:, TARGET_PHRASE] += np.log(before / (before + added))

        used, ids = np.unique(old["target"].data, return_inverse=True)
        old["target"] = Ragged(corpus.target.words.rows + ids, old["target"].offsets)
        spellings = concatenate([corpus.target.words, table.target.spellings(used)])
        pairs = concatenate([new, old])
        order = np.lexsort((-pairs["scores"][:, TARGET_PHRASE], pairs["phrase"]))
        ranks = np.arange(len(order)) - np.searchsorted(*[pairs["phrase"][order]] * 2)
        pairs = take(pairs, order[(ranks < FOR_SYSTEMS.limit) | (pairs[LEARNED][order, -1] > 0)])
        scores = {PHRASE_SCORES: pairs["scores"], LEARNED: pairs[LEARNED]}
        scores[REORDERING.name] = pairs["reordering"]
        starts, links = offsets_of(np.bincount(pairs["phrase"])), pairs["links"]
        links = Ragged(links.data.astype(LINK), links.offsets)
        return Options(taught.spans, starts, pairs["target"], spellings, scores, links)

    def _trained_pairs(self, sources: Ragged) -> Rows:
        """The table's rows for these phrases, with the "phrase" that each belongs to."""
        table, ids = self._table, Ragged(self._lexicon.source.ids[sources.data], sources.offsets)
        known = np.flatnonzero(np.minimum.reduceat(ids.data, ids.offsets[:-1]) >= 0)
        rows, starts, stops = table.table.lookup(
            table.packing.pack_rows(take(ids, known))
        ).in_order()
        rows.pop("key")
        rows.setdefault("reordering", np.zeros((len(rows["scores"]), REORDERING_SCORES)))
        return rows | {"phrase": np.repeat(known, stops - starts)}

    def _taught_pairs(self, taught: Extracted, old: Rows, word_pairs: TrainedLinks) -> Rows:
        """With the row of `old` that each was "trained" as, or -1."""
        corpus, known, count = self._corpus, self._lexicon.target, len(taught.phrases)
        targets = take_spans(corpus.target.text, *taught.target_spans.T)
        keys = pair_keys(taught.phrases, Ragged(known.ids[targets.data], targets.offsets))
        rows = places_in(pair_keys(old["phrase"], old["target"]), keys)
        seen, trained = rows >= 0, take(old, rows[rows >= 0])

        added = np.empty((count, 3))
        added[:, _PAIR] = taught.counts
        added[:, _SOURCE] = np.bincount(taught.phrases, taught.counts)[taught.phrases]
        added[:, _TARGET] = np.maximum(phrase_counts(corpus.target, targets), taught.counts)
        before = np.zeros((count, 3))
        totals = np.zeros(taught.sources.rows)
        totals[old["phrase"]] = old["counts"][:, _SOURCE]
        before[:, _SOURCE] = totals[taught.phrases]
        before[:, _TARGET] = self._target_counts(targets, added[:, _TARGET] - taught.counts)
        before[seen] = trained["counts"]
        counts = before + added

        scores = np.zeros((count, self._table.score_count))
        pair = np.rint(counts[:, _PAIR]).astype(np.int64)
        smoothed = counts[:, _PAIR] - np.take(DISCOUNTS, pair - 1, mode="clip")
        scores[:, SOURCE_PHRASE] = np.log(smoothed / counts[:, _TARGET])
        scores[:, TARGET_PHRASE] = np.log(smoothed / counts[:, _SOURCE])
        lexical = self._lexicon.log_weights(taught.source_spans, taught.target_spans, word_pairs)
        scores[:, SOURCE_LEXICAL], scores[:, TARGET_LEXICAL] = lexical
        bins = np.searchsorted(COUNT_BINS, pair)[:, None]
        scores[:, PROBABILITIES:] = bins == np.arange(scores.shape[1] - PROBABILITIES)

        turns = np.full((count, REORDERING_SCORES), ORIENTATION_PRIOR)
        prior = ORIENTATIONS * ORIENTATION_PRIOR
        turns[seen] = np.exp(trained["reordering"]) * (before[seen, _PAIR, None] + prior)
        reordering = np.log((turns + taught.orientations) / (counts[:, _PAIR, None] + prior))
        return {
            "phrase": taught.phrases,
            "target": targets,
            "scores": scores,
            "reordering": reordering * (self._table.reordering != "none"),
            "links": self._links(taught),
            "trained": rows,
        }

    def _target_counts(self, targets: Ragged, other_uses: np.ndarray) -> np.ndarray:
        """An estimate for the training corpus, whose table cannot be looked up by target."""
        known = self._lexicon.target
        rarest = np.minimum.reduceat(known.counts[targets.data], targets.offsets[:-1])
        scaled = other_uses * known.tokens / self._corpus.target.counts.sum()
        return np.where(targets.lengths == 1, rarest, np.minimum(rarest, scaled))

    def _links(self, taught: Extracted) -> Ragged:
        corpus = self._corpus
        rows = expand(*corpus.reaches[0].before[taught.source_spans].T)
        origins = np.column_stack([taught.source_spans[:, 0], taught.target_spans[:, 0]])
        links = corpus.links[rows.data] - np.repeat(origins, rows.lengths, axis=0)
        return Ragged(links.ravel(), 2 * rows.offsets)

    def _own_scores(self, taught: Extracted, corrected: np.ndarray) -> np.ndarray:
        corpus, (starts, stops) = self._corpus, taught.source_spans.T
        latest = np.zeros(taught.sources.rows, np.int64)
        np.maximum.at(latest, taught.phrases, starts)
        recency = (starts == latest[taught.phrases]) / corpus.lesson_sizes[starts]
        return np.column_stack(
            [
                np.ones(len(starts)),
                np.diff(taught.target_spans),
                recency,
                np.searchsorted(corrected, stops) - np.searchsorted(corrected, starts),
            ]
        )


def _word_pairs(sources: Ragged, trained: Rows) -> TrainedLinks:
    single = (sources.lengths[trained["phrase"]] == 1) & (trained["target"].lengths == 1)
    rows = take(trained, single)
    words = sources.data[sources.offsets[rows["phrase"]]]
    return TrainedLinks(words, rows["target"].data, np.exp(rows["scores"][:, TARGET_LEXICAL]))
