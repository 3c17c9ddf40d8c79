"""Copies and removes files by name or by glob, as `cp -r` and `rm` would."""

import posixpath
from collections.abc import Iterator

from storage.chunkfs.filesystem import resolve
from storage.chunkfs.namespace import remove_tree
from storage.chunkfs.replicas import Survey
from storage.errors import InputError, UsageError
from storage.fs import files

COPY_BYTES = 4 << 20


def matches(url: str) -> list[str]:
    """The path of `url` if there is such a file or folder, or else those that match it."""
    fs, path = files.locate(url)
    found = [path] if fs.exists(path) else fs.glob(path)
    if not found:
        raise InputError(f"There is nothing at {url}.")
    return found


def remove_files(url: str, recursive: bool) -> None:
    with files.naming("remove", url):
        found = [resolve(path) for path in matches(url)]
        fs, _ = files.locate(url)
        folders = [store.url(path) for store, path in found if fs.isdir(store.url(path))]
        if folders and not recursive:
            raise UsageError(f"{folders[0]} is a folder. Add --recursive to remove it.")
        for store, path in found:
            if store.url(path) in folders:
                remove_tree(Survey(store), path)
            else:
                fs.rm_file(store.url(path))


def copy_files(source: str, destination: str) -> tuple[int, int]:
    """Copy a file, a folder or a glob's matches. Returns the number of files and of bytes."""
    count = size = 0
    with files.naming("read", source):
        source_fs, _ = files.locate(source)
        plan = list(_plan(source, destination))
    for path, target in plan:
        with (
            files.naming(f"copy {path} to", target),
            source_fs.open(path, "rb") as reader,
            files.creating(target) as writer,
        ):
            while data := reader.read(COPY_BYTES):
                size += writer.write(data)
        count += 1
    return count, size


def _plan(source: str, destination: str) -> Iterator[tuple[str, str]]:
    fs, path = files.locate(source)
    target_fs, target_path = files.locate(destination)
    tops = matches(source)
    into = destination.endswith("/") or tops != [path] or target_fs.isdir(target_path)
    if into and target_fs.isfile(target_path):
        raise UsageError(f"{destination} is a file, so nothing can be copied into it.")
    for top in tops:
        keeps_name = into and not source.endswith("/")
        target = files.join(destination, posixpath.basename(top)) if keeps_name else destination
        for found in fs.find(top) if fs.isdir(top) else [top]:
            yield found, target.rstrip("/") + found[len(top) :]
