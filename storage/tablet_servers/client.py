"""The asking side: group queries by server, ask all at once, and ask again if a tablet moved."""

import asyncio
import pickle
import time
from collections import Counter
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from typing import Any

from distributed import Client, Worker
from distributed.protocol import to_serialize

from storage.columns import row_count
from storage.errors import MtflowsError
from storage.tables.lookup import Found
from storage.tablet_servers.locality import host_shares
from storage.tablet_servers.server import Request, TabletServer

# Longer than the scheduler takes to give up a silent worker (`distributed.scheduler.worker-ttl`).
PATIENCE_SECONDS = 360
_CHECK_SECONDS = 0.5
_PAUSE_SECONDS = 0.05


class ServedTablets:
    """A TabletSource for the threads of a Dask worker or client. It remembers tablets' servers."""

    def __init__(self, node: Worker | Client) -> None:
        self.counts: Counter[str] = Counter()
        self._node: Any = node
        own: Any = node.plugins[TabletServer.name] if isinstance(node, Worker) else None
        self._own = own
        self._locations: dict[str, str] = own.locations if own else {}

    def find(self, requests: Sequence[Request]) -> list[Found]:
        answers: dict[int, Found] = {}
        waiting = list(range(len(requests)))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            answers |= self._round({number: requests[number] for number in waiting})
            waiting = [number for number in waiting if number not in answers]
            if not waiting:
                return [answers[number] for number in range(len(requests))]
            if time.monotonic() > deadline:
                raise MtflowsError(
                    f"No worker has answered for {requests[waiting[0]][0].url} in "
                    f"{PATIENCE_SECONDS} s. Check that the cluster has workers, and that they "
                    "can reach each other."
                )
            for number in waiting:
                self._locations.pop(requests[number][0].url, None)
            time.sleep(_PAUSE_SECONDS)

    def ask_master(self, operation: str, **arguments: Any) -> Any:
        if self._node.scheduler is None:
            raise MtflowsError("The tablet servers' cluster has closed.")
        return self._start(getattr(self._node.scheduler, operation)(**arguments)).result()

    def _round(self, requests: dict[int, Request]) -> dict[int, Found]:
        """The answers that one message to each server brings."""
        self._locate(list(requests.values()))
        groups: dict[str, dict[int, Request]] = {}
        for number, request in requests.items():
            if server := self._locations.get(request[0].url):
                groups.setdefault(server, {})[number] = request
        own = groups.pop(self._own.address, None) if self._own else None
        calls = [(group, self._send(server, group)) for server, group in groups.items()]
        answers: dict[int, Found] = {}
        if own and self._start(self._own.owns(_urls(own))).result():
            answers.update(zip(own, self._own.tablets.find(list(own.values())), strict=True))
            self.counts["served_lookups"] += _keys(own)
        for group, call in calls:
            if (reply := call.result()) is not None:
                found = pickle.loads(reply)
                if isinstance(found, MtflowsError):
                    raise found
                answers.update(zip(group, found, strict=True))
                keys = _keys(group)
                self.counts.update(
                    served_lookups=keys,
                    remote_lookups=keys,
                    remote_calls=1,
                    remote_bytes=len(reply),
                )
        return answers

    def _locate(self, requests: list[Request]) -> None:
        unknown = {info.url: info for info, _ in requests if info.url not in self._locations}
        if not unknown:
            return
        urls = list(unknown)
        servers = dict(zip(urls, self.ask_master("tablets_locate", urls=urls), strict=True))
        if new := [url for url in urls if not servers[url]]:
            tablets = [(url, unknown[url].memory_bytes, host_shares(url)) for url in new]
            assigned = self.ask_master("tablets_assign", tablets=tablets)
            servers.update(zip(new, assigned, strict=True))
        self._locations.update({url: server for url, server in servers.items() if server})

    def _send(self, server: str, group: dict[int, Request]) -> Future[bytes | None]:
        requests = pickle.dumps(list(group.values()), pickle.HIGHEST_PROTOCOL)
        return self._start(self._ask(server, _urls(group), requests))

    async def _ask(self, server: str, urls: list[str], requests: bytes) -> bytes | None:
        """A server's reply, or None if it is gone or no longer has all these tablets."""
        handler = self._node.rpc(server).tablets_find
        call = asyncio.create_task(handler(urls=urls, requests=to_serialize(requests)))
        try:
            # Dask keeps dialling a dead worker for half a minute. The master knows sooner.
            while not (await asyncio.wait([call], timeout=_CHECK_SECONDS))[0]:
                if server not in await self._node.scheduler.tablets_locate(urls=urls):
                    return None
            return call.result().get("answers")
        except OSError:
            return None
        finally:
            call.cancel()

    def _start(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self._node.loop.asyncio_loop)


def _urls(group: dict[int, Request]) -> list[str]:
    return [info.url for info, _ in group.values()]


def _keys(group: dict[int, Request]) -> int:
    return sum(row_count(query.low) for _, query in group.values())
