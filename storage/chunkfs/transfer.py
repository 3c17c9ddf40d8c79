"""Copies files into and out of a store, placing them as `cp -r` would."""

import contextlib
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from typing import Any

from storage import files
from storage.errors import InputError, UsageError

COPY_BYTES = 4 << 20


def copy_files(source: str, destination: str) -> tuple[int, int]:
    """Copy a file, a folder or a glob's matches. Returns the number of files and of bytes."""
    source_fs, _ = files.locate(source)
    count = size = 0
    for path, target in list(_plan(source, destination)):
        with source_fs.open(path, "rb") as reader, _written_whole(target) as writer:
            shutil.copyfileobj(reader, writer, COPY_BYTES)
            count, size = count + 1, size + source_fs.size(path)
    return count, size


def _plan(source: str, destination: str) -> Iterator[tuple[str, str]]:
    fs, path = files.locate(source)
    target_fs, target_path = files.locate(destination)
    tops = [path] if fs.exists(path) else fs.glob(path)
    if not tops:
        raise InputError(f"There is nothing at {source}.")
    into = destination.endswith("/") or tops != [path] or target_fs.isdir(target_path)
    if into and target_fs.isfile(target_path):
        raise UsageError(f"{destination} is a file, so nothing can be copied into it.")
    for top in tops:
        keeps_name = into and not source.endswith("/")
        target = files.join(destination, posixpath.basename(top)) if keeps_name else destination
        for found in fs.find(top) if fs.isdir(top) else [top]:
            yield found, target.rstrip("/") + found[len(top) :]


@contextlib.contextmanager
def _written_whole(url: str) -> Iterator[Any]:
    """A failed copy leaves what was at `url`, and never half a file."""
    fs, path = files.locate(url)
    if not files.is_local(url):
        file = fs.open(path, "wb")
        try:
            yield file
        except BaseException:
            file.discard()
            raise
        file.close()
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
    else:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = f"{os.path.dirname(path)}/.mtflows-partial-{uuid.uuid4().hex}"
        try:
            with open(draft, "wb") as file:
                yield file
            os.replace(draft, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(draft)
