"""Turn a Dask cluster's workers into tablet servers, for as long as a client needs them."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from distributed import Client, get_worker

from storage.errors import MtflowsError
from storage.tables.table import tablets_from
from storage.tablet_servers.client import ServedTablets
from storage.tablet_servers.master import TabletMaster
from storage.tablet_servers.server import TabletServer

Result = TypeVar("Result")

COUNTS = ("served_lookups", "remote_lookups", "remote_calls", "remote_bytes")


class Session:
    def __init__(self, client: Client) -> None:
        self._name = uuid.uuid4().hex
        self.source = ServedTablets(client)

    def wrap(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """`function` as a task whose lookups go to the servers."""
        return _ServedTask(self._name, function)

    def counts(self) -> dict[str, int]:
        """The lookups of this client, and of the tasks that have ended."""
        totals = self.source.ask_master("tablets_count", session=self._name, counts={})
        return {name: totals.get(name, 0) + self.source.counts[name] for name in COUNTS}


@contextlib.contextmanager
def tablet_servers(client: Client, memory: int | None = None) -> Iterator[Session]:
    """Serve tablets from the client's workers, and from those that join later.

    Within the block, this thread's lookups go to them. `memory` stands for the spare memory of a
    worker with no limit. The workers let go of the tablets when the cluster's last session ends.
    """
    client.register_plugin(TabletMaster())
    client.register_plugin(TabletServer(memory))
    session = Session(client)
    session.source.ask_master("tablets_begin", session=session._name, client=client.id)
    try:
        with tablets_from(session.source):
            yield session
    finally:
        if client.status == "running":
            with contextlib.suppress(OSError, MtflowsError):
                session.source.ask_master("tablets_end", session=session._name)


class _ServedTask:
    def __init__(self, session: str, function: Callable[..., Any]) -> None:
        self.session = session
        self.function = function
        # Dask names a task after its function.
        self.__name__ = getattr(function, "__name__", "served")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        source = ServedTablets(get_worker())
        with tablets_from(source):
            result = self.function(*arguments, **options)
        source.ask_master("tablets_count", session=self.session, counts=dict(source.counts))
        return result
