"""Sixteen float32 values that a kernel treats as one number.

Sentences are too short for LLVM's loop vectorizer, whose set-up costs more than a row of twelve
words. These are LLVM's own vectors, which it lowers to whatever registers the processor has.

Each operation is written in NumPy, which is what runs with the compiler off, and `lowering` has
the instructions that stand for it in compiled code.
"""

import numpy as np

from mtcore.models.align.model import lowering
from mtcore.models.align.model.lowering import LANES
from storage.jit import compiled_as


@compiled_as(lowering.load)
def load(matrix: np.ndarray, row: int, column: int) -> np.ndarray:
    return matrix[row, column : column + LANES].copy()


@compiled_as(lowering.store)
def store(matrix: np.ndarray, row: int, column: int, values: np.ndarray) -> None:
    matrix[row, column : column + LANES] = values


@compiled_as(lowering.load_within)
def load_within(array: np.ndarray, at: int, start: int, stop: int) -> np.ndarray:
    """The values from `at` on, with zeros for those outside `start` up to `stop`."""
    places = at + np.arange(LANES)
    return np.where((start <= places) & (places < stop), array.take(places, mode="clip"), 0)


@compiled_as(lowering.store_within)
def store_within(array: np.ndarray, at: int, start: int, stop: int, values: np.ndarray) -> None:
    """The inverse of `load_within`. An int32 array gets the values' whole parts."""
    places = at + np.arange(LANES)
    inside = (start <= places) & (places < stop)
    array[places[inside]] = values[inside]


@compiled_as(lowering.add_whole)
def add_whole(counts: np.ndarray, row: int, values: np.ndarray) -> None:
    """Add the values' whole parts to a row of int64."""
    counts[row] += values.astype(np.int32)


@compiled_as(lowering.spread)
def spread(value: float) -> np.ndarray:
    return np.full(LANES, value, np.float32)


@compiled_as(lowering.total)
def total(values: np.ndarray) -> np.float32:
    """The sum of the lanes, added in an order that does not depend on the processor."""
    for step in lowering.HALVES:
        values = values + values[np.arange(LANES) ^ step]
    return values[0]


@compiled_as(lowering.zero_below)
def zero_below(values: np.ndarray, least: np.ndarray) -> np.ndarray:
    return np.where(values < least, 0, values)


@compiled_as(lowering.transpose)
def transpose(source: np.ndarray, row: int, column: int, target: np.ndarray) -> None:
    """Copy a square of LANES words by LANES positions, so that words and positions change places.

    Both matrices have a row for each word from 0, and a column for each position from 1.
    """
    square = source[row : row + LANES, column + 1 : column + 1 + LANES]
    target[column : column + LANES, row + 1 : row + 1 + LANES] = square.T
