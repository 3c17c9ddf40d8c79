"""Tells good pairs from bad ones, given a corpus that holds both and bad pairs made on purpose.

For each kind of noise, logistic regression learns the log of how much likelier a pair's features
are for that kind than for a good pair. At first the whole corpus stands for the good pairs. That
gives an estimate of each kind's share, and the next fit weighs each pair by how good it seems.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_KNOTS = (0.25, 0.5, 0.75)  # Quantiles at which a feature's slope may change
# Each round's ridge, on standardized features. It is strong, so that the fit cannot learn how real
# noise differs from ours, and strongest while the corpus's noise still passes for good pairs.
_PENALTIES = (3000.0, 1500.0, 800.0, 400.0, 200.0)
_NEWTON_STEPS = 5
_MOST_LOG_RATIO = 30.0
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.3
# Keeping a bad pair is taken to do this many times the harm of dropping a good one.
_HARM = 8.0
# But a pair must look this many times more like noise than like a good pair, however noisy the
# corpus. This limits what a weak aligner costs.
_LEAST_RATIO = 3.0


class _Basis(NamedTuple):
    """Each feature as a line with bends, within the range that training saw."""

    low: np.ndarray
    high: np.ndarray
    knots: np.ndarray  # (knots, features)
    mean: np.ndarray
    scale: np.ndarray

    @staticmethod
    def of(features: np.ndarray) -> "_Basis":
        low, high = features.min(0), features.max(0)
        knots = np.quantile(features, _KNOTS, axis=0).astype(np.float32)
        return _Basis(low, high, knots, features.mean(0), features.std(0) + np.float32(1e-3))

    def expand(self, features: np.ndarray) -> np.ndarray:
        features = features.clip(self.low, self.high)
        bends = [np.maximum(features - knot, 0) / self.scale for knot in self.knots]
        ones = np.ones((len(features), 1), np.float32)
        return np.hstack([ones, (features - self.mean) / self.scale, *bends])


class Classifier(NamedTuple):
    basis: _Basis
    weights: np.ndarray  # (kinds, expanded features)
    shares: np.ndarray  # Of each kind in the corpus

    @staticmethod
    def fit(corpus: np.ndarray, noise: Sequence[np.ndarray]) -> "Classifier":
        """From the features of the corpus's pairs, and of each kind of noise."""
        basis = _Basis.of(np.concatenate([corpus, *noise]))
        real, made = basis.expand(corpus), [basis.expand(each) for each in noise]
        weights, good = np.zeros((len(made), real.shape[1])), np.ones(len(real))
        for done, penalty in enumerate(_PENALTIES):
            weights = np.array(
                [_regress(real, good, *each, penalty) for each in zip(made, weights, strict=True)]
            )
            ratios = _ratios(real, weights)
            shares = _shares(ratios, [_ratios(each, weights) for each in made])
            bad = ratios @ shares
            # The first ratios are to the whole corpus, noise included (Elkan and Noto 2008).
            good = 1 - (bad / (bad + 1 - shares.sum()) if done else np.minimum(bad, 0.99))
        return Classifier(basis, weights, shares)

    def judge(self, features: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's score, which is under 0.5 for one to drop, and its likeliest kind.

        `priors` are factors on the odds, as (pairs, kinds).
        """
        costs = np.minimum(_HARM * self.shares / (1 - self.shares.sum()), 1 / _LEAST_RATIO)
        odds = _ratios(self.basis.expand(features), self.weights) * costs * priors
        return 1 / (1 + odds.sum(1)), odds.argmax(1)


def _ratios(expanded: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Unlike BLAS, einsum gives a row the same sum wherever it stands in its block.
    log_ratios = np.einsum("pf,kf->pk", expanded, weights.astype(np.float32))
    return np.exp(log_ratios.clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO), dtype=np.float64)


def _shares(real: np.ndarray, made: list[np.ndarray]) -> np.ndarray:
    """Each kind's share: as many pairs of the corpus again as look worse than its median pair."""
    worse = [real[:, kind] > np.median(ratios[:, kind]) for kind, ratios in enumerate(made)]
    return np.clip(2 * np.mean(worse, 1), _LEAST_SHARE, _MOST_SHARE)


def _regress(
    real: np.ndarray, good: np.ndarray, made: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """Newton's method. The two classes weigh the same, so the logit is a log likelihood ratio."""
    classes = (real, good * (len(made) / good.sum()), 0), (made, np.ones(len(made)), 1)
    weights = start
    for _ in range(_NEWTON_STEPS):
        gradient, hessian = penalty * weights, penalty * np.eye(len(weights))
        for rows, importance, label in classes:
            predicted = 1 / (1 + 1 / _ratios(rows, weights[None])[:, 0])
            gradient = gradient + (importance * (predicted - label)).astype(np.float32) @ rows
            scaled = (
                rows * np.sqrt(importance * predicted * (1 - predicted), dtype=np.float32)[:, None]
            )
            hessian += scaled.T @ scaled
        weights = weights - np.linalg.solve(hessian, gradient)
    return weights
