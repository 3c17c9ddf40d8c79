"""`faulty://`: local files behind a file system that fails on demand."""

import errno
from dataclasses import dataclass, field

import fsspec
from fsspec.implementations.local import LocalFileSystem


class Killed(BaseException):
    """The process is gone: nothing that it still tries has any effect."""


@dataclass
class Faults:
    down: set[str] = field(default_factory=set)
    full: set[str] = field(default_factory=set)
    changes_until_kill: int | None = None
    bytes_read: int = 0
    requests: int = 0

    def enter(self, path, changes=False):
        self.requests += 1
        if self.changes_until_kill is not None:
            self.changes_until_kill -= changes
            if self.changes_until_kill < 0:
                raise Killed
        if any(path.startswith(root) for root in self.down):
            raise TimeoutError("no answer")


class FaultyFileSystem(fsspec.AbstractFileSystem):
    protocol = "faulty"
    root_marker = "/"
    faults = Faults()
    local = LocalFileSystem()

    def ls(self, path, detail=True):
        self.faults.enter(path)
        return self.local.ls(path, detail)

    def info(self, path):
        self.faults.enter(path)
        return self.local.info(path)

    def cat_file(self, path, start=None, end=None):
        self.faults.enter(path)
        data = self.local.cat_file(path, start, end)
        self.faults.bytes_read += len(data)
        return data

    def pipe_file(self, path, value):
        self.faults.enter(path)
        self.local.pipe_file(path, value[: len(value) // 2])
        if any(path.startswith(root) for root in self.faults.full):
            raise OSError(errno.ENOSPC, "No space left on device")
        self.faults.enter(path, changes=True)
        self.local.pipe_file(path, value)

    def makedirs(self, path, exist_ok=False):
        self.faults.enter(path)
        self.local.makedirs(path, exist_ok)

    def mv(self, path1, path2):
        self.faults.enter(path1, changes=True)
        self.local.mv(path1, path2)

    def rm_file(self, path):
        self.faults.enter(path, changes=True)
        self.local.rm_file(path)

    def rmdir(self, path):
        self.faults.enter(path)
        self.local.rmdir(path)


fsspec.register_implementation("faulty", FaultyFileSystem, clobber=True)
