"""Where compiled kernels are kept, under names that cannot go stale.

Numba's own cache checks only a kernel's file, so it misses a change to a callee or a constant
elsewhere. Here a module has a folder named for its source and all that it imports from the
project. A file in it is named for a kernel, its arguments' types, and the instructions that it
needs of a CPU. No name holds a path or a CPU's model, so a cache can move.
"""

import contextlib
import functools
import hashlib
import os
import platform
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import llvmlite
import numba
from filelock import FileLock

KEPT_DAYS = 30  # since another version's folder was last used

_PROJECT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from ((?:mtcore|storage)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_FOLDER = re.compile(r"\w+-[0-9a-f]{16}")
_DIGEST_BYTES = 32
# This package's text is in no name. Raise this when a change to it changes the machine code.
_REVISION = 2


class CachedCode:
    """The place of one kernel's code for one list of types. `cpu` is this CPU's features."""

    def __init__(self, source: Path, kernel: str, variant: str, cpu: frozenset[str]) -> None:
        self._folder, self._cpu = folder_name(source), cpu
        self._name = f"{kernel}-{_digest(variant)}"

    def read(self) -> bytes | None:
        """A damaged file counts as missing."""
        for root in _roots():
            for cpu in _runnable(root, self._cpu):
                with contextlib.suppress(OSError):
                    stored = (root / self._folder / f"{self._name}.{cpu}").read_bytes()
                    digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
                    if hashlib.sha256(code).digest() == digest:
                        _mark_used(root / self._folder)
                        return code
        return None

    def write(self, code: bytes) -> None:
        """A full disk costs only the next run's time."""
        if root := writable():
            features = _listed(self._cpu)
            cpu = _digest(features)
            with contextlib.suppress(OSError):
                _replace(root / f"{cpu}.cpu", features.encode())
                path = root / self._folder / f"{self._name}.{cpu}"
                _replace(path, hashlib.sha256(code).digest() + code)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One process compiles, and the others wait and then read what it wrote."""
        with contextlib.ExitStack() as held:
            if root := writable():
                with contextlib.suppress(OSError):
                    held.enter_context(FileLock(root / self._folder / f"{self._name}.lock"))
            yield


def holds(source: Path, cpu: frozenset[str]) -> bool:
    """Whether there is code for any of a module's kernels."""
    return any(
        any((root / folder_name(source)).glob(f"*.{name}"))
        for root in _roots()
        for name in _runnable(root, cpu)
    )


def home() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("NUMBA_CACHE_DIR") or Path(caches, "mtflows"))


@functools.cache
def writable() -> Path | None:
    """Where new kernels go: the cache or, if that is read-only, a private temporary folder."""
    with contextlib.suppress(OSError):
        home().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home()).close()
        return home()
    with contextlib.suppress(OSError):
        spare = Path(tempfile.gettempdir(), f"mtflows-kernels-{os.getuid()}")
        spare.mkdir(mode=0o700, exist_ok=True)
        # What is read from it is run, so it must be no other user's to write.
        status = spare.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return spare
    return None


def _roots() -> list[Path]:
    return list(dict.fromkeys([home(), writable() or home()]))


def prune() -> int:
    """Remove the folders of other versions that have long been unused, and count them."""
    root, limit = writable(), time.time() - KEPT_DAYS * 24 * 3600
    old = set()
    for folder in root.iterdir() if root else ():
        with contextlib.suppress(OSError):
            if _FOLDER.fullmatch(folder.name) and folder.stat().st_mtime < limit:
                old.add(folder)
    stems = {folder.name.rpartition("-")[0] for folder in old}
    sources = (path for name in ("mtcore", "storage") for path in (_PROJECT / name).rglob("*.py"))
    current = {folder_name(source) for source in sources if source.stem in stems}
    old = {folder for folder in old if folder.name not in current}
    for folder in old:
        shutil.rmtree(folder, ignore_errors=True)
    return len(old)


@functools.cache
def folder_name(source: Path) -> str:
    reached, pending = {source}, [source]
    while pending:
        new = _read(pending.pop())[1] - reached
        reached |= new
        pending += new
    texts = sorted(_read(path)[0] for path in reached)
    return f"{source.stem}-{_digest(''.join([_toolchain(), *texts]))}"


@functools.cache
def _toolchain() -> str:
    python = sys.implementation.cache_tag, sys.platform, platform.machine()
    return repr((_REVISION, python, numba.__version__, llvmlite.__version__))


@functools.cache
def _read(source: Path) -> tuple[str, frozenset[Path]]:
    """A file's text, and the project's files that it imports."""
    text = source.read_text(encoding="utf-8")
    modules = []
    for package, names in _IMPORT.findall(text):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    paths = (_PROJECT / f"{module.replace('.', '/')}.py" for module in modules)
    return text, frozenset(path for path in paths if path.is_file())


@functools.cache
def _runnable(root: Path, cpu: frozenset[str]) -> list[str]:
    """The names of the CPUs whose code this one can run, from the most capable down."""
    known = {cpu}
    with contextlib.suppress(OSError, ValueError):
        for path in root.glob("*.cpu"):
            known.add(frozenset(path.read_text(encoding="ascii").split()))
    runnable = sorted((each for each in known if each <= cpu), key=len, reverse=True)
    return [_digest(_listed(each)) for each in runnable]


def _listed(cpu: frozenset[str]) -> str:
    return "\n".join(sorted(cpu))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def _mark_used(folder: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(folder)


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
