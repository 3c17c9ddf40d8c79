"""The one MapReduce: Dask bags on a cluster, and stages that are skipped when they are done."""

import contextlib
import functools
import logging
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import dask.bag
import psutil
from dask import delayed
from dask._task_spec import DataNode
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client, Future, futures_of
from distributed.system import MEMORY_LIMIT

from mtcore.mapreduce import cluster
from mtcore.mapreduce.bags import FOLD_WIDTH, Bag, partition
from mtcore.mapreduce.locality import Locality
from mtcore.mapreduce.observer import Observer, StageRecord
from mtcore.mapreduce.waiting import explaining_failures, wait_for
from storage.artifacts import folders
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.manifest import fingerprint, write_manifest
from storage.artifacts.output import SCRATCH, whole_builds, writing
from storage.chunkfs.traffic import Traffic
from storage.errors import MtflowsError, UsageError
from storage.fs import files
from storage.tables.cache import IDLE_WORKER_BYTES

DEFAULT_TASK_BYTES = 512 << 20
LEAST_MEMORY = 400_000_000
# A map has at most so many tasks for each that can run at once, or for _LEAST_SLOTS.
TASKS_PER_SLOT = 32
_LEAST_SLOTS = 4
_TASK_SHARE = 0.55
_LEAST_TASK_BYTES = 64 << 20

log = logging.getLogger("mtflows")


