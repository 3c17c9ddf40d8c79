"""Counts the bytes that a process reads from volumes, and how many were on its own host."""

import threading
from typing import NamedTuple


class Traffic(NamedTuple):
    local: int = 0
    total: int = 0


_lock = threading.Lock()
_traffic = Traffic()


def count_read(size: int, is_local: bool) -> None:
    global _traffic
    with _lock:
        _traffic = Traffic(_traffic.local + size * is_local, _traffic.total + size)


def traffic_so_far() -> Traffic:
    return _traffic
