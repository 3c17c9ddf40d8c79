"""Translated files, which wait in memory to be fetched."""

import re
import secrets
from urllib.parse import quote

from cachetools import TTLCache
from starlette.exceptions import HTTPException
from starlette.responses import Response

KEPT_SECONDS = 30 * 60
_FILES = 16  # of the largest size fit, and then the oldest go
_ENTRY_BYTES = 4096
_LONGEST_NAME = 120
_NOT_IN_A_NAME = re.compile(r'.*[/\\]|[\x00-\x1f\x7f"?#%\u202a-\u202e\u2066-\u2069]', re.DOTALL)


def plain_name(given: str | None) -> str:
    """An upload's name, without folders or what would make it read as a URL or another name."""
    return _NOT_IN_A_NAME.sub("", given or "")[-_LONGEST_NAME:]


class Downloads:
    def __init__(self, file_bytes: int) -> None:
        room = _FILES * (file_bytes + _ENTRY_BYTES)
        self._files: TTLCache[str, bytes] = TTLCache(
            room, KEPT_SECONDS, getsizeof=lambda data: len(data) + _ENTRY_BYTES
        )

    def add(self, name: str, data: bytes) -> str:
        """The last part of the file's URL, which cannot be guessed."""
        key = f"{secrets.token_hex(16)}.{name}"
        self._files[key] = data
        return quote(key)

    def response(self, key: str) -> Response:
        if (data := self._files.get(key)) is None:
            raise HTTPException(404, "There is no such file, or it has expired. Send it again.")
        return attachment(key.partition(".")[2], data)


def attachment(name: str, data: bytes) -> Response:
    """So that an uploaded page never runs as one of this site."""
    simple = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    disposition = f"attachment; filename=\"{simple}\"; filename*=UTF-8''{quote(name)}"
    headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
    return Response(data, headers=headers, media_type="application/octet-stream")
