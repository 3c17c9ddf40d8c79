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
_OPTIONS: dict[str, dict[str, Any]] = {
    "kernel": {},
    "fast_kernel": {"fastmath": {"reassoc": True, "contract": True, "nsz": True}},
    "leaf": {"_nrt": False},
    "inline": {"inline": "always"},
}
_SHARED_OPTIONS = {"nogil": True, "error_model": "numpy"}
# This file's text is in no cache's name. Raise this when a change here, other than one to the
# options above, changes the machine code.
_CACHE_REVISION = 1


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, without the GIL, and cache the machine code."""
    return _compiled(function, "kernel")


def fast_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that they vectorize."""
    return _compiled(function, "fast_kernel")


def leaf(function: Function) -> Function:
    """A kernel that neither allocates nor returns arrays, and so counts no references.

    Counting is atomic, and costs more than the work in a hot function that takes many arrays.
    """
    return _compiled(function, "leaf")


def inline(function: Function) -> Function:
    """A small function that is merged into each kernel that calls it."""
    return _compiled(function, "inline")


def _compiled(function: Any, kind: str) -> Function:
    if numba.config.DISABLE_JIT:
        function.py_func = function
        return function
    dispatcher = numba.njit(**_OPTIONS[kind], **_SHARED_OPTIONS)(function)
    return dispatcher if kind == "inline" else _cached(dispatcher)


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
    lock_path = Path(dispatcher.stats.cache_path) / f"{dispatcher.__name__}.lock"

    def compile_once(signature: Any) -> Any:
        # One worker process compiles, and the others wait and then load what it cached.
        with global_compiler_lock, _file_lock(lock_path, os.getpid()):
            return compile_signature(signature)

    dispatcher.compile = compile_once
    return dispatcher


@functools.cache
def _file_lock(path: Path, process: int) -> FileLock:
    """A lock must not be used across a fork, so each process makes its own."""
    return FileLock(path)


# A fork waits for another thread's compilation, which would never end in the child.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


@functools.cache
def _source_hash(source: Path) -> str:
    reached, pending = {source}, [source]
    while pending:
        new = _read(pending.pop())[1] - reached
        reached |= new
        pending += new
    settings = numba.__version__, numba.config.BOUNDSCHECK, _OPTIONS, _SHARED_OPTIONS
    digest = hashlib.sha256(repr((_CACHE_REVISION, settings)).encode())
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
    return text, frozenset(path for path in paths if path.is_file()) - {Path(__file__)}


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
