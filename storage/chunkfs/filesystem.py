"""The fsspec face of the chunk store."""

import errno
from collections.abc import Iterator
from datetime import UTC, datetime
from glob import has_magic
from shutil import copyfileobj
from types import SimpleNamespace
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.compression import compr
from fsspec.core import get_compression
from fsspec.utils import stringify_path

from storage.chunkfs.closing import Compressing
from storage.chunkfs.errors import LostDataError
from storage.chunkfs.formats import Buffer, clean_path, stamp_seconds
from storage.chunkfs.layout import PROTOCOL, find_layout
from storage.chunkfs.moving import Pairs, plan_move
from storage.chunkfs.namespace import Namespace, PathVersions, remove_file, remove_tree
from storage.chunkfs.reader import ChunkReader, Location, Snapshot
from storage.chunkfs.replicas import Store, Survey
from storage.chunkfs.writer import ChunkWriter, naming

Info = dict[str, Any]

# fsspec makes a file system for each thread. They share what they learn of a store.
_stores: dict[str, Store] = {}


def resolve(url: str, options: dict[str, Any] | None = None) -> tuple[Store, str]:
    """The store that `url` names, and the path inside it."""
    name, _, path = ChunkFileSystem._strip_protocol(url).partition("/")
    layout = find_layout(name, options)
    store = _stores.get(layout.identity) or _stores.setdefault(layout.identity, Store(layout))
    if layout.stamp > store.layout.stamp:
        store.adopt(layout)
    return store, path


