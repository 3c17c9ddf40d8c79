"""Scripts and side files, from any URL to a folder on each worker."""

import os
import shutil
import sys
import tarfile
import tempfile
import threading
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mtcore.inputs.inputs import file_name
from storage.errors import InputError, UsageError
from storage.fs import files

_lock = threading.Lock()
_folders: dict[str, tempfile.TemporaryDirectory[str]] = {}


class Item(NamedTuple):
    name: str
    url: str
    is_archive: bool


class Shipment(NamedTuple):
    """The files of one job. Each process fetches them once, and drops them when the job ends."""

    job: str
    items: tuple[Item, ...]

    @staticmethod
    def prepare(plain: Sequence[str], archives: Sequence[str], scratch: str) -> "Shipment":
        """Local files are copied to `scratch`, since other hosts may not see them."""
        items: dict[str, Item] = {}
        for given, is_archive in [(url, False) for url in plain] + [(u, True) for u in archives]:
            for name, url in _expand(given):
                item = Item(name, url, is_archive)
                if items.setdefault(name, item) != item:
                    raise UsageError(
                        f"{items[name].url} and {url} would both be shipped as {name}. "
                        "Rename one by adding #name to it."
                    )
        for name, item in items.items():
            if files.is_local(item.url):
                items[name] = item._replace(url=files.join(scratch, uuid.uuid4().hex))
                files.copy(item.url, items[name].url)
        return Shipment(uuid.uuid4().hex, tuple(items.values()))

    def folder(self) -> str:
        with _lock:
            if self.job not in _folders:
                folder = tempfile.TemporaryDirectory(prefix="mtflows-files-")
                for item in self.items:
                    _fetch(item, os.path.join(folder.name, item.name))
                _folders[self.job] = folder
            return _folders[self.job].name

    def link_into(self, task_folder: str) -> None:
        for path in Path(self.folder()).iterdir():
            Path(task_folder, path.name).symlink_to(path)

    def end(self) -> None:
        """Remove this process's copy of the files, and forget the modules among them."""
        with _lock:
            folder = _folders.pop(self.job, None)
        if folder:
            for name, module in list(sys.modules.items()):
                if (getattr(module, "__dict__", {}).get("__file__") or "").startswith(folder.name):
                    del sys.modules[name]
            if folder.name in sys.path:
                sys.path.remove(folder.name)
            folder.cleanup()


def _expand(given: str) -> Iterator[tuple[str, str]]:
    """The name and URL of a file, or of each file in a folder. `URL#name` renames it."""
    url, name = files.absolute(given), ""
    if "#" in url and (files.is_web(url) or not files.exists(url)):
        url, _, name = url.rpartition("#")
    name = name or file_name(url)
    if "/" in name or name in (".", ".."):
        raise UsageError(f"The name after # in {given} must be a plain file name.")
    if not (files.is_web(url) or files.exists(url)):
        raise InputError(f"{url} does not exist, so it can't be shipped with the job.")
    filesystem, path = files.locate(url)
    if files.is_web(url) or filesystem.isfile(path):
        yield name, url
        return
    for found in filesystem.find(path):
        inner = found.removeprefix(path).strip("/")
        if ".." not in inner.split("/"):
            yield f"{name}/{inner}", files.join(url, inner)


def _fetch(item: Item, path: str) -> None:
    """Every file is made executable, as object stores and zip files keep no permissions."""
    if item.is_archive:
        with tempfile.TemporaryDirectory(prefix="mtflows-archive-") as folder:
            files.copy(item.url, archive := os.path.join(folder, "archive"))
            _unpack(archive, path, item.name)
    else:
        files.copy(item.url, path)
    for file in Path(path).rglob("*") if item.is_archive else [Path(path)]:
        if not file.is_symlink():
            file.chmod(0o700)


def _unpack(archive: str, folder: str, name: str) -> None:
    try:
        if tarfile.is_tarfile(archive):
            shutil.unpack_archive(archive, folder, "tar", filter="data")
        else:
            shutil.unpack_archive(archive, folder, "zip")
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        reason = str(error).replace(archive, "it")
        raise InputError(
            f"The archive {name} can't be unpacked: {reason}. It must be a whole zip, jar or tar "
            "file, with no link that leads outside it."
        ) from None
