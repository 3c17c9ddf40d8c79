"""One volume: a folder at an fsspec URL, whose files appear whole or not at all."""

import os
import posixpath
import shutil
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import fsspec
from fsspec.core import split_protocol

from storage.chunkfs.errors import VolumeError
from storage.chunkfs.formats import TEMPORARY, Buffer, new_stamp
from storage.chunkfs.layout import VolumeSpec, this_host
from storage.chunkfs.leases import process_tag
from storage.fs import files

# A volume that was slow to fail is left alone for a while, or every request would wait for it.
SLOW_FAILURE_SECONDS = 1.0
REST_SECONDS = 60.0
# A removal elsewhere may prune an empty folder just as a file is about to enter it.
PLACING_ATTEMPTS = 5
_DELETING_THREADS = 16

P = ParamSpec("P")
T = TypeVar("T")
Lister = Callable[[str], Sequence[str]]
# Fills a buffer from an offset, and returns the number of bytes read.
Reader = Callable[[int, memoryview], int]


def _request(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Turn whatever a backend raises, but for a missing file, into a VolumeError."""

    @wraps(method)
    def guarded(volume: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        began = time.monotonic()
        if began < volume.rests_until:
            raise VolumeError(volume.last_failure)
        try:
            return method(volume, *args, **kwargs)
        except (FileNotFoundError, VolumeError, MemoryError):
            raise
        except Exception as error:
            volume.last_failure = str(error) or type(error).__name__
            if not volume.is_folder and time.monotonic() - began > SLOW_FAILURE_SECONDS:
                volume.rests_until = time.monotonic() + REST_SECONDS
            raise VolumeError(volume.last_failure) from error

    return guarded


class Volume:
    """A volume behind any fsspec file system. Keys are paths relative to its root."""

    is_folder = False

    def __init__(self, spec: VolumeSpec) -> None:
        self.spec = spec
        self.url = spec.url
        # A volume with no host is taken to fail independently of all others.
        self.host = spec.host or spec.url
        self.is_near = spec.host == this_host() if spec.host else self.is_folder
        self.rests_until = 0.0
        self.last_failure = ""

    @cached_property
    def _backend(self) -> tuple[fsspec.AbstractFileSystem, str]:
        fs, root = fsspec.url_to_fs(self.url, skip_instance_cache=True)
        # Other processes write here too, so a remembered listing is a wrong one.
        fs.dircache.use_listings_cache = False
        return fs, root.rstrip("/")

    @property
    def _fs(self) -> Any:
        return self._backend[0]

    @property
    def _is_bucket(self) -> bool:
        """Whether this is an object store: no folders, no rename, and atomic uploads."""
        return hasattr(self._fs, "split_path")

    def _path(self, key: str) -> str:
        return f"{self._backend[1]}/{key}".rstrip("/")

    @_request
    def create(self) -> None:
        self._fs.makedirs(self._path(""), exist_ok=True)

    @_request
    def is_present(self) -> bool:
        root = self._path("")
        return self._fs.exists(self._fs.split_path(root)[0] if self._is_bucket else root)

    @_request
    def names(self, folder: str) -> Sequence[str]:
        try:
            paths = self._fs.ls(self._path(folder), detail=False)
        except FileNotFoundError:
            return ()
        return [posixpath.basename(path.rstrip("/")) for path in paths]

    @_request
    def tree_lister(self, folder: str) -> Lister:
        """Like `names`, for a walk below `folder`. An object store lists it all at once."""
        if not self._is_bucket:
            return self.names
        tree: dict[str, set[str]] = defaultdict(set)
        for path in self._fs.find(self._path(folder)):
            key = path[len(self._path("")) + 1 :]
            while len(key) > len(folder):
                key, _, name = key.rpartition("/")
                tree[key].add(name)
        return lambda key: list(tree.get(key, ()))

    @_request
    def size(self, key: str) -> int:
        return self._fs.size(self._path(key))

    @_request
    def read(self, key: str, start: int | None = None, stop: int | None = None) -> bytes:
        return self._fs.cat_file(self._path(key), start=start, end=stop)

    def reader(self, key: str) -> Reader:
        def read_into(start: int, out: memoryview) -> int:
            data = self.read(key, start, start + len(out))[: len(out)]
            out[: len(data)] = data
            return len(data)

        return read_into

    @_request
    def write(self, key: str, parts: Sequence[Buffer], durable: bool = True) -> None:
        if self._is_bucket:
            self._fs.pipe_file(self._path(key), b"".join(parts))
            return
        draft = self._path(_draft_key())
        self._fs.makedirs(posixpath.dirname(draft), exist_ok=True)
        try:
            self._fs.pipe_file(draft, b"".join(parts))
            self._fs.makedirs(posixpath.dirname(self._path(key)), exist_ok=True)
            self._fs.mv(draft, self._path(key))
        except Exception:
            with suppress(Exception):
                self._fs.rm_file(draft)
            raise

    @_request
    def delete(self, keys: Iterable[str], durable: bool = False) -> None:
        """Remove files, and the folders that they leave empty."""
        keys = list(keys)
        if self._is_bucket:
            # s3fs's `rm` deletes in bulk, and does not tell of the keys that were refused.
            with ThreadPoolExecutor(_DELETING_THREADS) as threads:
                list(threads.map(self._fs.rm_file, map(self._path, keys)))
            return
        for key in keys:
            with suppress(FileNotFoundError):
                self._fs.rm_file(self._path(key))
        for folder in _prunable_folders(keys):
            with suppress(OSError):
                self._fs.rmdir(self._path(folder))

    @_request
    def delete_tree(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            files.remove_tree(self._fs, self._path(folder))


class FolderVolume(Volume):
    """A volume in this host's own file tree, used directly since fsspec cannot sync."""

    is_folder = True

    def __init__(self, spec: VolumeSpec, root: str) -> None:
        super().__init__(spec)
        self._root = root

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    @_request
    def create(self) -> None:
        os.makedirs(self._root, exist_ok=True)
        files.sync(os.path.dirname(self._root))

    def is_present(self) -> bool:
        return os.path.isdir(self._root)

    @_request
    def names(self, folder: str) -> Sequence[str]:
        try:
            return os.listdir(self._path(folder))
        except (FileNotFoundError, NotADirectoryError):
            # A stray file, such as a desktop's thumbnail cache, is no reason to give a volume up.
            return ()

    def tree_lister(self, folder: str) -> Lister:
        return self.names

    @_request
    def size(self, key: str) -> int:
        return os.stat(self._path(key)).st_size

    @_request
    def read(self, key: str, start: int | None = None, stop: int | None = None) -> bytes:
        descriptor = os.open(self._path(key), os.O_RDONLY)
        try:
            if start is None or stop is None:
                with open(descriptor, "rb", buffering=0, closefd=False) as file:
                    return file.readall()
            return os.pread(descriptor, stop - start, start)
        finally:
            os.close(descriptor)

    @_request
    def reader(self, key: str) -> Reader:
        descriptor = os.open(self._path(key), os.O_RDONLY)

        def read_into(start: int, out: memoryview) -> int:
            return os.preadv(descriptor, [out], start)

        weakref.finalize(read_into, os.close, descriptor)
        return read_into

    @_request
    def write(self, key: str, parts: Sequence[Buffer], durable: bool = True) -> None:
        draft = self._path(_draft_key())
        self._make_folder(TEMPORARY)
        try:
            with open(draft, "wb") as file:
                file.writelines(parts)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            changed = self._place(draft, key)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise
        for folder in changed if durable else ():
            files.sync(self._path(folder))

    def _place(self, draft: str, key: str) -> set[str]:
        """Give a finished file its name. Returns the folders that gained an entry."""
        folder = posixpath.dirname(key)
        changed = {folder}
        for _ in range(PLACING_ATTEMPTS):
            with suppress(FileNotFoundError):
                changed.update(self._make_folder(folder))
                os.replace(draft, self._path(key))
                return changed
        raise FileNotFoundError(f"{self._path(folder)} keeps disappearing")

    def _make_folder(self, folder: str) -> list[str]:
        """Never makes the root: if that is gone, the disk is not mounted."""
        if not folder or os.path.isdir(self._path(folder)):
            return []
        parent = posixpath.dirname(folder)
        changed = self._make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(self._path(folder))
        return [*changed, parent]

    @_request
    def delete(self, keys: Iterable[str], durable: bool = False) -> None:
        keys = list(keys)
        for key in keys:
            with suppress(FileNotFoundError):
                os.unlink(self._path(key))
        changed = {posixpath.dirname(key) for key in keys}
        for folder in _prunable_folders(keys):
            with suppress(OSError):
                os.rmdir(self._path(folder))
                changed.discard(folder)
                changed.add(posixpath.dirname(folder))
        for folder in changed if durable else ():
            with suppress(FileNotFoundError):
                files.sync(self._path(folder))
        if not self.is_present():
            raise OSError("its folder is gone")

    @_request
    def delete_tree(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._path(folder))


def open_volume(spec: VolumeSpec) -> Volume:
    if spec.path and spec.host == this_host():
        return FolderVolume(spec, spec.path)
    return Volume(spec) if split_protocol(spec.url)[0] else FolderVolume(spec, spec.url)


def _draft_key() -> str:
    return f"{TEMPORARY}/{new_stamp()}-{process_tag()}"


def _prunable_folders(keys: Iterable[str]) -> list[str]:
    """The folders above `keys`, deepest first, without the volume's top ones."""
    folders = set()
    for key in keys:
        while "/" in (key := posixpath.dirname(key)) and key not in folders:
            folders.add(key)
    return sorted(folders, reverse=True)
