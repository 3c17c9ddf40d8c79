"""Closing a file that others have wrapped, as for text or compression."""

import inspect
import io
import sys
from dis import opmap
from typing import Any

_LEAVING_WITH = opmap["WITH_EXCEPT_START"]


def with_block_failure() -> BaseException | None:
    """The exception with which a `with` block is being left right now, if there is one.

    fsspec's OpenFile and io.TextIOWrapper close the file beneath them without passing it on. An
    exception that is merely being handled does not count: `close()` may be called there too.
    """
    frame = inspect.currentframe() if sys.exception() else None
    while frame and frame.f_code.co_code[frame.f_lasti] != _LEAVING_WITH:
        frame = frame.f_back
    return sys.exception() if frame else None


class Compressing(io.BufferedIOBase):
    """A compressor that also closes the file beneath it, which those of Python leave open."""

    def __init__(self, compressor: Any, stored: Any) -> None:
        self._compressor, self._stored = compressor, stored

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._compressor.write(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._stored:
                self._compressor.close()

    def __del__(self) -> None:
        """A file that was never closed is not written."""
