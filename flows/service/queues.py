"""Where requests wait for a thread, in bounded queues, and short ones are gathered into batches."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from starlette.exceptions import HTTPException

from flows.service.settings import busy
from flows.service.stopping import Abandoned, Job
from flows.service.systems import Served
from flows.service.texts import Translated, translate_texts

SHORT = 2000  # characters
_THREADS = 2
_GATHERING_SECONDS = 0.004

Result = TypeVar("Result")


class Lane:
    """Threads, and room for so many requests of so many characters."""

    def __init__(self, requests: int, characters: int) -> None:
        self._threads = ThreadPoolExecutor(_THREADS)
        self._most, self._room = requests, characters
        self._requests = self._characters = 0
        self._jobs: set[Job] = set()
        self._is_stopping = False

    @contextlib.contextmanager
    def place(self, size: int) -> Iterator[None]:
        size = min(size, self._room // 2)  # One very large request leaves room for others.
        if self._requests >= self._most or self._characters + size > self._room:
            raise busy()
        self._requests, self._characters = self._requests + 1, self._characters + size
        try:
            yield
        finally:
            self._requests, self._characters = self._requests - 1, self._characters - size

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """If the caller is cancelled, the work stops too."""
        self._jobs.add(job := Job())
        if self._is_stopping:
            job.abandon()
        try:
            call = functools.partial(work, *arguments)
            return await asyncio.get_running_loop().run_in_executor(self._threads, job.run, call)
        except Abandoned:
            raise HTTPException(503, "The service is stopping.") from None
        finally:
            job.abandon()
            self._jobs.discard(job)

    def stop(self) -> None:
        self._is_stopping = True
        for job in self._jobs:
            job.abandon()


class _Request(NamedTuple):
    texts: list[str]
    answer: asyncio.Future[list[Translated]]


class Queues:
    """Long work has a lane of its own, so that no document holds up a sentence."""

    def __init__(self) -> None:
        self._quick, self._slow = Lane(256, 100_000), Lane(64, 600_000)
        self._batchers: dict[tuple[Served, int], _Batcher] = {}

    async def run(self, size: int, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call `work` in a thread. `size` is about the characters that it translates."""
        lane = self._quick if size <= SHORT else self._slow
        with lane.place(size):
            return await lane.run(work, *arguments)

    async def translate(self, served: Served, texts: list[str], count: int) -> list[Translated]:
        """Up to `count` translations of each text."""

        def work(some: list[str]) -> list[Translated]:
            return served.use(lambda translator: translate_texts(translator, some, count))

        if (size := count * (sum(map(len, texts)) + len(texts))) > SHORT:
            return await self.run(size, work, texts)
        if (served, count) not in self._batchers:
            self._batchers[served, count] = _Batcher(self._quick, work)
        with self._quick.place(size):
            return await self._batchers[served, count].translate(texts)

    def stop(self) -> None:
        self._quick.stop()
        self._slow.stop()


class _Batcher:
    """Whatever arrives during one batch makes the next, which costs far less than each alone."""

    def __init__(self, lane: Lane, work: Callable[[list[str]], list[Translated]]) -> None:
        self._lane, self._work = lane, work
        self._waiting: list[_Request] = []
        self._task: asyncio.Task[None] | None = None
        self._clients = 1
        self._all_back = asyncio.Event()

    async def translate(self, texts: list[str]) -> list[Translated]:
        request = _Request(texts, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if len(self._waiting) >= self._clients:
            self._all_back.set()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await request.answer

    async def _drain(self) -> None:
        while self._waiting:
            # Clients that were just answered are about to ask again. A lone one never waits.
            if len(self._waiting) < self._clients:
                self._all_back.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._all_back.wait(), _GATHERING_SECONDS)
            batch, self._waiting = [each for each in self._waiting if not each.answer.done()], []
            if batch:
                await self._answer(batch)
            self._clients = len(batch) + len(self._waiting)

    async def _answer(self, batch: list[_Request]) -> None:
        texts = [text for request in batch for text in request.texts]
        try:
            found = iter(await self._lane.run(self._work, texts))
        except Exception as error:
            if batch[1:]:  # One client's text must not fail the others.
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        for request in batch:
            own = [next(found) for _ in request.texts]
            if not request.answer.done():
                request.answer.set_result(own)
