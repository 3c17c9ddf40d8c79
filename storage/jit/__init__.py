"""The decorators of kernels, which are compiled on their first call and then cached on disk."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import extending

from storage.jit import cache
from storage.jit.compiling import Kernel, cpu_features
from storage.jit.interpreting import interpreted

# In compiled code `int` and `float` stand for machine numbers of any width, which a type checker
# would tell apart from NumPy's. Numba checks each call itself.
Function = Callable[..., Any]
intrinsic: Callable[[Function], Function] = extending.intrinsic


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, without the GIL, and cache the machine code."""
    return _compiled(function)


def fast_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that they vectorize."""
    return _compiled(function, fastmath={"reassoc": True, "contract": True, "nsz": True})


def leaf(function: Function) -> Function:
    """A kernel that neither allocates nor returns arrays, and so counts no references.

    Counting is atomic, and costs more than the work in a hot function that takes many arrays.
    """
    return _compiled(function, _nrt=False)


def inline(function: Function) -> Function:
    """A small function that is merged into each kernel that calls it."""
    if function.__annotations__.get("return") is np.ndarray:
        # A leaf's callee may not return an array, so this one is merged early, which is dearer.
        return _compiled(function, inline="always")
    return _compiled(function, merged=True)


def compiled_as(lowered: Function) -> Callable[[Function], Function]:
    """Let the intrinsic `lowered` stand for the decorated function, unless the compiler is off."""
    return lambda plain: plain if numba.config.DISABLE_JIT else intrinsic(lowered)


def is_worth_compiling(module: ModuleType) -> bool:
    """Whether the cache lacks a module's kernels, and could pass them between processes."""
    if numba.config.DISABLE_JIT or not cache.writable():
        return False
    return not cache.holds(Path(inspect.getfile(module)), cpu_features())


def _compiled(function: Any, merged: bool = False, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return interpreted(function)
    return Kernel(function, merged, {"nogil": True, "error_model": "numpy", **options})
