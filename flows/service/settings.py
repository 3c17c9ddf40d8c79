"""What the service allows, and how it refuses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

MOST_TEXTS = 10_000
MOST_ALTERNATIVES = 50
LONGEST_DRAFT = 10_000  # characters
_CHARACTER_BYTES = 12  # at most, as JSON or a form escapes it
_FIELD_BYTES = 1 << 16  # for all of a body but its text or its file


@dataclass(frozen=True)
class Settings:
    learn: bool
    keys: Sequence[str] = field(repr=False)
    origins: Sequence[str]
    characters: int
    file_bytes: int

    def body_bytes(self, path: str) -> int:
        is_file = path == "/translate_file"
        return _FIELD_BYTES + (self.file_bytes if is_file else _CHARACTER_BYTES * self.characters)


def busy() -> HTTPException:
    return HTTPException(429, "The service is busy. Try again shortly.", {"Retry-After": "1"})


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
