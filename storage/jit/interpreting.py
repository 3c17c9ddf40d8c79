"""Kernels as plain Python, for debugging with NUMBA_DISABLE_JIT=1.

Compiled code does its arithmetic in 64 bits, and cuts a number to fit when it stores it. NumPy
keeps a narrow type, and refuses a number that does not fit. So a kernel gets views of its arrays
whose elements behave as in compiled code.
"""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

_within_kernel = contextvars.ContextVar("within_kernel", default=False)


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        arguments = tuple(map(_widened, arguments))
        if _within_kernel.get():
            return function(*arguments, **keywords)
        outside = _within_kernel.set(True)
        try:
            with np.errstate(all="ignore"):
                return _plain(function(*arguments, **keywords))
        finally:
            _within_kernel.reset(outside)

    call.py_func = function  # type: ignore[attr-defined]
    return call


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return _widened(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _fitted(value, self.dtype))


class _Record:
    """A row of an array, with its fields as attributes and as items."""

    _row: np.void

    def __init__(self, row: np.void) -> None:
        vars(self)["_row"] = row

    def __getitem__(self, field: str) -> Any:
        return _widened(self._row[field])

    def __setitem__(self, field: str, value: Any) -> None:
        self._row[field] = _fitted(value, self._row.dtype[field])

    __getattr__, __setattr__ = __getitem__, __setitem__


def _widened(value: Any) -> Any:
    if isinstance(value, _Array | np.int64):
        return value
    if isinstance(value, np.signedinteger):
        return np.int64(value)
    if isinstance(value, np.unsignedinteger) and value.itemsize < 8:
        return int(value)  # which mixes with signed and unsigned numbers alike
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, list):
        value[:] = map(_widened, value)
    return _each(_widened, value)


def _fitted(value: Any, dtype: np.dtype) -> Any:
    if isinstance(value, _Record):
        return value._row
    if dtype.kind in "iu" and isinstance(value, int | np.integer):
        return np.uint64(int(value) % 2**64).astype(dtype)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(np.ndarray)
    return value.item() if isinstance(value, np.generic) else _each(_plain, value)


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(convert, value))
    return value
