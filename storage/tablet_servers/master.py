"""The scheduler's part: it knows the servers, and who holds each tablet. No rows pass it."""

import asyncio
import contextlib
from collections import Counter
from typing import Any

from distributed import Scheduler, SchedulerPlugin

from storage.tablet_servers.assignment import Assignment, Placement

_NOTICE_SECONDS = 5


class TabletMaster(SchedulerPlugin):
    """A session is one client's use of the servers. When the last ends, they drop their tablets."""

    name = "mtflows-tablet-master"
    idempotent = True

    async def start(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.assignment = Assignment()
        self._clients: dict[str, str] = {}
        self._counts: dict[str, Counter[str]] = {}
        self._notices: set[asyncio.Task[None]] = set()
        scheduler.handlers.update(
            tablets_join=self.join,
            tablets_locate=self.locate,
            tablets_assign=self.assign,
            tablets_begin=self.begin,
            tablets_count=self.count,
            tablets_end=self.end,
        )

    def join(self, server: str, host_names: list[str]) -> None:
        if server in self.scheduler.workers:
            for loser, urls in self.assignment.add_server(server, host_names).items():
                self._release(loser, urls)

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        self.assignment.remove_server(worker)

    def locate(self, urls: list[str]) -> list[str | None]:
        return [self.assignment.owners.get(url) for url in urls]

    def assign(self, tablets: list[tuple[str, int, dict[str, float]]]) -> list[str | None]:
        self.assignment.assign(Placement(*tablet) for tablet in tablets)
        return self.locate([url for url, _, _ in tablets])

    def begin(self, session: str, client: str) -> None:
        self._clients[session] = client
        self._counts[session] = Counter()

    def count(self, session: str, counts: dict[str, int]) -> dict[str, int]:
        """Add to a session's totals, which so outlive the workers that made them."""
        totals = self._counts.get(session, Counter())
        totals.update(counts)
        return dict(totals)

    def end(self, session: str) -> None:
        self._counts.pop(session, None)
        if self._clients.pop(session, None) and not self._clients:
            self.assignment.clear()
            for server in self.assignment.loads:
                self._release(server, None)

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        for session in [session for session, owner in self._clients.items() if owner == client]:
            self.end(session)

    def _release(self, server: str, urls: list[str] | None) -> None:
        """A notice may be lost. Tablets never change, so a former owner still answers rightly."""

        async def notify() -> None:
            with contextlib.suppress(OSError):
                notice = self.scheduler.rpc(server).tablets_release(urls=urls)
                await asyncio.wait_for(notice, _NOTICE_SECONDS)

        task = asyncio.create_task(notify())
        self._notices.add(task)
        task.add_done_callback(self._notices.discard)
