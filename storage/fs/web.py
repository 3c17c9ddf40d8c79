"""Downloads over HTTP, which outlast a stall, a busy server and a broken connection."""

import contextlib
import io
import time
from collections.abc import Generator, Iterator
from typing import Any

import httpx

from storage.errors import InputError

STALL_SECONDS = 30
# The pauses between attempts that bring no new byte.
PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0)
_LONGEST_PAUSE = 60
_PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}
_PASSING_ERRORS = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)


class NotFoundError(InputError, FileNotFoundError):
    """The server has no such file."""


class Download(io.RawIOBase):
    """The body at a URL, read once from its start."""

    def __init__(self, url: str) -> None:
        self._pieces, self._held = _pieces(url), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and (held := self._held or memoryview(next(self._pieces, b""))):
            count = min(len(held), len(buffer) - filled)
            buffer[filled : filled + count], self._held = held[:count], held[count:]
            filled += count
        return filled

    def close(self) -> None:
        self._pieces.close()
        super().close()


def _pieces(url: str) -> Generator[bytes, None, None]:
    # Ranges count the bytes that are sent, so the server must not compress them on its own.
    headers = {"Accept-Encoding": "identity"}
    received, edition, pauses = 0, None, iter(PAUSES)
    with httpx.Client(follow_redirects=True, timeout=STALL_SECONDS, headers=headers) as client:
        while True:
            asked_pause = 0
            try:
                rest = {"Range": f"bytes={received}-"} if received else {}
                with client.stream("GET", url, headers=rest) as response:
                    if response.status_code not in _PASSING_STATUSES:
                        edition = _accept(url, response, edition)
                        for piece in _body_from(response, received):
                            received, pauses = received + len(piece), iter(PAUSES)
                            yield piece
                        return
                    cause = f"the server answers {_status(response)}"
                    with contextlib.suppress(ValueError):
                        asked_pause = int(response.headers.get("Retry-After", ""))
            except _PASSING_ERRORS as error:
                cause = _describe(error, received)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise InputError(f"Cannot read {url} ({error}). Check the address.") from None
            if (pause := next(pauses, None)) is None:
                raise InputError(
                    f"Cannot read {url} ({cause}). It was tried {len(PAUSES) + 1} times. "
                    "Check the address, or try again later."
                )
            time.sleep(min(max(pause, asked_pause), _LONGEST_PAUSE))


def _accept(url: str, response: httpx.Response, edition: Any) -> Any:
    """What tells this edition of the file from another. A resumed download must not mix two."""
    if not response.is_success:
        kind = NotFoundError if response.status_code in (404, 410) else InputError
        raise kind(
            f"Cannot read {url} (the server answers {_status(response)}). "
            "Check the address, and that you may read it."
        )
    header = response.headers.get
    size = header("Content-Range", "").partition("/")[2] or header("Content-Length")
    found = size, header("ETag"), header("Last-Modified")
    if any(old and new and old != new for old, new in zip(edition or found, found, strict=True)):
        raise InputError(f"{url} changed while it was downloaded. Run this again.")
    return edition or found


def _body_from(response: httpx.Response, start: int) -> Iterator[bytes]:
    """A server that knows no ranges sends the whole file again."""
    skip = 0 if response.status_code == httpx.codes.PARTIAL_CONTENT else start
    for piece in response.iter_raw():
        if len(piece) > skip:
            yield piece[skip:]
        skip = max(skip - len(piece), 0)


def _status(response: httpx.Response) -> str:
    return f"{response.status_code} {response.reason_phrase}"


def _describe(error: Exception, received: int) -> str:
    if isinstance(error, httpx.TimeoutException):
        return f"the server sent nothing for {STALL_SECONDS} seconds"
    return f"it is cut short after {received:,} bytes" if received else str(error)
