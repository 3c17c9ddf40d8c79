"""Bytes at a path or an fsspec URL, with errors that name the place."""

import contextlib
import errno
import io
import os
import re
import stat
import uuid
from collections.abc import Iterable, Iterator, Sequence
from glob import has_magic
from tarfile import TarError
from typing import IO, Any
from zipfile import BadZipFile

import fsspec
import numpy as np
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from storage.errors import MtflowsError, UsageError

Buffer = bytes | bytearray | memoryview | np.ndarray

_PROTOCOL = re.compile(r"[A-Za-z][\w+.-]*(::[\w+.-]+)*://")
_WRITE_BUFFER_BYTES = 1 << 20
# A smaller file costs a sync little.
_WRITE_BEHIND_BYTES = 1 << 20
_COPY_BYTES = 4 << 20
_LOCAL = LocalFileSystem()


def is_local(url: str) -> bool:
    return not _PROTOCOL.match(url) or url.startswith("file://")


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def absolute(url: str | os.PathLike[str]) -> str:
    """The form of `url` that means the same in every process, whatever its working folder."""
    url = os.fspath(url)
    if is_local(url):
        return os.path.abspath(os.path.expanduser(url.removeprefix("file://")))
    return url if is_web(url) and "?" in url else url.rstrip("/")


def join(url: str, *names: str) -> str:
    return "/".join([url.rstrip("/"), *names])


def locate(url: str) -> tuple[Any, str]:
    """The file system of `url`, and its path there."""
    if is_local(url):
        return _LOCAL, absolute(url)
    # Left to itself, fsspec rewrites a %2F, which breaks a signed URL.
    options = {"encoded": True} if is_web(url) and "%" in url else {}
    try:
        filesystem, path = fsspec.url_to_fs(url, **options)
    except (ValueError, ImportError) as error:
        raise UsageError(f"Cannot reach {url}: {error}") from None
    except (OSError, EOFError, BadZipFile, TarError) as error:
        raise MtflowsError(f"Cannot reach {url}: {error}") from None
    # Other processes write here too, so a listing that fsspec remembers may be out of date.
    filesystem.invalidate_cache()
    return filesystem, path


@contextlib.contextmanager
def naming(action: str, url: str) -> Iterator[None]:
    """Turn the system's refusal of `action` into an error that names `url`."""
    try:
        yield
    except MtflowsError:
        raise
    except OSError as error:
        raise MtflowsError(f"Cannot {action} {url}: {error.strerror or error}") from error
    except Exception as error:
        # These clients make no OSError of missing credentials or of a server's refusal.
        if not type(error).__module__.startswith(("botocore.", "aiohttp.")):
            raise
        raise MtflowsError(f"Cannot {action} {url}: {error}") from error


def exists(url: str) -> bool:
    filesystem, path = locate(url)
    with naming("reach", url):
        return bool(filesystem.exists(path))


def children(url: str) -> dict[str, bool]:
    """The names in a folder, each with whether it is a folder too. A missing folder has none."""
    filesystem, path = locate(url)
    with naming("list", url):
        try:
            entries = filesystem.ls(path, detail=True)
        except FileNotFoundError:
            return {}
    return {
        entry["name"].rstrip("/").rpartition("/")[2]: entry["type"] == "directory"
        for entry in entries
        if entry["name"].strip("/") != path.strip("/")
    }


def size(url: str) -> int:
    filesystem, path = locate(url)
    with naming("read", url):
        return filesystem.size(path)


def sizes(url: str) -> dict[str, int]:
    """The size of each file below a folder, by its path there. Hidden files are left out."""
    filesystem, path = locate(url)
    with naming("list", url):
        found = filesystem.find(path, detail=True)
    below = {name[len(path) :].lstrip("/"): info["size"] for name, info in found.items()}
    return {name: size for name, size in below.items() if "/." not in f"/{name}"}


@contextlib.contextmanager
def reading(url: str) -> Iterator[IO[bytes]]:
    """A file to read from its start. A missing one raises FileNotFoundError."""
    if is_web(url):
        from storage.fs.web import Download

        file = io.BufferedReader(Download(url))
    else:
        # An archive's file system must outlive its open member.
        filesystem, path = locate(url)
        file = filesystem.open(path, "rb")
    with file:
        yield file


def read_bytes(url: str, start: int | None = None, stop: int | None = None) -> bytes:
    """A file, or a range of it. A missing file raises FileNotFoundError."""
    if start is not None and start == stop:
        return b""
    if start is not None and stop is not None and is_local(url):
        with open(absolute(url), "rb") as file:
            file.seek(start)
            return file.read(stop - start)
    if is_web(url) and start is None and stop is None:
        with reading(url) as download:
            return download.read()
    filesystem, path = locate(url)
    return bytes(filesystem.cat_file(path, start=start, end=stop))


def read_array(url: str, start: int, stop: int) -> np.ndarray:
    """A range of a file as writable uint8, which is what kernels are compiled for."""
    if not is_local(url):
        return np.frombuffer(read_bytes(url, start, stop), np.uint8).copy()
    return np.fromfile(absolute(url), np.uint8, count=stop - start, offset=start)


def frozen(data: np.ndarray) -> np.ndarray:
    """The checksum library takes only buffers that cannot change."""
    view = data.view()
    view.flags.writeable = False
    return view


