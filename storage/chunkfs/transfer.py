"""Copies and removes files by name or by glob, as `cp -r` and `rm` would."""

import os
import posixpath
from collections.abc import Iterator
from typing import Any

from storage.chunkfs.moving import check_targets, folders_above
from storage.errors import InputError, UsageError
from storage.fs import files


def matches(url: str) -> list[str]:
    """The path of `url` if there is such a file or folder, or else those that match it."""
    fs, path = files.locate(url)
    found = [path] if files.is_web(url) or fs.exists(path) else fs.glob(path)
    if not found:
        raise InputError(f"There is nothing at {url}.")
    return found


def remove_files(url: str, recursive: bool) -> None:
    with files.naming("remove", url):
        (fs, _), found = files.locate(url), matches(url)
        if not recursive and (folder := next(filter(fs.isdir, found), None)):
            raise UsageError(f"chunkfs://{folder} is a folder. Add --recursive to remove it.")
        fs.rm(found, recursive)


def copy_files(source: str, destination: str) -> tuple[int, int]:
    """Copy a file, a folder or a glob's matches. Returns the number of files and of bytes."""
    (source_fs, _), (target_fs, _) = files.locate(source), files.locate(destination)
    with files.naming(f"copy {source} to", destination):
        plan = list(_plan(source, destination))
        check_targets(target_fs, [(path, target_fs._strip_protocol(url)) for path, url in plan])
    size = 0
    for path, target in plan:
        opened = files.reading(source) if files.is_web(source) else source_fs.open(path, "rb")
        with files.naming(f"copy {path} to", target), opened as reader:
            size += files.write_from(reader, target)
    return len(plan), size


def _plan(source: str, destination: str) -> Iterator[tuple[str, str]]:
    fs, path = files.locate(source)
    target_fs, target_path = files.locate(destination)
    tops = matches(source)
    # `**` matches a folder and also what it holds.
    matched = set(tops)
    tops = [top for top in tops if matched.isdisjoint(folders_above(top))]
    into = destination.endswith("/") or tops != [path] or target_fs.isdir(target_path)
    if into and target_fs.isfile(target_path):
        raise UsageError(f"{destination} is a file, so nothing can be copied into it.")
    for top in tops:
        keeps_name = into and not source.endswith("/")
        target = files.join(destination, _name(top)) if keeps_name else destination
        for found in _local_files(top) if files.is_local(source) else _stored_files(fs, top):
            yield found, target.rstrip("/") + found[len(top) :]


def _name(path: str) -> str:
    return posixpath.basename(path.partition("?")[0] if files.is_web(path) else path)


def _stored_files(fs: Any, path: str) -> list[str]:
    return fs.find(path) if not files.is_web(path) and fs.isdir(path) else [path]


def _local_files(path: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Links are followed. What could not be copied is refused here, before anything is."""
    if os.path.isdir(path):
        if (real := os.path.realpath(path)) in above:
            raise InputError(f"{path} is a link to a folder that holds it. Remove the link.")
        for name in sorted(os.listdir(path)):
            yield from _local_files(os.path.join(path, name), (*above, real))
    elif os.access(path, os.R_OK) and (os.path.isfile(path) or not above):
        yield path
    else:
        raise InputError(f"{path} is a broken link or no readable file, so nothing was copied.")
