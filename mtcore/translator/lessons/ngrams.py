"""The lessons' n-grams, as a model of how they change the system's first language model.

A small model of their own would penalize every word that the lessons lack. This one scores the
ratio p'(w | h) / p(w | h), where p is the trained model and p' has the lessons' counts c added:

    p'(w | h) = (c(hw) - D + (C(h) + D T(h)) p(w | h) r) / (c(h) + C(h))

T(h) words follow h in the lessons, D is a discount, r is the ratio for h without its oldest word,
and C(h) is the count of h in the training corpus, as the trained model estimates it.
"""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.store.automaton import build_automaton
from mtcore.models.lm.store.model import StoredModel
from mtcore.models.lm.store.tree import BEGIN, END, UNKNOWN, Tree
from mtcore.search.features import ngrams as scoring
from mtcore.search.features.base import Fetched, Model
from mtcore.translator.lessons.corpus import ByWord
from mtcore.translator.lessons.growing import Growing, KeyRows
from mtcore.translator.lessons.lexicon import WordCounts
from storage.columns import Ragged

LEARNED_LM, TRAINED_LM = "LearnedLM0", "LM0"
ORDER = 4
DISCOUNT = 0.8
_MARKERS = [UNKNOWN, BEGIN, END]


class Ngrams(NamedTuple):
    """Row 0 is the empty n-gram. Every n-gram follows those that it holds."""

    words: np.ndarray  # (n-grams, ORDER) the newest first, then NO_WORD
    contexts: np.ndarray  # the row without its newest word
    shorter: np.ndarray  # the row without its oldest word
    occurrences: np.ndarray
    preceded: np.ndarray  # by how many distinct words
    counts: np.ndarray  # as in Kneser-Ney: `preceded`, or where that is 0, `occurrences`
    totals: np.ndarray  # of the counts of the n-grams whose context it is
    types: np.ndarray  # how many of those there are


class NgramCounts:
    """Those of a text to which sentences are added, and from which they are taken away."""

    def __init__(self) -> None:
        self._rows = KeyRows()
        self._columns = [Growing([[NO_WORD] * ORDER], np.int32)]
        self._columns += [Growing([0], np.int32) for _ in Ngrams._fields[1:]]

    @property
    def all(self) -> Ngrams:
        return Ngrams(*(column.values for column in self._columns))

    def count(self, text: np.ndarray, sign: int) -> None:
        """Add the sentences of `text`, or with a `sign` of -1 subtract them."""
        ends, row_at, levels = np.arange(len(text)), np.zeros(len(text), np.int64), []
        for length in range(1, ORDER + 1):
            keys = row_at[ends] << 32 | text[ends - length + 1]
            keys, firsts, inverse, counts = np.unique(keys, True, True, True)
            rows, is_new = self._rows.add(keys, len(self.all.words))
            new = ends[firsts[is_new]]
            words = np.full((len(new), ORDER), NO_WORD)
            words[:, :length] = text[new[:, None] - np.arange(length)]
            added = [words, row_at[new - 1], row_at[new], *np.zeros((5, len(new)))]
            for column, more in zip(self._columns, added, strict=True):
                column.extend(more)
            levels.append((rows, sign * counts))
            row_at[ends] = rows[inverse]
            ends = ends[text[ends - length + 1] != BEGIN]
        self._change(*map(np.concatenate, zip(*levels, strict=True)))

    def _change(self, rows: np.ndarray, occurrences: np.ndarray) -> None:
        ngrams = self.all
        before = ngrams.occurrences[rows]
        ngrams.occurrences[rows] = after = before + occurrences.astype(np.int32)
        np.add.at(ngrams.preceded, ngrams.shorter[rows], np.sign(after) - np.sign(before))
        before, preceded = ngrams.counts[rows], ngrams.preceded[rows]
        after = np.where(preceded > 0, preceded, after) * (ngrams.words[rows, 0] > BEGIN)
        ngrams.counts[rows] = after
        np.add.at(ngrams.totals, ngrams.contexts[rows], after - before)
        np.add.at(ngrams.types, ngrams.contexts[rows], np.sign(after) - np.sign(before))

    def among(self, ids: np.ndarray, words: int) -> Ngrams:
        """Those that occur and hold no other words than `ids`, which are below `words`."""
        ngrams, usable = self.all, np.zeros(words + 1, bool)
        usable[ids] = usable[[NO_WORD, *_MARKERS]] = True
        rows = np.flatnonzero(usable[ngrams.words[:, 0]])
        for age in range(1, ORDER):
            rows = rows[usable[ngrams.words[rows, age]]]
        rows = np.append(0, rows[ngrams.occurrences[rows] > 0])
        some = Ngrams(*(column[rows] for column in ngrams))
        contexts, shorter = np.searchsorted(rows, [some.contexts, some.shorter])
        return some._replace(contexts=contexts, shorter=shorter)


