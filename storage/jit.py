"""The one Numba decorator, with a cache that cannot go stale.

Numba checks only a kernel's own file, so it misses a change to a callee or a constant elsewhere.
Each module here gets a cache folder named for its source and all that it imports from the project.
The folder is under the user's cache, so that a read-only install still keeps its kernels.
"""

import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba import extending
from numba.core import caching, event
from numba.core.compiler_lock import global_compiler_lock

# In compiled code `int` and `float` stand for machine numbers of any width, which a type checker
# would tell apart from NumPy's. Numba checks each call itself.
Function = Callable[..., Any]
intrinsic: Callable[[Function], Function] = extending.intrinsic

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from ((?:mtcore|storage)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, without the GIL, and cache the machine code."""
    return _cached(numba.njit(**_OPTIONS)(function))


def fast_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that they vectorize."""
    return _cached(numba.njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """A kernel that neither allocates nor returns arrays, and so counts no references.

    Counting is atomic, and costs more than the work in a hot function that takes many arrays.
    """
    return _cached(numba.njit(_nrt=False, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A small function that is merged into each kernel that calls it."""
    return numba.njit(inline="always", **_OPTIONS)(function)


class _Locator(caching.UserWideCacheLocator):
    """A module's cache folder. Its name has no path in it, so the cache can move."""

    def __init__(self, function: Function, source: str) -> None:
        self._py_file, self._lineno = source, function.__code__.co_firstlineno
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mtflows"
        self._cache_path = str(Path(numba.config.CACHE_DIR or home) / _source_hash(Path(source)))


class _Results(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _Results


def _cached(dispatcher: Any) -> Any:
    dispatcher._cache = _Cache(dispatcher.py_func)
    compile_signature = dispatcher.compile
    lock = FileLock(Path(dispatcher.stats.cache_path) / f"{dispatcher.__name__}.lock")

    def compile_once(signature: Any) -> Any:
        # One worker process compiles, and the others wait and then load what it cached.
        with global_compiler_lock, lock:
            return compile_signature(signature)

    dispatcher.compile = compile_once
    return dispatcher


@functools.cache
def _source_hash(source: Path) -> str:
    reached, pending = {source}, [source]
    while pending:
        new = _read(pending.pop())[1] - reached
        reached |= new
        pending += new
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(reached):
        digest.update(_read(path)[0].encode())
    return f"{source.stem}-{digest.hexdigest()[:16]}"


@functools.cache
def _read(source: Path) -> tuple[str, frozenset[Path]]:
    """A file's text, and the project's files that it imports."""
    text = source.read_text(encoding="utf-8")
    modules = []
    for package, names in _IMPORT.findall(text):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    paths = (_ROOT / f"{module.replace('.', '/')}.py" for module in modules)
    return text, frozenset(path for path in paths if path.is_file())


class _CompileNotice(event.Listener):
    """Says once why a first run is slow."""

    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("mtflows").info("Compiling kernels. Later runs reuse them.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
