"""This process's connection to a Prefect server."""

import contextlib
import os
from collections.abc import Iterator

from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from pydantic import SecretStr

from storage.errors import MtflowsError

_FLUSH_SECONDS = 10


def configured_url() -> str | None:
    """From PREFECT_API_URL or the user's Prefect profile."""
    return get_current_settings().api.url


def password(own: bool) -> SecretStr | None:
    """That of a server of our `own`, or of the configured one."""
    settings = get_current_settings()
    return settings.server.api.auth_string if own else settings.api.auth_string


@contextlib.contextmanager
def connected(api_url: str, own: bool) -> Iterator[None]:
    """Runs within go to this server. They know the password of one that is our `own`."""
    settings = get_current_settings()
    updates: dict = {PREFECT_API_URL: api_url}
    if own:
        os.environ["NO_PROXY"] = os.environ["no_proxy"] = ",".join(
            filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
        )
    if own and settings.server.api.auth_string:
        updates["api.auth_string"] = settings.server.api.auth_string
    with temporary_settings(updates):
        with get_client(sync_client=True) as client:
            try:
                client.hello()
            except Exception as error:
                raise MtflowsError(
                    f"Cannot use the Prefect server at {api_url}: {str(error).splitlines()[0]}. "
                    "Check PREFECT_API_URL and its password, or run a flow with --direct."
                ) from None
        try:
            yield
        finally:
            APILogWorker.drain_all(timeout=_FLUSH_SECONDS)
            EventsWorker.drain_all(timeout=_FLUSH_SECONDS)
