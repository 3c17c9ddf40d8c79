"""Weighted least squares from the triangular factor of a tall matrix (TSQR).

The total weight, the means, and the factor R of the centred sqrt(w) [X, y] are sufficient
statistics, and two blocks' factors merge by another QR. Unlike X'X, R does not square the
condition number.
"""

from typing import NamedTuple

import numpy as np

# A column is constant if its spread is no more than the rounding error of its values.
_ROUNDING = 4 * np.finfo(np.float64).eps


class Factor(NamedTuple):
    weight: float
    means: np.ndarray
    triangle: np.ndarray


class Fit(NamedTuple):
    intercept: float
    coefficients: np.ndarray
    rank: int
    r_squared: float
    root_mean_square_error: float


def factor(values: np.ndarray, weights: np.ndarray) -> Factor:
    """The statistics of rows of [X, y]."""
    total = float(weights.sum())
    # Measuring from a row first keeps a large offset out of the sum, and a constant exact.
    origin = values[weights.argmax()]
    centred = np.subtract(values, origin, order="F")
    shift = (centred * (weights / (total or 1))[:, None]).sum(axis=0)
    centred -= shift
    centred *= np.sqrt(weights)[:, None]
    return Factor(total, origin + shift, _triangle(centred))


def merge_factors(first: Factor, second: Factor) -> Factor:
    """The scatter of two blocks is the sum of theirs and of that between their means."""
    if not (first.weight and second.weight):
        return first if first.weight else second
    total, step = first.weight + second.weight, second.means - first.means
    share = second.weight / total
    stacked = np.vstack([first.triangle, second.triangle, np.sqrt(first.weight * share) * step])
    return Factor(total, first.means + share * step, _triangle(stacked))


def solve(statistics: Factor, tolerance: float) -> Fit:
    """The least-squares fit whose coefficients have the smallest norm.

    The rank is judged on columns scaled to equal spread, so it does not depend on their units:
    a direction counts if its singular value is above `tolerance` times the largest, and above the
    rounding error of the columns that it combines.
    """
    means, size = statistics.means, len(statistics.means)
    triangle = np.zeros((size, size))
    triangle[: len(statistics.triangle)] = statistics.triangle / np.sqrt(statistics.weight)
    features, target = triangle[:, :-1], triangle[:, -1]
    spreads, errors = np.linalg.norm(features, axis=0), _ROUNDING * np.abs(means[:-1])
    varies = spreads > errors
    spreads, errors = spreads[varies], errors[varies]

    left, singular, right = np.linalg.svd(features[:, varies] / spreads, full_matrices=False)
    noise = np.abs(right) @ (errors / spreads)
    kept = singular > np.maximum(tolerance * singular.max(initial=0.0), noise)
    solution = right[kept].T @ (left[:, kept].T @ target / singular[kept]) / spreads
    # Any step in the null space fits as well, and the shortest solution is orthogonal to it.
    # Rounding errors in it would be magnified by a column in much smaller units.
    null = np.where(np.abs(right[~kept]) > tolerance, right[~kept], 0.0).T / spreads[:, None]
    basis = np.linalg.qr(null).Q
    coefficients = np.zeros(size - 1)
    coefficients[varies] = solution - basis @ (basis.T @ solution)

    residual, total = np.linalg.norm(target - features @ coefficients), np.linalg.norm(target)
    return Fit(
        intercept=float(means[-1] - means[:-1] @ coefficients),
        coefficients=coefficients,
        rank=int(kept.sum()),
        r_squared=float(1 - (residual / total) ** 2) if total else 1.0,
        root_mean_square_error=float(residual),
    )


def _triangle(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(rows, mode="r"))
