"""Make files that were just written survive a loss of power.

An object store, or a chunk store, has done so by the time that a write returns.
"""

import functools
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from storage.fs import files

# Syncs that wait together share one commit of the file system's journal.
_THREADS = 16


def sync_folder(url: str, parents: int = 1, also: Iterable[str] = ()) -> None:
    """Sync all that a local folder holds, the nearest folders above it, and the files `also`."""
    if not files.is_local(url):
        return
    root = files.absolute(url)
    paths = [*also, *(str(up) for up in Path(root).parents[:parents] if os.access(up, os.R_OK))]
    for folder, _, names in os.walk(root):
        paths += [folder, *(os.path.join(folder, name) for name in names)]
    with files.naming("sync", url):
        list(_threads(os.getpid()).map(files.sync, dict.fromkeys(paths)))


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """To start them takes as long as the syncs do. A forked process needs its own."""
    return ThreadPoolExecutor(_THREADS, "mtflows-sync")
