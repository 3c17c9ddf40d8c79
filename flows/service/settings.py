"""What the service allows, and how it refuses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

MOST_TEXTS = 10_000
MOST_ALTERNATIVES = 50
LONGEST_DRAFT = 10_000  # characters
_CHARACTER_BYTES = 12  # at most, as JSON or a form escapes it
_ANSWER_FILES = 7  # times the largest file's size, for a reviewer's answers to its messages
_FIELD_BYTES = 1 << 16  # for all of a body but its text or its file


@dataclass(frozen=True)
class Settings:
    learn: bool
    keys: Sequence[str] = field(repr=False)
    origins: Sequence[str]
    characters: int
    file_bytes: int

    def require_learning(self) -> None:
        if not self.learn:
            raise HTTPException(403, "Suggestions are disabled. Start the service with --learn.")

    def body_bytes(self, path: str) -> int:
        sizes = {"/translate_file": 1, "/review": 1, "/reviewed_file": 1 + _ANSWER_FILES}
        text_bytes = _CHARACTER_BYTES * self.characters
        return _FIELD_BYTES + (sizes[path] * self.file_bytes if path in sizes else text_bytes)


def busy() -> HTTPException:
    return HTTPException(429, "The service is busy. Try again shortly.", {"Retry-After": "1"})


def refusal(error: HTTPException, **more: object) -> JSONResponse:
    return JSONResponse({"error": error.detail, **more}, error.status_code, error.headers)
