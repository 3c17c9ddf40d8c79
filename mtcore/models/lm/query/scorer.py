"""Scores batches of sentences with a stored model."""

import math
import threading
from typing import Any

import numpy as np

from mtcore.models.lm.query import loading, probing
from mtcore.models.lm.query.probing import Tables
from mtcore.models.lm.query.sentences import Totals, add_up, mark_sentences
from mtcore.models.lm.store.model import StoredModel
from storage.columns import Ragged

# Reading the pages for one n-gram takes about as long as loading this many n-grams.
_NGRAMS_PER_LOOKUP = 10_000
_ALWAYS_LOADED = 1_000_000
_LARGE = 100_000_000  # n-grams


class Scorer:
    """Reads what each batch needs, until loading the whole model would have been cheaper.

    So the first answer comes at once. A model that needs more than `memory` is never loaded.
    """

    def __init__(self, model: StoredModel, memory: float = math.inf) -> None:
        self.model = model
        self.fits = probing.table_bytes(model.ngrams) <= memory
        self._memory = memory
        self._patience = sum(model.ngrams) - _ALWAYS_LOADED if self.fits else math.inf
        # No batch reads more than all pages, which for a large model is far less than loading it.
        self._most_cost = sum(model.ngrams) / 3 if sum(model.ngrams) > _LARGE else math.inf
        self._whole: Tables | None = None
        self._loading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.model, self._memory)

    def load(self) -> Tables:
        with self._loading:
            if self._whole is None:
                self._whole = loading.whole_tables(self.model)
                self.model.holds_words = True
            return self._whole

    def mark(self, lines: Ragged, bos: bool = True, eos: bool = True) -> np.ndarray:
        """The lines as the tokens that `score_tokens` takes."""
        return mark_sentences(*self.model.encode(lines), bos, eos)

    def score_tokens(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each token's log10 probability, and the length of the n-gram that gave it."""
        tables = self._whole
        if tables is None:
            cost = len(tokens) * self.model.order * _NGRAMS_PER_LOOKUP
            self._patience -= min(cost, self._most_cost)
            tables = self.load() if self._patience < 0 else loading.tables_for(self.model, tokens)
        return probing.score_tokens(tables, tokens)

    def score_lines(self, lines: Ragged, bos: bool = True, eos: bool = True) -> Totals:
        tokens = self.mark(lines, bos, eos)
        return add_up(tokens, self.score_tokens(tokens)[0], lines.rows)
