"""Stops the work of a thread whose client has gone, or whose service is stopping."""

import contextlib
import contextvars
import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mtcore.search.searcher import Found, Query, Searcher
from mtcore.text.segment import Segment
from mtcore.translator.path import Path
from mtcore.translator.translator import Translator

_SLICE = 128  # sentences

Result = TypeVar("Result")


class Abandoned(BaseException):
    """No one waits for the result. As with KeyboardInterrupt, no reader's `except` catches it."""


class Job:
    """One call in a thread."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self._lock = threading.Lock()
        self._interruptible: int | None = None  # its thread, while that may be stopped anywhere

    def run(self, work: Callable[[], Result]) -> Result:
        _current.set(self)
        _check()
        return work()

    def abandon(self) -> None:
        with self._lock:
            if self._interruptible and not self.is_abandoned:
                thread = ctypes.c_ulong(self._interruptible)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Abandoned))
            self.is_abandoned = True

    def allow_interruption(self, thread: int | None) -> None:
        with self._lock:
            self._interruptible = thread


_current = contextvars.ContextVar[Job]("job")


def _check() -> None:
    if (job := _current.get(None)) and job.is_abandoned:
        raise Abandoned


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """For code that changes nothing shared, such as a parser. It may be stopped at any line."""
    job = _current.get()
    try:
        job.allow_interruption(threading.get_ident())
        _check()
        yield
    finally:
        job.allow_interruption(None)
        _check()


class StoppingTranslator(Translator):
    """It has caches that other threads share, so it stops only between slices of its search."""

    def path(self, matches: bool = True) -> Path:
        _check()
        path = super().path(matches)
        return replace(path, searcher=_SlicedSearch(path.searcher))


class _SlicedSearch:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher, self.features = searcher, searcher.features

    def search(self, segments: Sequence[Segment], query: Query) -> Found:
        found = [self._slice(segments, query, at) for at in range(0, len(segments), _SLICE)]
        return Found(
            [own for each in found for own in each.candidates],
            {name: np.concatenate([x.evidence[name] for x in found]) for name in found[0].evidence},
            [own for each in found for own in each.phrases],
            found[0].words,
        )

    def _slice(self, segments: Sequence[Segment], query: Query, first: int) -> Found:
        _check()
        own = query._replace(locate=lambda at: query.locate(first + at))
        return self._searcher.search(segments[first : first + _SLICE], own)
