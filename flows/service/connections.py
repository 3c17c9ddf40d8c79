"""HTTP connections, of which the idle ones are closed and take no one's room."""

import asyncio
import contextlib
import resource
from typing import ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

HEAD_SECONDS = 10
MOST_CONNECTIONS = 1000


def allow_many_files() -> None:
    """The usual limit of 1,024 open files would be reached before that of connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8 * MOST_CONNECTIONS
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


class Connection(H11Protocol):
    """Uvicorn itself times only the silence after an answer, and any byte ends that."""

    _open: ClassVar[dict["Connection", None]] = {}  # the one that has been silent longest first

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self._open) >= MOST_CONNECTIONS:
            waiting = (each for each in self._open if each._is_idle or each.cycle.more_body)
            if oldest := next(waiting, None):
                del self._open[oldest]
                oldest.transport.abort()
        self._open[self] = None
        self._await_head()

    def data_received(self, data: bytes) -> None:
        self._open[self] = self._open.pop(self, None)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self._await_head()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._open.pop(self, None)
        self._deadline.cancel()
        super().connection_lost(exc)

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _await_head(self) -> None:
        self._deadline = self.loop.call_later(HEAD_SECONDS, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self._is_idle:
            self.transport.close()
