"""Weighted least squares from the triangular factor of a tall matrix (TSQR, Demmel et al. 2012).

The factor R of sqrt(w) [1, X, y] is a sufficient statistic: two blocks' factors merge by another
QR. Unlike X'X, it does not square the condition number. Its lower right part is the factor of the
centred columns.
"""

from typing import NamedTuple

import numpy as np

# A column is constant if its spread is no more than the rounding error of its values.
_CONSTANT = 1e-13


class Fit(NamedTuple):
    intercept: float
    coefficients: np.ndarray
    rank: int
    r_squared: float
    root_mean_square_error: float


def factor(values: np.ndarray, weights: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """R for rows of [X, y]. Measuring from `origin`, near the data, keeps large offsets out."""
    matrix = np.ones((len(values), values.shape[1] + 1), order="F")
    np.subtract(values, origin, out=matrix[:, 1:])
    matrix *= np.sqrt(weights)[:, None]
    return np.linalg.qr(matrix, mode="r")


def merge_factors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.qr(np.vstack([first, second]), mode="r")


def solve(triangle: np.ndarray, origin: np.ndarray, tolerance: float) -> Fit:
    """The least-squares fit whose coefficients have the smallest norm.

    The rank is judged on columns scaled to equal spread, so it does not depend on their units:
    a direction counts if its singular value is above `tolerance` times the largest.
    """
    size = triangle.shape[1]
    triangle = np.vstack([triangle, np.zeros((size - len(triangle), size))])
    means = origin + triangle[0, 1:] / triangle[0, 0]
    features, target = triangle[1:, 1:-1], triangle[1:, -1]
    spreads = np.linalg.norm(features, axis=0)
    varies = spreads > _CONSTANT * np.linalg.norm(triangle[:, 1:-1], axis=0)

    left, singular, right = np.linalg.svd(features[:, varies] / spreads[varies], False)
    rank = int(np.count_nonzero(singular > tolerance * singular.max(initial=0.0)))
    solution = right[:rank].T @ (left[:, :rank].T @ target / singular[:rank]) / spreads[varies]
    # Any step in the null space fits as well; the shortest solution is orthogonal to it.
    null = np.where(np.abs(right[rank:]) > _CONSTANT, right[rank:], 0.0).T / spreads[varies, None]
    basis = np.linalg.qr(null).Q
    coefficients = np.zeros(len(spreads))
    coefficients[varies] = solution - basis @ (basis.T @ solution)

    residual, total = np.linalg.norm(target - features @ coefficients), np.linalg.norm(target)
    return Fit(
        intercept=float(means[-1] - means[:-1] @ coefficients),
        coefficients=coefficients,
        rank=rank,
        r_squared=float(1 - (residual / total) ** 2) if total else 1.0,
        root_mean_square_error=float(residual / abs(triangle[0, 0])),
    )
