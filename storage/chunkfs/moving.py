"""Plans a move or a copy of many files, and refuses one that would lose any before it starts."""

import errno
import posixpath
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from fsspec import AbstractFileSystem

Pairs = list[tuple[str, str]]


def plan_move(fs: Any, source: Any, destination: Any, recursive: bool, depth: int | None) -> Pairs:
    """The files to move, each with its new path. One that would stay where it is is left out."""
    if isinstance(source, list) and isinstance(destination, list):
        tops = list(zip(source, destination, strict=True))
    elif not isinstance(source, list) and fs.exists(source):
        tops = [(source, _new_name(fs, source, destination))]
    else:
        tops, recursive, depth = _as_copied(fs, source, destination, recursive, depth), True, 0
    pairs = []
    for old, new in (map(fs._strip_protocol, pair) for pair in tops):
        if old == new:
            continue
        if not fs.isdir(old):
            fs.info(old)
            pairs.append((old, new))
        elif new.startswith(f"{old}/"):
            raise OSError(errno.EINVAL, "Cannot move a folder into itself", old)
        elif not recursive:
            raise IsADirectoryError(errno.EISDIR, "Is a directory", old)
        elif depth != 0:
            pairs += [(name, new + name[len(old) :]) for name in fs.find(old, maxdepth=depth)]
    if both := {old for old, _ in pairs} & {new for _, new in pairs}:
        raise OSError(errno.EINVAL, "A file would replace another that is being moved", min(both))
    check_targets(fs, pairs)
    return pairs


def _new_name(fs: Any, source: Any, destination: Any) -> str:
    """As in fsspec's copies, `folder/` stands for what the folder holds."""
    old, new = fs._strip_protocol(source), fs._strip_protocol(destination)
    is_contents = str(source).endswith("/") and fs.isdir(old)
    if old == new or is_contents or not (str(destination).endswith("/") or fs.isdir(new)):
        return new
    new = posixpath.join(new, posixpath.basename(old))
    if new != old and fs.isdir(new):
        raise FileExistsError(errno.EEXIST, "File exists", new)
    return new


def _as_copied(fs: Any, source: Any, destination: Any, recursive: bool, depth: int | None) -> Pairs:
    """Where fsspec would copy each match of a pattern or a list."""
    pairs: Pairs = []
    recorder = SimpleNamespace(
        expand_path=fs.expand_path, isdir=fs.isdir, cp_file=lambda *pair: pairs.append(pair)
    )
    AbstractFileSystem.copy(recorder, source, destination, recursive, depth)
    return pairs


def check_targets(fs: Any, pairs: Pairs) -> None:
    """Each file needs a path of its own on `fs`, which is no folder and lies below no file."""
    sources: dict[str, str] = {}
    for old, new in pairs:
        if sources.setdefault(new, old) != old:
            reason = f"{sources[new]} and {old} would both become {new}"
            raise FileExistsError(errno.EEXIST, reason)
        if fs.isdir(new):
            raise IsADirectoryError(errno.EISDIR, f"{new} is a folder, but {old} is a file")
    for folder in sorted({folder for new in sources for folder in folders_above(new)}):
        if folder in sources or fs.isfile(folder):
            raise NotADirectoryError(errno.ENOTDIR, f"{folder} is a file, not a folder")


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
