"""The lessons' n-grams, as a model of how they change the system's first language model.

A small model of their own would penalize every word that the lessons lack. This one scores the
ratio p'(w | h) / p(w | h), where p is the trained model and p' has the lessons' counts c added:

    p'(w | h) = (c(hw) - D + (C(h) + D T(h)) p(w | h) r) / (c(h) + C(h))

T(h) words follow h in the lessons, D is a discount, r is the ratio for h without its oldest word,
and C(h) is the count of h in the training corpus, as the trained model estimates it.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.store.automaton import Automaton, build_automaton
from mtcore.models.lm.store.model import StoredModel
from mtcore.models.lm.store.tree import BEGIN, END, UNKNOWN, Tree
from mtcore.search.features import ngrams as scoring
from mtcore.search.features.base import Fetched, Model
from mtcore.translator.lessons.lexicon import Lexicon
from storage.columns import Ragged

LEARNED_LM, TRAINED_LM = "LearnedLM0", "LM0"
ORDER = 4
DISCOUNT = 0.8
_MARKERS = [UNKNOWN, BEGIN, END]


class Ngrams(NamedTuple):
    """Row 0 is the empty n-gram. Longer ones follow shorter ones."""

    words: np.ndarray  # (n-grams, order) the newest first, then NO_WORD
    counts: np.ndarray
    contexts: np.ndarray  # the row without its newest word
    shorter: np.ndarray  # the row without its oldest word

    @staticmethod
    def of(text: np.ndarray, order: int) -> "Ngrams":
        levels = [Ngrams(np.full((1, order), NO_WORD, np.int32), *np.zeros((3, 1), np.int64))]
        ends, row_at, rows = np.arange(len(text)), np.zeros(len(text), np.int64), 1
        for length in range(1, order + 1):
            keys = row_at[ends] << 32 | text[ends - length + 1]
            _, firsts, inverse, counts = np.unique(keys, True, True, True)
            words = np.full((len(counts), order), NO_WORD, np.int32)
            words[:, :length] = text[ends[firsts, None] - np.arange(length)]
            levels.append(Ngrams(words, counts, row_at[ends[firsts] - 1], row_at[ends[firsts]]))
            row_at[ends], rows = rows + inverse, rows + len(counts)
            ends = ends[text[ends - length + 1] != BEGIN]
        ngrams = Ngrams(*map(np.concatenate, zip(*levels, strict=True)))
        # As in Kneser-Ney, a shorter n-gram counts once for each word that comes before it.
        preceded = np.bincount(ngrams.shorter[1:], minlength=rows)
        counts = np.where(preceded > 0, preceded, ngrams.counts)
        return ngrams._replace(counts=counts * (ngrams.words[:, 0] > BEGIN))


class LearnedNgrams(Model):
    """It takes the trained model's probabilities from each batch, however that got them."""

    def __init__(self, lexicon: Lexicon, trained: StoredModel, weight: float) -> None:
        self.feature = scoring.ngram_feature(LEARNED_LM, weight, "the lessons' n-grams")
        self._side, self._known = lexicon.corpus.target, lexicon.target
        self._trained_ids = trained.ids(self._side.words)
        self._trained_ids[_MARKERS] = _MARKERS
        self._ngrams = ngrams = Ngrams.of(self._side.text, ORDER)
        self._lengths = np.count_nonzero(ngrams.words != NO_WORD, axis=1)
        self._totals = np.bincount(ngrams.contexts, ngrams.counts, len(ngrams.counts))
        self._types = np.bincount(ngrams.contexts, ngrams.counts > 0, len(ngrams.counts))
        self._preorder = np.lexsort(ngrams.words.T[::-1])
        self._last: scoring.Ngrams | None = None
        self._whole: Automaton | None = None

    def prepare(self, batch: Fetched) -> scoring.NgramScorer:
        trained, ids = batch.scorers[TRAINED_LM], self._side.ids_of(batch.vocabulary.words)
        assert isinstance(trained, scoring.NgramScorer)
        # Only a model that is held whole serves two batches.
        if self._whole is None and trained.ngrams is self._last:
            self._whole = self._automaton(trained.ngrams, np.arange(len(self._trained_ids)))
        self._last = trained.ngrams
        return scoring.ngram_scorer(batch, ids, self._whole or self._automaton(trained.ngrams, ids))

    def _automaton(self, trained: scoring.Ngrams, ids: np.ndarray) -> Automaton:
        """Of the n-grams whose words are all among `ids`."""
        usable = np.isin(self._ngrams.words, [NO_WORD, *_MARKERS, *ids], kind="table")
        kept = np.asarray(usable.all(axis=1))
        oldest_first = self._ngrams.words[kept, ::-1]
        words = self._trained_ids[oldest_first[oldest_first != NO_WORD]]
        log10s = np.zeros(len(kept))
        sequences = Ragged.from_lengths(words, self._lengths[kept])
        log10s[kept] = scoring.read_in_isolation(sequences, trained)[1]
        tree = self._tree(kept, *self._ratios(kept, log10s))
        return build_automaton(tree, len(self._trained_ids), ORDER)

    def _ratios(self, kept: np.ndarray, log10s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram's ratio, and the ratio's factor for a word that never follows it."""
        ngrams, known = self._ngrams, self._known
        ratios, backoffs, trained = np.ones((3, len(kept)))
        scale = known.tokens / len(self._side.text)
        trained[0] = scale * self._totals[0]
        sentences = scale * (len(self._side.starts) - 1)
        backoffs[0] = trained[0] / (trained[0] + self._totals[0])
        for length in range(1, ORDER + 1):
            rows = np.flatnonzero(kept & (self._lengths == length))
            contexts, words = ngrams.contexts[rows], ngrams.words[rows, 0]
            probabilities = 10 ** np.maximum(log10s[rows] - log10s[contexts], -30)
            own = np.maximum(ngrams.counts[rows] - DISCOUNT * (length > 1), 0)
            ratios[rows] = own / probabilities / (self._totals[contexts] + trained[contexts])
            ratios[rows] += backoffs[contexts] * ratios[ngrams.shorter[rows]]
            if length == 1:
                trained[rows] = np.where(words == BEGIN, sentences, known.counts[words])
            else:
                trained[rows] = trained[contexts] * probabilities
            followed = rows[self._totals[rows] > 0]
            left = trained[followed] + DISCOUNT * self._types[followed]
            backoffs[followed] = left / (trained[followed] + self._totals[followed])
        return ratios, backoffs

    def _tree(self, kept: np.ndarray, ratios: np.ndarray, backoffs: np.ndarray) -> Tree:
        ngrams = self._ngrams
        ordered = self._preorder[kept[self._preorder]]
        contexts, entries = ordered[(self._totals[ordered] > 0)], ordered[1:]
        node_of = np.zeros(len(kept), np.int64)
        node_of[contexts] = np.arange(len(contexts))
        entries = entries[np.argsort(node_of[ngrams.contexts[entries]], kind="stable")]
        fanouts = np.bincount(node_of[ngrams.contexts[entries]], minlength=len(contexts))
        fanouts[0] += 1  # for UNKNOWN, which stands for every word that the lessons lack
        return Tree(
            self._lengths[contexts].astype(np.uint8),
            ngrams.words[contexts, self._lengths[contexts] - 1].astype(np.int32),
            np.log10(backoffs[contexts], dtype=np.float32),
            fanouts.astype(np.int32),
            np.append(UNKNOWN, ngrams.words[entries, 0]).astype(np.int32),
            np.log10(np.append(backoffs[0], ratios[entries]), dtype=np.float32),
        )
