"""Opens whatever a user gives as a model: a folder of ours, an ARPA file or a KenLM binary file.

Each can be pickled. Dask and Zarr are imported only when needed, so that a file opens at once.
"""

import contextlib
import functools
import logging
import math
import os
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from mtcore.inputs.digests import file_digest
from mtcore.inputs.inputs import is_output
from mtcore.inputs.lines import READ_BYTES
from mtcore.inputs.opening import open_input
from mtcore.models.lm.binary.cache import cached
from mtcore.models.lm.binary.layout import MAGIC
from mtcore.models.lm.binary.model import KEPT_FILE, KEPT_KIND, KEPT_VERSION, BinaryModel
from mtcore.models.lm.settings import Units
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint, newest_kind
from storage.errors import InputError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from mtcore.models.lm.query.scorer import Scorer
    from mtcore.models.lm.store.model import StoredModel

# A pool unpickles a model again for each task. Each process keeps the last few.
_remembering = functools.lru_cache(maxsize=4)

Stage = Callable[["Engine", str], Artifact]


def open_model(url: str) -> "Folder | File":
    filesystem, path = files.locate(url)
    if filesystem.isfile(path) and not is_output(url):
        return File(url, url)
    if newest_kind(url) == KEPT_KIND:
        return kept_file(Artifact.open(url, KEPT_KIND, KEPT_VERSION))
    return Folder(url)


def stored_folder(
    engine: "Engine", model: "Folder | File", out: str, encoding: str = "utf-8"
) -> "Folder":
    """For work that needs the n-grams themselves. A file is imported to `out`."""
    from mtcore.models.lm.formats.importing import import_ngrams

    if isinstance(model, Folder):
        return model
    return Folder(import_ngrams(engine, model, out, encoding))


def kept_file(artifact: Artifact) -> "File":
    return File(artifact.data(KEPT_FILE), artifact.url, artifact.parameters.get("units", "words"))


def is_binary(url: str) -> bool:
    with open_input(url) as file:
        return file.read(len(MAGIC)) == MAGIC


class Folder:
    """A stored model. A `temporary` one is removed with this object, and is pickled whole."""

    def __init__(self, model: Artifact | str, temporary: bool = False) -> None:
        from mtcore.models.lm.store.model import StoredModel

        self.stored = StoredModel.open(model)
        artifact = self.stored.artifact
        self.name, self.fingerprint = artifact.url, artifact.fingerprint
        self.units: Units = artifact.parameters.get("units", "words")
        self.order = self.stored.order
        self._temporary = temporary
        self._scorers: dict[float, Scorer] = {}
        if temporary:
            weakref.finalize(self, _remove_own, self.name, os.getpid())

    @staticmethod
    def build(stage: Stage, out: str | None = None, engine: "Engine | None" = None) -> "Folder":
        from mtcore.mapreduce.engine import Engine

        url = out or tempfile.mkdtemp(prefix="mtflows-lm-")
        try:
            with contextlib.nullcontext(engine) if engine else Engine() as running:
                return Folder(stage(running, url), temporary=not out)
        except BaseException:
            if not out:
                files.remove(url)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._temporary:
            return _reopen_folder, (self.name, self.fingerprint, self.stored.artifact.data())
        filesystem, root = files.locate(self.name)
        paths = sorted(filesystem.find(root))
        return _restore, tuple((path[len(root) + 1 :], filesystem.cat_file(path)) for path in paths)

    @functools.cached_property
    def scorer(self) -> "Scorer":
        return self.scorer_within(math.inf)

    def scorer_within(self, memory: float) -> "Scorer":
        from mtcore.models.lm.query.scorer import Scorer

        # Threads that ask together get the same one, and so load the model once.
        return self._scorers.setdefault(memory, Scorer(self.stored, memory))

    @functools.cached_property
    def binary(self) -> BinaryModel:
        return BinaryModel(self.probing_file(), self.name)

    def as_file(self) -> BinaryModel:
        return cached(self.fingerprint, self.name, lambda: [self.probing_file()])

    def probing_file(self) -> Any:
        from mtcore.models.lm.binary.writing import probing_file

        return probing_file(self.stored)


class File:
    """A binary file on this machine is mapped as it is. Any other goes through the cache."""

    def __init__(self, url: str, name: str, units: Units = "words") -> None:
        self.url, self.name, self.units = url, name, units

    def __reduce__(self) -> tuple[Any, ...]:
        known = self.__dict__.get("fingerprint")
        stamp = None if known else self.binary.stamp
        return _reopen_file, (self.url, self.name, self.units, known, stamp)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A remote file is known by its size and tags, which spares a download."""
        if files.is_local(self.url):
            return file_digest(self.url)
        filesystem, path = files.locate(self.url)
        with files.naming("read", self.url):
            return fingerprint(self.url, repr(sorted(filesystem.info(path).items())))

    @functools.cached_property
    def binary(self) -> BinaryModel:
        path = files.locate(self.url)[1]
        if files.is_local(self.url) and os.path.exists(path):
            with files.naming("read", self.url):
                if files.read_bytes(self.url, 0, len(MAGIC)) == MAGIC:
                    return BinaryModel.map(path, self.name)
        return cached(self.fingerprint, self.name, self._as_binary)

    @property
    def scorer(self) -> BinaryModel:
        return self.binary

    def scorer_within(self, memory: float) -> BinaryModel:
        """The system chooses which pages of a mapped file to hold."""
        return self.binary

    @property
    def order(self) -> int:
        return self.binary.order

    @property
    def stored(self) -> "StoredModel":
        return self._imported.stored

    @functools.cached_property
    def _imported(self) -> Folder:
        return self._import()

    def _import(self) -> Folder:
        from mtcore.models.lm.formats.importing import import_ngrams

        return Folder.build(lambda engine, out: import_ngrams(engine, self, out))

    def _as_binary(self) -> Iterator[Any]:
        if File(self.url, self.name).fingerprint != self.fingerprint:
            raise InputError(f"{self.name} has changed since it was opened. Open it again.")
        if is_binary(self.url):
            with open_input(self.url) as file:
                yield from iter(lambda: file.read(READ_BYTES), b"")
        else:
            logging.getLogger("mtflows").info("Reading %s. Later loads are quick.", self.name)
            yield self._import().probing_file()


def _remove_own(url: str, owner: int) -> None:
    """A forked process leaves the folder to its parent."""
    if os.getpid() == owner:
        files.remove(url)


@_remembering
def _reopen_folder(url: str, digest: str, _build: str) -> Folder:
    artifact = Artifact.find(url, digest)
    if artifact is None:
        raise InputError(f"{url} no longer holds the model that was pickled. Open it again.")
    return Folder(artifact)


@_remembering
def _restore(*contents: tuple[str, bytes]) -> Folder:
    """Into memory, since a pool's processes are ended before they could remove a folder."""
    url = f"memory://mtflows-lm-{uuid.uuid4().hex}"
    for name, data in contents:
        files.write_bytes(files.join(url, name), data)
    return Folder(url, temporary=True)


@_remembering
def _reopen_file(url: str, name: str, units: Units, digest: str | None, _stamp: Any) -> File:
    file = File(url, name, units)
    if digest:
        file.fingerprint = digest
    return file
