"""Names that say which process is at work, so that `gc` can tell work from wreckage."""

import os
import re
import socket
import time
from typing import NamedTuple

from storage.chunkfs.formats import key_hash, new_stamp, stamp_seconds

WRITING, REPAIRING = "writing", "repairing"
# Whether a process on another host still lives cannot be known, so it is given this long.
FOREIGN_SECONDS = 24 * 3600

_NAME = re.compile(r"(?:(writing|repairing)-)?([0-9a-f]{24})-([0-9a-f]{16})-(\d{1,9})")


def _machine() -> str:
    return f"{key_hash(socket.gethostname()):016x}"


def process_tag() -> str:
    return f"{_machine()}-{os.getpid()}"


class Lease(NamedTuple):
    """A file in a volume's root. A temporary file is named likewise, without a purpose."""

    purpose: str
    stamp: str
    machine: str
    process: int

    @classmethod
    def new(cls, purpose: str) -> "Lease":
        return cls(purpose, new_stamp(), _machine(), os.getpid())

    @classmethod
    def parse(cls, name: str) -> "Lease | None":
        match = _NAME.fullmatch(name)
        return cls(match[1] or "", match[2], match[3], int(match[4])) if match else None

    @property
    def key(self) -> str:
        return f"{self.purpose}-{self.stamp}-{self.machine}-{self.process}"

    @property
    def age(self) -> float:
        return time.time() - stamp_seconds(self.stamp)

    def is_held(self) -> bool:
        if self.machine != _machine():
            return self.age < FOREIGN_SECONDS
        import psutil

        return psutil.pid_exists(self.process)