class LearnedNgrams(Model):
    """It takes the trained model's probabilities from each batch, however that got them.

    The counts change only while `lock` is held.
    """

    def __init__(
        self,
        counts: NgramCounts,
        words: WordCounts,
        trained: StoredModel,
        weight: float,
        lock: AbstractContextManager[object],
    ) -> None:
        self.feature = scoring.ngram_feature(LEARNED_LM, weight, "the lessons' n-grams")
        self._counts, self._known, self._lock = counts, words, lock
        self._trained_ids = ByWord(words.side, trained.ids)

    def prepare(self, batch: Fetched) -> scoring.NgramScorer:
        trained, side = batch.scorers[TRAINED_LM], self._known.side
        assert isinstance(trained, scoring.NgramScorer)
        with self._lock:
            ids, size = side.ids_of(batch.vocabulary.words), side.words.rows
            ngrams = self._counts.among(ids, size)
            lengths = np.count_nonzero(ngrams.words != NO_WORD, axis=1)
            words = ngrams.words[:, ::-1][ngrams.words[:, ::-1] != NO_WORD]
            words = np.where(words > END, self._trained_ids.values[words], words).astype(np.int32)
            sequences = Ragged.from_lengths(words, lengths)
            log10s = scoring.read_in_isolation(sequences, trained.ngrams)[1]
            ratios = self._ratios(ngrams, lengths, log10s)
        automaton = build_automaton(_tree(ngrams, lengths, *ratios), size, ORDER)
        return scoring.ngram_scorer(batch, ids, automaton)

    def _ratios(
        self, ngrams: Ngrams, lengths: np.ndarray, log10s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram's ratio, and the ratio's factor for a word that never follows it."""
        known, totals = self._known, ngrams.totals
        ratios, backoffs, trained = np.ones((3, len(lengths)))
        scale = max(known.tokens, 1) / max(known.side.counts.sum(), 1)
        trained[0] = scale * max(totals[0], 1)
        sentences = scale * known.side.counts[BEGIN]
        backoffs[0] = trained[0] / (trained[0] + totals[0])
        for length in range(1, ORDER + 1):
            rows = np.flatnonzero(lengths == length)
            contexts, words = ngrams.contexts[rows], ngrams.words[rows, 0]
            probabilities = 10 ** np.maximum(log10s[rows] - log10s[contexts], -30)
            own = np.maximum(ngrams.counts[rows] - DISCOUNT * (length > 1), 0)
            ratios[rows] = own / probabilities / (totals[contexts] + trained[contexts])
            ratios[rows] += backoffs[contexts] * ratios[ngrams.shorter[rows]]
            if length == 1:
                trained[rows] = np.where(words == BEGIN, sentences, known.counts[words])
            else:
                trained[rows] = trained[contexts] * probabilities
            followed = rows[totals[rows] > 0]
            left = trained[followed] + DISCOUNT * ngrams.types[followed]
            backoffs[followed] = left / (trained[followed] + totals[followed])
        return ratios, backoffs


def _tree(ngrams: Ngrams, lengths: np.ndarray, ratios: np.ndarray, backoffs: np.ndarray) -> Tree:
    entries = np.lexsort(ngrams.words.T[::-1])[1:]
    contexts = np.append(0, entries[ngrams.totals[entries] > 0])
    node_of = np.zeros(len(lengths), np.int64)
    node_of[contexts] = np.arange(len(contexts))
    entries = entries[np.argsort(node_of[ngrams.contexts[entries]], kind="stable")]
    fanouts = np.bincount(node_of[ngrams.contexts[entries]], minlength=len(contexts))
    fanouts[0] += 1  # for UNKNOWN, which stands for every word that the lessons lack
    return Tree(
        lengths[contexts].astype(np.uint8),
        ngrams.words[contexts, lengths[contexts] - 1].astype(np.int32),
        np.log10(backoffs[contexts], dtype=np.float32),
        fanouts.astype(np.int32),
        np.append(UNKNOWN, ngrams.words[entries, 0]).astype(np.int32),
        np.log10(np.append(backoffs[0], ratios[entries]), dtype=np.float32),
    )
