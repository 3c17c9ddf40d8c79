"""Scores batches of sentences, and adds the scores up to a perplexity."""

import math
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from mtcore.lm.query import loading, probing
from mtcore.lm.query.probing import Tables
from mtcore.lm.query.sentences import Totals, add_up, mark_sentences
from mtcore.lm.store.model import StoredModel
from storage.columns import Ragged

SCORE_PLACES = 6
# Reading the pages for one n-gram takes about as long as loading this many n-grams.
_NGRAMS_PER_LOOKUP = 10_000
_ALWAYS_LOADED = 1_000_000
_LARGEST_EXPONENT = 300.0


class Scorer:
    """Reads what each batch needs, until loading the whole model would have been cheaper.

    So the first answer comes at once. A model that needs more than `memory` is never loaded.
    """

    def __init__(self, model: StoredModel, memory: float = math.inf) -> None:
        self.model = model
        self.fits = probing.table_bytes(model.ngrams) <= memory
        self._memory = memory
        self._patience = sum(model.ngrams) - _ALWAYS_LOADED if self.fits else math.inf
        self._whole: Tables | None = None
        self._loading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.model, self._memory)

    def load(self) -> Tables:
        with self._loading:
            if self._whole is None:
                self._whole = loading.whole_tables(self.model)
            return self._whole

    def mark(self, lines: Ragged, bos: bool = True, eos: bool = True) -> np.ndarray:
        """The lines as the tokens that `score_tokens` takes."""
        return mark_sentences(*self.model.words.encode(lines), bos, eos)

    def score_tokens(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each token's log10 probability, and the length of the n-gram that gave it."""
        tables = self._whole
        if tables is None:
            self._patience -= len(tokens) * self.model.order * _NGRAMS_PER_LOOKUP
            tables = self.load() if self._patience < 0 else loading.tables_for(self.model, tokens)
        return probing.score_tokens(tables, tokens)

    def score_lines(self, lines: Ragged, bos: bool = True, eos: bool = True) -> Totals:
        tokens = self.mark(lines, bos, eos)
        return add_up(tokens, self.score_tokens(tokens)[0], lines.rows)


def perplexities(totals: Totals) -> np.ndarray:
    return 10 ** np.minimum(-totals.scores / np.maximum(totals.tokens, 1), _LARGEST_EXPONENT)


@dataclass(frozen=True)
class Perplexity:
    """Sums over sentences. Scores are in millionths, so that they add up alike in any order."""

    sentences: int = 0
    tokens: int = 0
    unknown: int = 0
    score: int = 0
    unknown_score: int = 0

    @staticmethod
    def of(totals: Totals) -> "Perplexity":
        scores = (np.rint(each * 10**SCORE_PLACES).astype(np.int64) for each in totals[:2])
        sums = (int(each.sum()) for each in (totals.tokens, totals.unknown, *scores))
        return Perplexity(len(totals.scores), *sums)

    def __add__(self, other: "Perplexity") -> "Perplexity":
        return Perplexity(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def with_unknown(self) -> float:
        return _perplexity(self.score, self.tokens)

    @property
    def without_unknown(self) -> float:
        return _perplexity(self.score - self.unknown_score, self.tokens - self.unknown)

    @property
    def unknown_share(self) -> float:
        return self.unknown / max(self.tokens - self.sentences, 1)

    def facts(self) -> dict[str, str]:
        return {
            "Perplexity": f"{self.with_unknown:.3f}",
            "Perplexity without unknown words": f"{self.without_unknown:.3f}",
            "Unknown words": f"{self.unknown} ({self.unknown_share:.2%} of the words)",
            "Tokens, with sentence ends": f"{self.tokens}",
        }


def _perplexity(score: int, tokens: int) -> float:
    return float(10 ** min(-score / 10**SCORE_PLACES / max(tokens, 1), _LARGEST_EXPONENT))
