"""One writer for a folder, on storage that has no compare-and-swap.

Each contender writes a lock file of its own and then lists the others. Of two that overlap, at
least one sees the other and backs off.
"""

import contextlib
import itertools
import json
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator

import psutil

from storage.errors import MtflowsError
from storage.fs import files

PREFIX = ".mtflows-lock-"
HEARTBEAT_SECONDS = 15
# A holder on another host counts as dead when it has been silent for this long.
STALE_SECONDS = 120
_ATTEMPTS = 4


class BusyError(MtflowsError):
    """Another process holds the lock."""


@contextlib.contextmanager
def locked(folder: str, wait: float = 0) -> Iterator[None]:
    """Hold the folder's lock. One that another process holds is awaited for `wait` seconds."""
    mine, process = files.join(folder, PREFIX + uuid.uuid4().hex), os.getpid()
    released = threading.Event()
    heart = threading.Thread(target=_beat, args=(mine, released), daemon=True)
    heart.start()
    try:
        _acquire(folder, mine, time.monotonic() + wait)
        yield
    finally:
        if os.getpid() == process:  # A forked child must not give up its parent's lock.
            released.set()
            heart.join()
            with contextlib.suppress(MtflowsError):
                files.remove(mine)


def _acquire(folder: str, mine: str, deadline: float) -> None:
    for attempt in itertools.count(1):
        _sign(mine)
        locks = [files.join(folder, name) for name in files.children(folder) if PREFIX in name]
        holders = [holder for url in locks if url != mine and (holder := _live_holder(url))]
        if not holders:
            return
        files.remove(mine)
        if attempt >= _ATTEMPTS and time.monotonic() >= deadline:
            break
        time.sleep(random.uniform(0.02, 0.2))
    raise BusyError(
        f"{folder} is being written by {holders[0]}. Wait for it to end, or write elsewhere."
    )


def _sign(url: str) -> None:
    holder = {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "started": psutil.Process().create_time(),
        "seen": time.time(),
    }
    files.write_bytes(url, json.dumps(holder).encode())


def _beat(url: str, released: threading.Event) -> None:
    while not released.wait(HEARTBEAT_SECONDS):
        with contextlib.suppress(MtflowsError):
            _sign(url)


def _live_holder(url: str) -> str | None:
    """Who holds this lock. The lock of a dead holder is removed."""
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError, psutil.NoSuchProcess):
        holder = json.loads(files.read_bytes(url))
        if holder["host"] == socket.gethostname():
            process = psutil.Process(holder["pid"])
            same = abs(process.create_time() - holder["started"]) < 2
            alive = same and process.status() != psutil.STATUS_ZOMBIE
        else:
            alive = time.time() - holder["seen"] < STALE_SECONDS
        if alive:
            return f"process {holder['pid']} on {holder['host']}"
    files.remove(url)
    return None