class Engine:
    """Runs maps and reduces on a Dask cluster, which starts when it is first needed.

    Workers are threads of this process, or processes if `memory` limits each of them. With
    `scheduler` they are those of a running cluster. `scratch` is a URL that all of them reach.
    """

    def __init__(
        self,
        workers: int | None = None,
        memory: int | str | None = None,
        scheduler: str | None = None,
        scratch: str | None = None,
        observer: Observer | None = None,
    ) -> None:
        cluster.check_main_guard()
        self.workers = workers or CPU_COUNT
        self.memory = parse_bytes(memory) if memory else None
        if self.memory is not None and self.memory < LEAST_MEMORY:
            raise UsageError(f"--memory {memory} is too little for a worker. Give 400MB or more.")
        self.scheduler = scheduler
        self.observer = observer or Observer()
        self.records: list[StageRecord] = []
        self.root: str | None = None
        self._processes = self.memory is not None
        self._chosen_scratch = scratch and files.absolute(scratch)
        self._root_scratch: str | None = None
        self._client: Client | None = None
        self._locality = Locality()
        self._peaks: list[int] = []
        self._last_worker_seen = time.monotonic()
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()
        self._client = None
        self.__dict__.pop("_own_scratch", None)

    def use_processes(self) -> None:
        """Ask for worker processes, for work that holds the GIL. A started cluster stays as is."""
        self._processes = self._processes or self._client is None

    @property
    def in_process(self) -> bool:
        """Whether the workers are threads that share this process's memory."""
        return not (self.scheduler or self._processes)

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = self._closing.enter_context(
                cluster.remote_client(self.scheduler)
                if self.scheduler
                else cluster.local_client(self.workers, self._processes, self.memory)
            )
            if not self.in_process:
                self._client.register_plugin(cluster.CacheLimit(self.task_bytes // 4))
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

    def scratch(self) -> str:
        """A new URL that every worker reaches, and that lasts until the run ends."""
        return files.join(self._root_scratch or self._own_scratch, uuid.uuid4().hex[:12])

    @functools.cached_property
    def _own_scratch(self) -> str:
        if self._chosen_scratch:
            url = files.join(self._chosen_scratch, f"mtflows-{uuid.uuid4().hex[:12]}")
        else:
            url = tempfile.mkdtemp(prefix="mtflows-")
        self._closing.callback(files.remove, url)
        return url

    def bag(self, items: Iterable[Any]) -> Bag:
        """Items whose input lies on known hosts each get a task, which prefers those hosts."""
        items = list(items)
        hosts = [self._locality.hosts_of(item) for item in items] if self.scheduler else []
        most = len(items) if any(hosts) else TASKS_PER_SLOT * max(self.slots, _LEAST_SLOTS)
        name, partitions = f"blocks-{uuid.uuid4().hex}", partition(items, most) or [[]]
        graph: Any = {(name, at): DataNode((name, at), part) for at, part in enumerate(partitions)}
        if any(hosts):
            self._locality.prefer(dict(zip(graph, hosts, strict=True)))
        return Bag(dask.bag.Bag(graph, name, len(graph)), len(items))

    def share(self, value: Any) -> Delayed:
        """`value` as an argument of `Bag.map`. It travels once, and outlives any worker."""
        key = f"shared-{uuid.uuid4().hex}"
        return delayed(self.client.submit(functools.partial(_same, value), key=key))

    def persist(self, bag: Bag, label: str) -> Bag:
        """Compute a bag, and keep it in the workers' memory."""
        return Bag(self._compute(bag.tasks(), label), bag.count)

    def gather(self, bag: Bag, label: str) -> list[Any]:
        """A bag's elements, in order."""
        return self._elements(self._compute(bag.tasks(), label))

    def fold(self, bag: Bag, combine: Callable[[Any, Any], Any], label: str) -> Any:
        """Reduce a bag of one or more elements to a value that fits one worker."""
        parts = bag.tasks(combine)
        if parts.npartitions <= FOLD_WIDTH * self.slots:
            parts = self._compute(parts, label)
        folded = parts.foldby(_one_key, combine, split_every=FOLD_WIDTH)
        return self._elements(self._compute(folded, label))[0][1]

    def _compute(self, tasks: dask.bag.Bag, label: str) -> dask.bag.Bag:
        with explaining_failures(self.client):
            kept = self._locality.persist(self.client, tasks)
            futures = _partitions(kept)
            wait_for(self.client, futures, lambda done: self._tick(label, done, len(futures)))
        return kept

    def _elements(self, computed: dask.bag.Bag) -> list[Any]:
        with explaining_failures(self.client):
            return [item for part in self.client.gather(_partitions(computed)) for item in part]

    def _tick(self, label: str, done: int, total: int) -> None:
        self.observer.progress(label, done, total)
        self._sample_memory()

    def _sample_memory(self) -> None:
        used = psutil.Process().memory_info().rss
        if self._client is not None and not self.in_process:
            workers = cluster.workers_of(self._client)
            used += sum(worker["metrics"].get("memory", 0) for worker in workers)
            if workers:
                self._last_worker_seen = time.monotonic()
            elif time.monotonic() - self._last_worker_seen > cluster.WORKER_WAIT_SECONDS:
                raise cluster.no_workers(self._client.scheduler.address)
        self._peaks = [max(peak, used) for peak in self._peaks]

    @contextlib.contextmanager
    def output(self, out: str | os.PathLike[str], scratch: bool = True) -> Iterator[None]:
        """Claim and lock the folder of a run's stages. With `scratch`, spill files go there too."""
        root = files.absolute(out)
        if self.root is not None and folders.is_within(root, self.root):
            yield
            return
        outer = self.root, self._root_scratch
        with writing(root):
            self.root = root
            near = self.scheduler or (scratch and files.is_local(root))
            if near and not self._chosen_scratch:
                self._root_scratch = files.join(root, SCRATCH)
            try:
                yield
            finally:
                self.root, self._root_scratch = outer

    @contextlib.contextmanager
    def sharing_scratch(self, url: str) -> Iterator[None]:
        """Spill to `url`, for a run that claims no output folder. A chosen scratch comes first."""
        outer = self._root_scratch
        self._root_scratch = outer if self._chosen_scratch else url
        try:
            yield
        finally:
            self._root_scratch = outer
            files.remove(url)

    def stage(
        self,
        name: str,
        out: str | os.PathLike[str],
        *,
        kind: str,
        version: int,
        parameters: Mapping[str, Any],
        inputs: Sequence[str],
        build: Callable[[Draft], None],
        revision: int = 1,
    ) -> Artifact:
        """The artifact at `out`, which `build` fills unless it is there already.

        `inputs` are fingerprints. `version` is the stored format's, `revision` the algorithm's.
        """
        url = files.absolute(out)
        digest = fingerprint(kind, version, revision, dict(parameters), list(inputs))

        def run() -> Artifact:
            if done := _finished(url, kind, version, digest):
                cost = done.manifest["cost"]
                self.records.append(StageRecord(name, len(self._peaks), **cost, skipped=True))
                log.info("%s: already done", name)
                return done
            self.observer.started(name)
            draft = Draft(url, self.root or url)
            started = time.monotonic()
            self._peaks.append(0)
            try:
                build(draft)
                self._sample_memory()
            finally:
                peak = self._peaks.pop()
            cluster.release_free_memory()
            draft.cost = {"seconds": round(time.monotonic() - started, 3), "peak_bytes": peak}
            self.records.append(StageRecord(name, len(self._peaks), **draft.cost, skipped=False))
            built = draft.commit(kind, version, parameters, digest)
            self.observer.finished(name, draft.cost["seconds"])
            return built

        with self.output(url, scratch=False):
            return self.observer.stage(name, run)


def _finished(url: str, kind: str, version: int, digest: str) -> Artifact | None:
    """The build at `url` with this fingerprint, made the newest there."""
    builds = whole_builds(url)
    if not builds:
        return None
    newest = Artifact(url, *next(iter(builds.items())))
    if newest.kind != kind:
        raise MtflowsError(
            f"{url} holds an artifact of kind '{newest.kind}', which this would replace with "
            f"'{kind}'. Choose another --out, or remove that folder."
        )
    found = Artifact.find(url, digest, version)
    if found and found.number != newest.number:
        return Artifact(url, *write_manifest(url, found.manifest))
    return found


def _partitions(bag: dask.bag.Bag) -> list[Future]:
    return sorted(futures_of(bag), key=lambda future: future.key[1])


def _same(value: Any) -> Any:
    return value


def _one_key(_: Any) -> int:
    return 0
