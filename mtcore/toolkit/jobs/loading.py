"""Users' Python code, on its way from the driver to the workers."""

import hashlib
import importlib
import importlib.machinery
import linecache
import os
import sys
import threading
import types
from typing import Any, NamedTuple

import cloudpickle

from storage.errors import InputError, UsageError
from storage.fs import files

_lock = threading.RLock()


class Named(NamedTuple):
    """An object in a module. A module that is one file travels as its `source`."""

    module: str
    name: str
    file: str
    source: bytes | None
    folders: tuple[str, ...]

    @staticmethod
    def find(flag: str, given: str, shipped: str) -> "Named":
        """From `module:name` or `file.py:name`. The file may be at any URL."""
        target, _, name = given.rpartition(":")
        is_file = target.endswith(".py")
        if not name.isidentifier() or not (is_file or _is_module_name(target)):
            raise UsageError(f"{flag} takes module:name or file.py:name, not {given!r}.")
        if not is_file:
            found = importlib.machinery.PathFinder.find_spec(
                target.partition(".")[0], [shipped, os.getcwd(), *sys.path]
            )
            if not found or found.submodule_search_locations is not None or "." in target:
                return Named(target, name, target, None, (os.getcwd(),))
            target = str(found.origin)
        url = files.absolute(target)
        if not files.exists(url):
            raise InputError(f"{url} does not exist. {flag} must name a Python file or module.")
        with files.naming("read", url):
            source = files.read_bytes(url)
        # Workers outlive a job, so each run's module gets a name, and so a state, of its own.
        module = f"_job_{hashlib.sha256(shipped.encode() + source).hexdigest()[:16]}"
        near = (os.path.dirname(url),) if files.is_local(url) else ()
        return Named(module, name, url, source, near)

    def load(self, shipped: str) -> Any:
        with _lock:
            _search(shipped, self.folders)
            if self.source is not None and self.module not in sys.modules:
                self._execute(self.source, shipped)
            module = importlib.import_module(self.module)
        if not hasattr(module, self.name):
            raise UsageError(f"{self.file} defines no {self.name}.")
        return getattr(module, self.name)

    def _execute(self, source: bytes, shipped: str) -> None:
        lines = source.decode(errors="replace").splitlines(keepends=True)
        linecache.cache[self.file] = (len(source), None, lines, self.file)
        module = sys.modules[self.module] = types.ModuleType(self.module)
        module.__file__ = os.path.join(shipped, os.path.basename(self.file))
        try:
            exec(compile(source, self.file, "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            del sys.modules[self.module]
            raise


class Pickled(NamedTuple):
    """An object of the calling program."""

    data: bytes
    folders: tuple[str, ...]

    @staticmethod
    def of(value: Any) -> "Pickled":
        try:
            return Pickled(cloudpickle.dumps(value), tuple(map(os.path.abspath, sys.path)))
        except Exception as error:
            raise UsageError(
                f"The job can't be sent to the workers: {error}. Open files and connections "
                "inside its functions."
            ) from None

    def load(self, shipped: str) -> Any:
        with _lock:
            _search(shipped, self.folders)
        return cloudpickle.loads(self.data)


Code = Named | Pickled


def _is_module_name(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))


def _search(shipped: str, folders: tuple[str, ...]) -> None:
    """Let imports find the shipped files, and then what lies beside the job on this host."""
    sys.path.extend(folder for folder in (shipped, *folders) if folder not in sys.path)