class ChunkFileSystem(AbstractFileSystem):
    """Files at `chunkfs://STORE/path`. As on an object store, a folder is its files."""

    protocol = PROTOCOL

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(item) for item in path]
        return clean_path(stringify_path(path).removeprefix(f"{PROTOCOL}://"))

    def _resolve(self, url: str) -> tuple[Store, str]:
        return resolve(url, self.storage_options)

    def info(self, path: str, **kwargs: Any) -> Info:
        store, path = self._resolve(path)
        with naming("read", store.url(path)):
            namespace = Namespace(Survey(store))
            return _describe(namespace, namespace.entry(path)) or _not_found(store, path)

    def _kind(self, path: str) -> str | None:
        # The base class takes every failure for "no such file", a store that is down included.
        try:
            return self.info(path)["type"]
        except FileNotFoundError:
            return None

    def exists(self, path: str, **kwargs: Any) -> bool:
        return self._kind(path) is not None

    def isdir(self, path: str) -> bool:
        return self._kind(path) == "directory"

    def isfile(self, path: str) -> bool:
        return self._kind(path) == "file"

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path).get("mtime", 0), UTC)

    created = modified

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        store, path = self._resolve(path)
        with naming("list", store.url(path)):
            namespace = Namespace(Survey(store))
            namespace.prefetch(path)
            entry = namespace.entry(path)
            found = (_describe(namespace, child) for child in namespace.children(entry))
            infos = sorted(filter(None, found), key=lambda info: info["name"])
            if not infos and path:
                infos = [_describe(namespace, entry) or _not_found(store, path)]
        return infos if detail else [info["name"] for info in infos]

    def walk(self, path: str, *args: Any, **kwargs: Any) -> Iterator[Any]:
        # The base class would show a store that is down as an empty one.
        if self.exists(path):
            yield from super().walk(path, *args, **kwargs)

    def find(
        self,
        path: str,
        maxdepth: int | None = None,
        withdirs: bool = False,
        detail: bool = False,
        **kwargs: Any,
    ) -> Any:
        if maxdepth is not None:
            return super().find(path, maxdepth, withdirs, detail, **kwargs)
        top = self._strip_protocol(path)
        store, path = self._resolve(path)
        with naming("list", store.url(path)):
            entries = Namespace(Survey(store)).tree(path)
            files = [_file_info(store, entry) for entry in entries if entry.pieces]
        found = {info["name"]: info for info in files}
        for name in list(found) if withdirs else ():
            while len(name := name.rpartition("/")[0]) >= len(top) and name not in found:
                found[name] = _folder_info(name)
        return dict(sorted(found.items())) if detail else sorted(found)

    def _snapshot(self, path: str) -> Snapshot:
        store, path = self._resolve(path)
        unreadable = None
        with naming("read", store.url(path)):
            while True:
                namespace = Namespace(Survey(store))
                entry = namespace.entry(path)
                if not entry.pieces:
                    if namespace.is_folder(entry):
                        raise IsADirectoryError(errno.EISDIR, "Is a directory", store.url(path))
                    _not_found(store, path)
                try:
                    return Snapshot(namespace.survey, entry)
                except LostDataError:
                    # It may have been replaced or removed since the lookup.
                    if entry.pieces[0] == unreadable:
                        raise
                    unreadable = entry.pieces[0]

    def open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Any = None,
        compression: str | None = None,
        **kwargs: Any,
    ) -> Any:
        if "r" in mode or "b" not in mode or not (codec := get_compression(path, compression)):
            return super().open(path, mode, block_size, cache_options, compression, **kwargs)
        stored = super().open(path, mode, **kwargs)
        return Compressing(compr[codec](stored, mode=mode[0]), stored)

    def _open(self, path: str, mode: str = "rb", autocommit: bool = True, **kwargs: Any) -> Any:
        if mode == "rb":
            return ChunkReader(self, path, self._snapshot(path))
        if mode not in ("wb", "xb", "ab"):
            raise NotImplementedError(f"A chunkfs file cannot change in place, as mode {mode} asks")
        return ChunkWriter(self, *self._resolve(path), mode, autocommit)

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        with self._open(path) as file:
            start, end, _ = slice(start, end).indices(file.size)
            file.seek(start)
            return file.read(max(0, end - start))

    def pipe_file(self, path: str, value: Buffer, mode: str = "overwrite", **kwargs: Any) -> None:
        with self.open(path, "xb" if mode == "create" else "wb") as file:
            file.write(value)

    def append(self, path: str, record: Buffer) -> None:
        """Add `record` to a file, whole and exactly once, whoever else appends meanwhile."""
        with self.open(path, "ab") as file:
            file.write(record)

    def locations(self, path: str) -> list[Location]:
        """The volumes and hosts that hold each chunk of a file."""
        return list(self._snapshot(path).locations())

    def cp_file(self, path1: str, path2: str, **kwargs: Any) -> None:
        try:
            source = self._open(path1)
        except IsADirectoryError:
            return
        with source, self.open(path2, "wb") as destination:
            copyfileobj(source, destination, self.blocksize)

    def mv(
        self,
        path1: Any,
        path2: Any,
        recursive: bool | None = None,
        maxdepth: int | None = None,
        **_: Any,
    ) -> None:
        if recursive is None:
            # As on a local disk, a folder that is named moves whole.
            recursive = not isinstance(path1, list) and self.exists(path1)
        # The base class copies, and then removes all that `path1` names, the copies included.
        pairs = plan_move(self, path1, path2, recursive, maxdepth)
        for old, new in pairs:
            self.cp_file(old, new)
        # A transaction's copies appear only at its end, and may never.
        if self._intrans:
            removal = SimpleNamespace(
                commit=lambda: self._remove_moved(pairs), discard=lambda: None
            )
            self.transaction.files.append(removal)
        else:
            self._remove_moved(pairs)

    def _remove_moved(self, pairs: Pairs) -> None:
        for old in dict(pairs):
            self.rm_file(old)

    def rm_file(self, path: str) -> None:
        store, path = self._resolve(path)
        with naming("remove", store.url(path)):
            namespace = Namespace(Survey(store))
            entry = namespace.entry(path)
            if entry.pieces:
                remove_file(namespace.survey, entry)
            elif namespace.is_folder(entry):
                raise IsADirectoryError(errno.EISDIR, "Is a directory", store.url(path))
            else:
                _not_found(store, path)

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        # As on a local disk, `run[1]` is itself if it exists, and not a pattern for `run1`.
        given = self._strip_protocol(path if isinstance(path, list) else [path])
        names = [
            name
            for each in given
            for name in (
                self.glob(each, maxdepth) if has_magic(each) and not self.exists(each) else [each]
            )
        ]
        if not names:
            raise FileNotFoundError(errno.ENOENT, "No file matches", str(path))
        if not recursive or maxdepth is not None:
            if recursive:
                names = self.expand_path(path, recursive, maxdepth, assume_literal=names == given)
            for name in dict.fromkeys(names):
                if not (recursive and self.isdir(name)):
                    self.rm_file(name)
            return
        removed = False
        for name in names:
            store, inner = self._resolve(name)
            with naming("remove", store.url(inner)):
                removed |= remove_tree(Survey(store), inner) or not inner
        if not removed:
            _not_found(store, inner)

    def rmdir(self, path: str) -> None:
        if self.exists(path):
            raise OSError(errno.ENOTEMPTY, "Directory not empty", self.unstrip_protocol(path))


def _not_found(store: Store, path: str) -> Any:
    raise FileNotFoundError(errno.ENOENT, "No such file or directory", store.url(path))


def _describe(namespace: Namespace, entry: PathVersions) -> Info | None:
    store = namespace.survey.store
    if entry.pieces:
        return _file_info(store, entry)
    name = f"{store.layout.name}/{entry.path}".rstrip("/")
    return _folder_info(name) if namespace.is_folder(entry) else None


def _folder_info(name: str) -> Info:
    return {"name": name, "size": 0, "type": "directory"}


def _file_info(store: Store, entry: PathVersions) -> Info:
    pieces = entry.pieces
    return {
        "name": f"{store.layout.name}/{entry.path}",
        "size": sum(piece.size for piece in pieces),
        "type": "file",
        "mtime": stamp_seconds(pieces[-1].stamp),
        "version": pieces[-1].stamp,
    }
