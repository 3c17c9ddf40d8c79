"""Make a folder that was just written survive a loss of power."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from storage.fs import files

# Syncs that wait together share one commit of the file system's journal.
_THREADS = 16


def sync_folder(url: str, parents: int = 1) -> None:
    """Sync all that a local folder holds, and the nearest folders above it.

    An object store, or a chunk store, has done so by the time that a write returns.
    """
    if not files.is_local(url):
        return
    root = files.absolute(url)
    paths = [str(parent) for parent in Path(root).parents[:parents]]
    for folder, _, names in os.walk(root):
        paths += [folder, *(os.path.join(folder, name) for name in names)]
    with files.naming("sync", url):
        list(_threads(os.getpid()).map(_sync, paths))


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """To start them takes as long as the syncs do. A forked process needs its own."""
    return ThreadPoolExecutor(_THREADS, "mtflows-sync")


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
