"""The `api` tool."""

import os
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from flows.flags.approved import ApprovedParameters
from flows.flags.base import SIZE_PATTERN, Inputs, listed
from storage.errors import UsageError

KEY_VARIABLE = "MTFLOWS_API_KEY"


def _origin(given: str) -> str:
    """As a browser writes it."""
    parts = urlsplit(given.strip().lower())
    if not (parts.scheme and parts.hostname) or parts.path.strip("/") or "*" in given:
        raise ValueError("Give one site's scheme and host, such as https://weblate.example.org")
    usual_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


class Parameters(ApprovedParameters):
    """Serve systems by LibreTranslate's protocol, with a page to work in. Ctrl-C stops."""

    model: Inputs = Field(description="A system or a folder of versions, for each language pair.")
    port: int = Field(5000, ge=0, le=65535, description="0 takes a free one.")
    host: str = Field(
        "127.0.0.1", description="The address to listen on. Any but loopback needs an API key."
    )
    learn: bool = Field(False, description="Let /suggest and the page's Save teach the systems.")
    api_key: Annotated[list[str], BeforeValidator(listed)] = Field(
        [],
        description=f"A key that clients must send. {KEY_VARIABLE} gives one too, and keeps it "
        "out of the list of processes.",
    )
    allow_origin: Annotated[
        list[Annotated[str, AfterValidator(_origin)]], BeforeValidator(listed)
    ] = Field([], description="Another site whose pages may call the service.")
    source_lang: str | None = Field(
        None,
        description="The code to serve a system under. Of several systems, only one that names no "
        "language takes it.",
    )
    target_lang: str | None = Field(None, description="Likewise for the target.")
    max_characters: int = Field(250_000, ge=1, description="Of all the text in one request.")
    max_file_size: str = Field("5MB", pattern=SIZE_PATTERN, description="Of a document.")


EXAMPLE = "mtflows api --model runs/de-en --model runs/en-de --learn"


def run(parameters: Parameters) -> None:
    from flows.listening import is_loopback, listen

    given = [*parameters.api_key, os.environ.get(KEY_VARIABLE, "")]
    keys = [key.strip() for key in given if key.strip()]
    if parameters.api_key and not keys:
        raise UsageError("--api-key is empty. Give a key, or leave the flag out.")
    if not (keys or is_loopback(parameters.host)):
        raise UsageError(
            f"Anyone who reaches {parameters.host} could use the service, so it needs an API key. "
            f"Set {KEY_VARIABLE} or give --api-key, or else leave out --host."
        )
    listener, url = listen(parameters.host, parameters.port)
    with listener:
        from dask.utils import parse_bytes

        from flows.service.app import serve
        from flows.service.settings import Settings
        from flows.service.systems import Systems

        languages = parameters.source_lang, parameters.target_lang
        systems = Systems(parameters.model, languages, parameters.translator_options())
        limits = parameters.max_characters, parse_bytes(parameters.max_file_size)
        settings = Settings(parameters.learn, keys, parameters.allow_origin, *limits)
        serve(systems, settings, listener, url)
