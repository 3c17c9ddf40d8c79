"""A request's parameters, from JSON, a form or the query, and the check of its key."""

import hashlib
import hmac
import json
import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from pydantic import BeforeValidator, ConfigDict, Field, Json, ValidationError, WithJsonSchema
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from flows.service.downloads import plain_name
from flows.service.settings import LONGEST_DRAFT, MOST_ALTERNATIVES, MOST_TEXTS, Settings
from mtcore.formats.document import File
from mtcore.mapreduce.parameters import CheckedParameters, listed
from mtcore.text.message import Message, Origin

# To check a length, pydantic encodes the string, and so it also refuses a lone surrogate.
Text = Annotated[str, Field(min_length=0)]
Code = Annotated[str, Field(max_length=64)]
Flag = Annotated[str, Field(pattern="^[a-z]{1,30}$")]


class Call(CheckedParameters):
    model_config = ConfigDict(
        extra="ignore", coerce_numbers_to_str=False, arbitrary_types_allowed=True
    )


class Texts(Call):
    q: Text | list[Text]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class Direction(Call):
    source: Code
    target: Code


class Translate(Direction, Texts):
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, le=MOST_ALTERNATIVES)


class Upload(Direction):
    file: Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]
    encoding: Code = "utf-8"

    async def read(self) -> File:
        return File(plain_name(self.file.filename), await self.file.read(), self.encoding)


class TranslateFile(Upload):
    min_confidence: float = Field(0, ge=0, le=100)


class Reviewed(Upload):
    answers: Json[dict[int, tuple[Text, Origin, float, tuple[Flag, ...]]]]


class Segment(Direction):
    """A text, with what its file says of it."""

    q: Text
    key: Text = ""
    context: Text = ""
    plural: Code = ""
    syntaxes: Annotated[list[Code], BeforeValidator(listed), Field(max_length=20)] = Field([])

    @property
    def message(self) -> Message:
        return Message(self.q, self.key, self.context, self.plural, tuple(self.syntaxes))


class Segments(Direction):
    segments: list[Segment]

    @property
    def texts(self) -> list[str]:
        return [segment.q for segment in self.segments]


class Suggest(Segment):
    s: Text
    carry_over: bool = False
    dry_run: bool = False


class Typed(Segment):
    s: Text = ""


class Searched(Typed):
    """One for which the search runs with a prefix, which is slow for a long text."""


class Undo(Direction):
    lesson: int


Wanted = TypeVar("Wanted", bound=Call)


async def read_call(request: Request, wanted: type[Wanted], settings: Settings) -> Wanted:
    """An empty parameter counts as missing, as it does for LibreTranslate."""
    given = {**request.query_params, **await _body(request, settings)}
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    _check_key(given.get("api_key") or (token if scheme.lower() == "bearer" else ""), settings)
    try:
        call = wanted.model_validate({k: v for k, v in given.items() if v not in (None, "", [])})
    except ValidationError as error:
        first = error.errors()[0]
        name = first["loc"][0]
        problem = f"missing {name} parameter" if first["type"] == "missing" else None
        raise _invalid(problem or f"{name}: {first['msg']}") from None
    _check_size(call, settings)
    return call


def _check_key(given: Any, settings: Settings) -> None:
    if not settings.keys:
        return
    if not given:
        raise HTTPException(403, "This service needs an API key. Send it as api_key.")
    # Digests are of one length, so the time tells nothing of a key, not even its length.
    digest, *known = (
        hashlib.sha256(str(key).encode(errors="surrogatepass")).digest()
        for key in (given, *settings.keys)
    )
    if not sum(hmac.compare_digest(digest, each) for each in known):
        raise HTTPException(403, "Invalid API key")


def _check_size(call: Call, settings: Settings) -> None:
    texts = call.texts if isinstance(call, Texts | Segments) else [getattr(call, "q", "")]
    others = (getattr(call, name, "") for name in ("s", "key", "context"))
    most = min(settings.characters, LONGEST_DRAFT if isinstance(call, Searched) else math.inf)
    sizes = [
        (len(texts), MOST_TEXTS, "texts"),
        (max(sum(map(len, texts)), *map(len, others)), most, "characters"),
    ]
    if isinstance(call, Upload):
        sizes.append((call.file.size or 0, settings.file_bytes, "bytes in its file"))
    for size, limit, unit in sizes:
        if size > limit:
            raise HTTPException(413, f"The request has {size:,} {unit}. The limit is {limit:,}.")


async def _body(request: Request, settings: Settings) -> dict[str, Any]:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if kind == "multipart/form-data":
            return _fields(await _parts(request, settings.body_bytes(request.url.path)))
        body = await request.body()
        if not (kind.endswith("json") or body.startswith(b"{")):
            return _fields(parse_qsl(body.decode(), errors="strict", max_num_fields=2 * MOST_TEXTS))
        if isinstance(values := json.loads(body), dict):
            return values
    except UnicodeDecodeError:
        raise _invalid("the body is not UTF-8") from None
    except (ValueError, RecursionError, MultiPartException) as error:
        raise _invalid(f"the body is neither valid JSON nor a form. {error}") from None
    raise _invalid("the JSON body is not an object")


async def _parts(request: Request, limit: int) -> list[tuple[str, Any]]:
    parser = MultiPartParser(request.headers, request.stream(), max_files=1, max_part_size=limit)
    parser.spool_max_size = limit  # So an upload never goes to disk.
    return (await parser.parse()).multi_items()


def _fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated field is a list. Browsers turn each line end of a form into CRLF."""
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        plain = value.replace("\r\n", "\n") if isinstance(value, str) else value
        lists.setdefault(name.removesuffix("[]"), []).append(plain)
    return {name: values if values[1:] else values[0] for name, values in lists.items()}


def _invalid(problem: str) -> HTTPException:
    return HTTPException(400, f"Invalid request: {problem}")
