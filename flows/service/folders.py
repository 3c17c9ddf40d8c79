"""A folder that can be found again after it is moved or renamed within its file system."""

import contextlib
import fcntl
import os

from storage.fs import files


class HeldFolder:
    def __init__(self) -> None:
        self.first_path: str | None = None  # with no links in it
        self._descriptor: int | None = None

    def hold(self, url: str) -> None:
        """Hold the folder that is at `url` now, if that is a local one."""
        if not files.is_local(url):
            return
        held = self._descriptor
        if held is not None and os.path.samestat(os.stat(url), os.fstat(held)):
            return
        self._descriptor = os.open(url, os.O_RDONLY)
        if held is not None:
            os.close(held)
        self.first_path = os.path.realpath(url)

    def path(self) -> str | None:
        """Where it is now. None if it is gone, or if the operating system does not tell."""
        if self._descriptor is None:
            return None
        with contextlib.suppress(OSError):
            if command := getattr(fcntl, "F_GETPATH", None):  # macOS
                named = fcntl.fcntl(self._descriptor, command, bytes(1024))
                path = os.fsdecode(named.partition(b"\0")[0])
            else:
                path = os.readlink(f"/proc/self/fd/{self._descriptor}")
            if os.path.samestat(os.stat(path), os.fstat(self._descriptor)):
                return path
        return None