def write_bytes(url: str, data: Buffer | Sequence[Buffer], durable: bool = False) -> None:
    """Write a file, and its folders, from one buffer or a list of them. It appears whole."""
    buffers: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    filesystem, path = locate(url)
    with naming("write", url):
        if is_local(url):
            _write_local(path, buffers, durable)
            return
        # An object store has no folders, and to ask for one there is to ask for a bucket.
        if not filesystem.async_impl:
            filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
        filesystem.pipe_file(path, b"".join(buffers))


def _write_local(path: str, buffers: list[Any], durable: bool) -> None:
    folder = existing = os.path.dirname(path)
    while durable and not os.path.isdir(existing):
        existing = os.path.dirname(existing)
    os.makedirs(folder, exist_ok=True)
    with _replacing(path) as file:
        file.writelines(buffers)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    while durable:
        sync(folder)
        if folder == existing:
            break
        folder = os.path.dirname(folder)


def write_behind(url: str, size: int) -> None:
    """Have a local file start for the disk now, so that a later sync has little to wait for."""
    if size > _WRITE_BEHIND_BYTES and is_local(url) and hasattr(os, "posix_fadvise"):
        with contextlib.suppress(OSError), open(absolute(url), "rb", 0) as file:
            # Linux begins to write the changed pages, and keeps them in its cache.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def sync(path: str) -> None:
    """Wait until a local file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and FUSE file systems cannot sync a folder.
        if error.errno != errno.EINVAL:
            raise
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    partial = f"{os.path.dirname(path)}/.mtflows-partial-{uuid.uuid4().hex}"
    try:
        with open(partial, "wb", _WRITE_BUFFER_BYTES) as file:
            _take_permissions(file.fileno(), path)
            yield file
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(partial)
        raise


def _take_permissions(descriptor: int, path: str) -> None:
    """Give a new file the owner and mode of the one that it replaces, before it has content."""
    try:
        old = os.lstat(path)
    except FileNotFoundError:
        return
    if stat.S_ISREG(old.st_mode):
        # Only root may give a file away, and some file systems have no owners or modes.
        for owner in (-1, old.st_gid), (old.st_uid, -1):
            with contextlib.suppress(OSError):
                os.fchown(descriptor, *owner)
        with contextlib.suppress(OSError):
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


@contextlib.contextmanager
def creating(url: str) -> Iterator[IO[bytes]]:
    """A file at a place that the user chose. It appears whole, or leaves what was there."""
    filesystem, path = locate(url)
    if is_local(url) and os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            yield device
    elif is_local(url):
        # A link is written through, not replaced.
        path = os.path.realpath(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with _replacing(path) as file:
            yield file
    else:
        if not filesystem.async_impl:
            filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
        stored = filesystem.open(path, "wb", autocommit=False)
        try:
            with stored:
                yield stored
        except BaseException:
            stored.discard()
            raise
        stored.commit()


def write_pieces(url: str, pieces: Iterable[Any]) -> None:
    """Stream a file that may exceed memory, compressed as its name says. It appears whole."""
    compression = infer_compression(url)
    # At its default of 9, gzip takes several times as long as making the text does.
    options = {"compresslevel": 3} if compression == "gzip" else {}
    with (
        naming("write", url),
        creating(url) as stored,
        compr[compression](stored, mode="wb", **options) as file,
    ):
        for piece in pieces:
            file.write(memoryview(piece))


def remove(url: str) -> None:
    """Remove a file, or a folder with all that it holds, if it is there."""
    filesystem, path = locate(url)
    with naming("remove", url), contextlib.suppress(FileNotFoundError):
        remove_tree(filesystem, path)


def remove_tree(filesystem: Any, path: str) -> None:
    """Most file systems' `rm` takes a name such as `run[1]` for a pattern, and removes `run1`."""
    if filesystem is _LOCAL or not has_magic(path):
        filesystem.rm(path, recursive=True)
        return
    found = filesystem.find(path, withdirs=True, detail=True)
    for name in sorted(found, reverse=True):
        if found[name]["type"] != "directory":
            filesystem.rm_file(name)
        elif not filesystem.async_impl:
            with contextlib.suppress(OSError):
                filesystem.rmdir(name)


def remove_if_empty(url: str) -> None:
    filesystem, path = locate(url)
    if path.strip("/").count("/") and not children(url):
        with contextlib.suppress(OSError):
            filesystem.rmdir(path)


def copy(source: str, destination: str) -> None:
    """Copy a file of any size. It appears whole."""
    with naming(f"copy {source} to", destination), reading(source) as file:
        write_from(file, destination)


def write_from(source: IO[bytes], url: str) -> int:
    """Store the rest of an open file. Returns its bytes."""
    written = 0
    with creating(url) as file:
        while piece := source.read(_COPY_BYTES):
            written += file.write(piece)
    return written


def move(source: str, destination: str) -> None:
    """Move a file within its file system."""
    (filesystem, old), (_, new) = locate(source), locate(destination)
    with naming("write", destination):
        if not filesystem.async_impl and type(filesystem).mv is not fsspec.AbstractFileSystem.mv:
            filesystem.mv(old, new)
        else:
            # fsspec's general `mv` would take `run[1]` for a pattern.
            filesystem.cp_file(old, new)
            filesystem.rm_file(old)


def copy_folder(source: str, destination: str, link: bool = False) -> None:
    """With `link`, the files never change, and so may share their bytes with the copies."""
    for name, is_folder in children(source).items():
        old, new = join(source, name), join(destination, name)
        if is_folder:
            copy_folder(old, new, link)
        elif not (link and is_local(old) and _linked(old, new)):
            copy(old, new)


def _linked(old: str, new: str) -> bool:
    """Not every file system has hard links."""
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(new), exist_ok=True)
        os.link(old, new)
        return True
    return False
