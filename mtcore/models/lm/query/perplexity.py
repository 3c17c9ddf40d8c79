"""Adds the scores of sentences up to a perplexity."""

from dataclasses import dataclass

import numpy as np

from mtcore.models.lm.query.sentences import Totals

SCORE_PLACES = 6
_LARGEST_EXPONENT = 300.0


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
