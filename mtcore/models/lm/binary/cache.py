"""Binary files that were made from other files, kept so that the next load only maps one."""

import contextlib
import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from mtcore.models.lm.binary.model import BinaryModel
from storage.errors import InputError
from storage.fs import files

_VERSION = 1
_NAME = re.compile(r"[0-9a-f]{16,}-\d+\.binary")  # The folder may hold a user's own files too.
_MOST_BYTES = 20 << 30
_MOST_IDLE_SECONDS = 30 * 86_400

log = logging.getLogger("mtflows")


def cached(key: str, name: str, contents: Callable[[], Iterable[Any]]) -> BinaryModel:
    """The model with this fingerprint. `contents` gives its bytes in pieces, if they are needed."""
    path = _folder() / f"{key}-{_VERSION}.binary"
    if model := _mapped(path, name):
        return model
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Of several processes that start together, one writes and the others wait.
        with FileLock(path.with_suffix(".lock")):
            if model := _mapped(path, name):
                return model
            with files.creating(str(path)) as file:
                file.writelines(contents())
                file.flush()
                os.fsync(file.fileno())
            _prune(path)
            return BinaryModel.map(str(path), name)
    except OSError as error:
        log.warning(
            "Cannot keep %s in %s (%s), so the next load will be as slow. Set "
            "MTFLOWS_MODEL_CACHE to a folder with room.",
            *(name, path.parent, error.strerror),
        )
        return BinaryModel(np.frombuffer(b"".join(contents()), np.uint8), name)


def _folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("MTFLOWS_MODEL_CACHE") or home / "mtflows-models").absolute()


def _mapped(path: Path, name: str) -> BinaryModel | None:
    with contextlib.suppress(OSError):
        os.utime(path)
    try:
        return BinaryModel.map(str(path), name) if path.stat().st_size else None
    except (OSError, InputError):
        return None


def _prune(newest: Path) -> None:
    """Remove the files that were used longest ago. A process that has one mapped keeps it."""
    with contextlib.suppress(FileNotFoundError):
        found = [
            (path.stat(), path) for path in newest.parent.iterdir() if _NAME.fullmatch(path.name)
        ]
        total = 0
        for status, path in sorted(found, key=lambda each: -each[0].st_mtime):
            total += status.st_size
            idle = time.time() - status.st_mtime
            if path != newest and (total > _MOST_BYTES or idle > _MOST_IDLE_SECONDS):
                path.unlink()
                path.with_suffix(".lock").unlink(missing_ok=True)
