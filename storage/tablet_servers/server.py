"""A worker's part: it answers queries on its tablets, beside whatever tasks it runs."""

import asyncio
import pickle
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from distributed import Worker, WorkerPlugin
from distributed.comm import get_address_host
from distributed.protocol import to_serialize

from storage.errors import MtflowsError
from storage.tables.cache import IDLE_WORKER_BYTES, limit_cache
from storage.tables.held import HeldTablets
from storage.tables.lookup import Found, Query
from storage.tables.tablet import TabletInfo

# Shares of the memory that an idle worker has left.
HELD_SHARE = 0.2
CACHE_SHARE = 0.05
_THREADS = 2

Request = tuple[TabletInfo, Query]


class TabletServer(WorkerPlugin):
    """Queries run on threads of the server's own, so busy or waiting tasks never hold them up."""

    name = "mtflows-tablet-server"
    idempotent = True

    def __init__(self, memory: int | None = None) -> None:
        self._memory = memory

    async def setup(self, worker: Worker) -> None:
        self.address: str = worker.address
        # Where this worker's tasks last found each tablet.
        self.locations: dict[str, str] = {}
        self._master = worker.scheduler
        self._owned: set[str] = set()
        self._threads = ThreadPoolExecutor(_THREADS, "mtflows-tablets")
        whole = worker.memory_manager.memory_limit
        limit = max(whole - IDLE_WORKER_BYTES, 1) if whole else self._memory
        self.tablets = HeldTablets(limit * HELD_SHARE if limit else float("inf"))
        if limit:
            limit_cache(int(limit * CACHE_SHARE), only_lower=True)
        worker.handlers.update(tablets_find=self._answer, tablets_release=self._release)
        names = [get_address_host(self.address), socket.gethostname(), str(worker.name)]
        await self._master.tablets_join(server=self.address, host_names=names)

    def teardown(self, worker: Worker) -> None:
        self._threads.shutdown(wait=False)

    async def owns(self, urls: Sequence[str]) -> bool:
        """Whether all these tablets are this server's. It asks the master about new ones."""
        if new := [url for url in urls if url not in self._owned]:
            owners = await self._master.tablets_locate(urls=new)
            if any(owner != self.address for owner in owners):
                return False
            self._owned.update(new)
        return True

    async def _answer(self, urls: list[str], requests: bytes) -> dict[str, Any]:
        if not await self.owns(urls):
            return {"status": "moved"}
        answers = await asyncio.wrap_future(self._threads.submit(self._find, requests))
        return {"status": "found", "answers": to_serialize(answers)}

    def _find(self, requests: bytes) -> bytes:
        """Arrays travel inside the pickle: as frames of a message they would arrive unaligned."""
        answers: list[Found] | MtflowsError
        try:
            answers = self.tablets.find(pickle.loads(requests))
        except MtflowsError as error:
            answers = error
        return pickle.dumps(answers, pickle.HIGHEST_PROTOCOL)

    def _release(self, urls: list[str] | None) -> None:
        released = set(self._owned if urls is None else urls)
        self._owned -= released
        self.locations.clear()
        self._threads.submit(self.tablets.drop, released.__contains__)
