"""A project's folder. Nothing outside it is read, and nothing is written through a link."""

import os
import stat
from collections.abc import Iterator, Sequence

from pathspec import GitIgnoreSpec

from mtcore.formats.document import File
from mtcore.formats.translating import read_file
from storage.artifacts.folders import ROOT_MARKER, is_within
from storage.errors import InputError, UsageError
from storage.fs import files

# Each with the folder that its patterns start from.
_Ignored = Sequence[tuple[str, GitIgnoreSpec]]
_OUTPUT_MARKERS = {ROOT_MARKER, "pyvenv.cfg"}


class Tree:
    """A path is one below the root, with slashes."""

    def __init__(self, folder: str) -> None:
        if not (files.is_local(folder) and os.path.isdir(folder)):
            raise UsageError(f"{folder} is no folder on this machine. Give --project a checkout.")
        self.root = os.path.realpath(folder)
        self.links_out: list[str] = []

    def walk(self, exclude: Sequence[str] = (), obeys_git: bool = True) -> list[str]:
        """The files, but for hidden ones, the outputs of runs and what `exclude` matches."""
        try:
            excluded = GitIgnoreSpec.from_lines(exclude)
        except ValueError as error:
            raise UsageError(f"--exclude takes the patterns of .gitignore. {error}.") from None
        return list(self._below("", [("", excluded)], obeys_git))

    def _below(self, folder: str, ignored: _Ignored, obeys_git: bool) -> Iterator[str]:
        try:
            entries = {entry.name: entry for entry in os.scandir(self.url(folder))}
        except PermissionError:
            return
        # A folder with a .git of its own is another project's.
        if folder and (entries.keys() & _OUTPUT_MARKERS or (obeys_git and ".git" in entries)):
            return
        if obeys_git and (own := entries.get(".gitignore")) and own.is_file(follow_symlinks=False):
            ignored = [*ignored, (folder, _ignore_file(own.path))]
        for name, entry in sorted(entries.items()):
            is_folder = entry.is_dir(follow_symlinks=False)
            path = folder + name + "/" * is_folder
            if name.startswith(".") or name == "node_modules" or _is_ignored(path, ignored):
                continue
            if is_folder:
                yield from self._below(path, ignored, obeys_git)
            elif entry.is_symlink() and not self._holds(path):
                self.links_out.append(path)
            elif entry.is_file():
                yield path

    def url(self, path: str) -> str:
        return files.join(self.root, path)

    def _holds(self, path: str) -> bool:
        return is_within(os.path.realpath(self.url(path)), self.root)

    def is_linked(self, path: str) -> bool:
        return os.path.realpath(self.url(path)) != self.url(path)

    def check(self, path: str) -> bool:
        """Whether this file exists. It must be an ordinary one within the project."""
        if not self._holds(path):
            raise InputError(f"A link leads from {path} out of the project. Remove the link.")
        with files.naming("read", path):
            try:
                mode = os.stat(self.url(path)).st_mode
            except FileNotFoundError:
                return False
        if not stat.S_ISREG(mode):
            raise InputError(f"{path} is not an ordinary file. Move it away.")
        return True

    def read(self, path: str, encoding: str = "utf-8") -> File | None:
        with files.naming("read", path):
            return read_file(self.url(path), encoding) if self.check(path) else None

    def start_of(self, path: str, size: int) -> bytes:
        try:
            return files.read_bytes(self.url(path), 0, size)
        except OSError:
            return b""

    def size(self, path: str) -> int:
        return os.path.getsize(self.url(path))

    def write(self, path: str, data: bytes) -> None:
        if self.is_linked(path):
            raise InputError(f"{path} is reached through a link, so it is not written. Remove it.")
        files.write_pieces(self.url(path), [data])


def _ignore_file(path: str) -> GitIgnoreSpec:
    """As for git, a file that cannot be read and a pattern that is not valid ignore nothing."""
    spec = GitIgnoreSpec([])
    if os.access(path, os.R_OK):
        for line in files.read_bytes(path).decode("utf-8-sig", "replace").splitlines():
            try:
                spec += GitIgnoreSpec.from_lines([line])
            except ValueError:
                continue
    return spec


def _is_ignored(path: str, ignored: _Ignored) -> bool:
    """The user's own patterns count first, and then those of the nearest .gitignore."""
    for folder, spec in [*ignored[:1], *reversed(ignored[1:])]:
        if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
            return verdict
    return False
