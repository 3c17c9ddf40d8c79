"""An engine's workers: how many there are, how much a task may use, and when they start."""

import contextlib
import threading
import time
from typing import Self

import psutil
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client
from distributed.system import MEMORY_LIMIT

from mtcore.mapreduce import cluster
from mtcore.mapreduce.locality import Locality
from mtcore.mapreduce.waiting import explaining_failures
from storage.chunkfs.traffic import Traffic
from storage.errors import UsageError
from storage.tables.cache import IDLE_WORKER_BYTES

DEFAULT_TASK_BYTES = 512 << 20
LEAST_MEMORY = 400_000_000
_TASK_SHARE = 0.55
_LEAST_TASK_BYTES = 64 << 20


class Workers:
    """Threads of this process, or processes if `memory` limits each, or a running cluster."""

    def __init__(
        self, workers: int | None, memory: int | str | None, scheduler: str | Client | None
    ) -> None:
        cluster.check_main_guard()
        self.workers = workers or CPU_COUNT
        self.memory = parse_bytes(memory) if memory else None
        if self.memory is not None and self.memory < LEAST_MEMORY:
            raise UsageError(f"--memory {memory} is too little for a worker. Give 400MB or more.")
        self.scheduler = scheduler
        self._processes = self.memory is not None
        self._client: Client | None = None
        self._starting = threading.RLock()
        self._locality = Locality()
        self._last_worker_seen = time.monotonic()
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()
        self._client = None

    def use_processes(self) -> None:
        """Ask for worker processes, for work that holds the GIL or looks up served tables.

        Threads that have started get no more tasks, so call this before sharing or persisting.
        """
        if self.in_process:
            self._processes, self._client = True, None

    @property
    def in_process(self) -> bool:
        """Whether the workers are threads that share this process's memory."""
        return not (self.scheduler or self._processes)

    @property
    def client(self) -> Client:
        cluster.check_not_forked()
        with self._starting:
            if self._client is None:
                self._client = self._closing.enter_context(
                    cluster.remote_client(self.scheduler)
                    if self.scheduler
                    else cluster.local_client(self.workers, self._processes, self.memory)
                )
                if not self.in_process:
                    self._client.register_plugin(cluster.WorkerMemory(self.task_bytes))
            if not self.in_process:
                self._locality.send_stores(self._client)
        return self._client

    def traffic(self) -> Traffic:
        """The bytes read from chunk stores so far, and those that lay on the reader's host."""
        return self._locality.traffic(self._client)

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        if not self.scheduler:
            return self.workers
        with explaining_failures(self.client):
            return max(sum(self.client.nthreads().values()), 1)

    @property
    def task_bytes(self) -> int:
        """The most memory that one task may use."""
        limits = [(self.memory, 1)]
        if self.scheduler:
            with explaining_failures(self.client):
                workers = cluster.workers_of(self.client)
            limits = [(self.memory or each["memory_limit"], each["nthreads"]) for each in workers]
        shares = [
            int((max(limit, LEAST_MEMORY) - IDLE_WORKER_BYTES) * _TASK_SHARE / threads)
            for limit, threads in limits
            if limit
        ]
        if not (self.memory or self.scheduler):
            # Beside its task, each worker may hold the runs of two shuffles.
            shares = [max(MEMORY_LIMIT // (4 * self.workers), _LEAST_TASK_BYTES)]
        return min(shares if self.memory and shares else [*shares, DEFAULT_TASK_BYTES])

    def used_memory(self) -> int:
        """The bytes of the driver and its workers together. Fails once no worker is left."""
        used = psutil.Process().memory_info().rss
        if self._client is not None and not self.in_process:
            workers = cluster.workers_of(self._client)
            used += sum(worker["metrics"].get("memory", 0) for worker in workers)
            if workers:
                self._last_worker_seen = time.monotonic()
            elif time.monotonic() - self._last_worker_seen > cluster.WORKER_WAIT_SECONDS:
                raise cluster.no_workers(self._client.scheduler.address)
        return used
