"""The lessons as a source of options, scored as if they had been in the training corpus.

Their counts are added to the phrase table's, so the system's own weights still fit. A source phrase
that the lessons hold gets all its pairs from here, since its trained ones become less likely.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise, product

import numpy as np

from mtcore.models.lm.store.tree import UNKNOWN
from mtcore.models.phrases.scoring import COUNT_BINS, ORIENTATION_PRIOR
from mtcore.models.phrases.settings import FOR_SYSTEMS
from mtcore.models.phrases.table import PROBABILITIES, REORDERING_SCORES
from mtcore.search.beam.records import ORIENTATIONS
from mtcore.search.options.base import LINK, Listed, Options, Request, listed_options
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.search.weights import REORDERING, Feature
from mtcore.translator.lessons.agreement import Term
from mtcore.translator.lessons.changes import alike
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
from mtcore.translator.lessons.terms import Terms
from storage.columns import Ragged, Rows, concatenate, expand, offsets_of, take, take_spans

LEARNED = "Learned0"  # the feature that counts a pair's terms
# What a pair loses of a count of 1, 2, and 3 or more: about what Kneser-Ney takes in training.
DISCOUNTS = (0.85, 1.15, 1.4)
_TERM_LOG_PROBABILITY = -1.0  # so that a longer phrase of the lessons that has the term can win
_TARGET, _SOURCE, _PAIR = range(3)  # columns of a phrase table's counts


class TermOptions:
    """Each term as an option of its own, so that it needs no phrase of the lessons."""

    features: Sequence[Feature] = ()

    def __init__(self, terms: Terms, scores: int, lock: AbstractContextManager[object]) -> None:
        self._terms, self._lock = terms, lock
        self._scores = [_TERM_LOG_PROBABILITY] * PROBABILITIES + [0] * (scores - PROBABILITIES)

    def fetch(self, request: Request) -> Options:
        words = [word.casefold() for word in request.sentences.words.to_strings()]
        options = []
        with self._lock:
            for row, (low, high) in enumerate(pairwise(request.sentences.offsets.tolist())):
                for start, term in _terms_in(words[low:high], self._terms):
                    size = len(term.source)
                    for target in term.targets:
                        links = list(product(range(size), range(len(target))))
                        scores = {PHRASE_SCORES: self._scores, LEARNED: [1.0]}
                        options.append(Listed(row, start, start + size, target, links, scores))
        return listed_options(request, options)


def _terms_in(words: Sequence[str], terms: Terms) -> list[tuple[int, Term]]:
    """Where each starts, among words in lower case."""
    found = []
    for at, word in enumerate(words):
        if term := terms.term(word):
            source = [each.casefold() for each in term.source]
            start = at - source.index(word)
            if start >= 0 and list(words[start : start + len(source)]) == source:
                found.append((start, term))
    return list(dict.fromkeys(found))


class LearnedPhrases:
    """The corpus and the terms change only while `lock` is held, and `forget` is then called."""

    def __init__(
        self,
        lexicon: Lexicon,
        terms: Terms,
        weight: float,
        lock: AbstractContextManager[object],
    ) -> None:
        self._lexicon, self._corpus, self._table = lexicon, lexicon.corpus, lexicon.table
        self._terms, self._lock = terms, lock
        self.features = [Feature(LEARNED, (weight,), tuned=False)]
        self.forget()

    def forget(self) -> None:
        self._last: tuple[Ragged, Options | None] = Ragged.of_lists([]), None

    def fetch(self, request: Request) -> Options:
        """The decoder asks twice, before and after it rewrites unknown words."""
        with self._lock:
            sentences = Ragged(self._ids(request.sentences.words), request.sentences.offsets)
            asked, options = self._last
            if not all(map(np.array_equal, sentences, asked)):
                options = self._options(sentences)
                self._last = sentences, options
        if options is None:
            return listed_options(request, [])
        return options if request.links else options._replace(links=None)

    def _ids(self, words: Ragged) -> np.ndarray:
        """The text steps cannot know a new word's usual case, so its other cases match too."""
        side = self._corpus.source
        ids = side.ids_of(words)
        new = np.flatnonzero((ids == UNKNOWN) & (self._table.source.ids(words) < 0))
        for at, word in zip(new, take(words, new).to_strings(), strict=True):
            ids[at] = side.id_of(word.lower()) or side.id_of(word.capitalize())
        return ids

    def _options(self, sentences: Ragged) -> Options | None:
        corpus, table = self._corpus, self._table
        taught = extract(corpus, sentences, table.max_length)
        if taught is None:
            return None
        old = self._trained_pairs(taught.sources)
        word_pairs = _word_pairs(taught.sources, old)
        new = self._taught_pairs(taught, old, word_pairs)
        new[LEARNED] = self._terms_kept(taught)[:, None]
        old[LEARNED] = np.zeros((len(old["phrase"]), 1))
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
        pairs = take(pairs, order[(ranks < FOR_SYSTEMS.limit) | (pairs[LEARNED][order, 0] > 0)])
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

    def _terms_kept(self, taught: Extracted) -> np.ndarray:
        """For each pair, how many of its source's terms its target has."""
        corpus, kept = self._corpus, np.zeros(len(taught.phrases))
        words = [word.casefold() for word in corpus.source.spell(taught.sources.data)]
        for phrase, (low, high) in enumerate(pairwise(taught.sources.offsets.tolist())):
            if terms := _terms_in(words[low:high], self._terms):
                for row in range(*np.searchsorted(taught.phrases, [phrase, phrase + 1])):
                    target = corpus.target.spell(
                        corpus.target.text[slice(*taught.target_spans[row])]
                    )
                    kept[row] = sum(any(alike(x, term.head) for x in target) for _, term in terms)
        return kept


def _word_pairs(sources: Ragged, trained: Rows) -> TrainedLinks:
    single = (sources.lengths[trained["phrase"]] == 1) & (trained["target"].lengths == 1)
    rows = take(trained, single)
    words = sources.data[sources.offsets[rows["phrase"]]]
    return TrainedLinks(words, rows["target"].data, np.exp(rows["scores"][:, TARGET_LEXICAL]))
