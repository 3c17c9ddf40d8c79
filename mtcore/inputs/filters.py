"""Standard input and output for filters, which answer each line that they read.

A pipe holds little, so a thread empties it while the filter works. A fast writer then gets batches
as large as a file would, and a single line is still answered at once.
"""

import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from mtcore.inputs.lines import (
    MAX_SENTENCE_BYTES,
    MAX_TOKEN_BYTES,
    READ_BYTES,
    join_lines,
    split_lines,
    token_too_long,
    whole_lines,
)
from storage.columns import Ragged, slice_rows
from storage.errors import InputError

_NAME = "Standard input"
_MOST_THREADS = 4

Result = TypeVar("Result")


def filter_batches(encoding: str = "utf-8", limit: int = MAX_SENTENCE_BYTES) -> Iterator[Ragged]:
    """Standard input, in batches of all the whole lines that have arrived."""
    answered = 0
    for lines in map(split_lines, whole_lines(_reader(), _NAME, encoding, limit=limit)):
        for row in np.flatnonzero(lines.lengths > MAX_TOKEN_BYTES).tolist():
            if _longest_token(lines.row(row)) > MAX_TOKEN_BYTES:
                if row:
                    yield slice_rows(lines, 0, row)
                raise token_too_long(f"{_NAME}, line {answered + row + 1:,}")
        answered += lines.rows
        yield lines


def in_parallel(work: Callable[[Ragged], Result], batches: Iterable[Ragged]) -> Iterator[Result]:
    """The results of `work`, which releases the GIL, in order.

    Another thread reads a few batches ahead, so no result waits for input that has yet to come.
    """
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pool, started = ThreadPoolExecutor(threads), queue.Queue[Future[Result] | None](threads + 1)

    def start_each() -> None:
        try:
            for lines in batches:
                started.put(pool.submit(work, lines))
            started.put(None)
        except BaseException as error:
            failed = Future[Result]()
            failed.set_exception(error)
            started.put(failed)

    threading.Thread(target=start_each, name="read batches", daemon=True).start()
    try:
        while future := started.get():
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def answer(rows: Ragged) -> None:
    sys.stdout.buffer.write(join_lines(rows).data)
    sys.stdout.buffer.flush()


def _longest_token(line: np.ndarray) -> int:
    separators = np.flatnonzero(np.isin(line, list(b" \t\r")))
    return int(np.diff(separators, prepend=-1, append=len(line)).max()) - 1


def _reader() -> Callable[[], bytes]:
    """It passes by the buffer, since Python cannot exit while a thread reads a buffered file."""
    source = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    if source.seekable():
        return lambda: source.read(READ_BYTES)
    return _Gatherer(source.fileno()).take


class _Gatherer:
    """Reads up to READ_BYTES ahead of the filter."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._arrived = bytearray()
        self._ended = False
        self._error: OSError | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._gather, name="gather input", daemon=True).start()

    def take(self) -> bytes:
        """All that has arrived, as soon as there is any. It is empty at the input's end."""
        with self._changed:
            self._changed.wait_for(lambda: self._arrived or self._ended)
            data = bytes(self._arrived)
            self._arrived.clear()
            self._changed.notify()
        if self._error and not data:
            raise InputError(f"Cannot read standard input: {self._error.strerror}")
        return data

    def _gather(self) -> None:
        while not self._ended:
            try:
                data = os.read(self._descriptor, READ_BYTES)
            except OSError as error:
                data, self._error = b"", error
            with self._changed:
                self._arrived += data
                self._ended = not data
                self._changed.notify()
                self._changed.wait_for(lambda: len(self._arrived) < READ_BYTES)
