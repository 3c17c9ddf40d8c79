"""The one MapReduce: maps and folds of Dask bags. `shuffle.py` has its range shuffle."""

import contextlib
import contextvars
import functools
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dask.bag
from dask import delayed
from dask._task_spec import DataNode
from dask.delayed import Delayed
from distributed import Future, futures_of

from mtcore.mapreduce.bags import FOLD_WIDTH, Bag, partition
from mtcore.mapreduce.observer import Observer, StageRecord
from mtcore.mapreduce.stages import Run, Stage
from mtcore.mapreduce.waiting import explaining_failures, wait_for
from mtcore.mapreduce.workers import Workers
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.output import SCRATCH
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.parameters import RunParameters

# A map has at most so many tasks for each that can run at once, or for _LEAST_SLOTS.
TASKS_PER_SLOT = 32
_LEAST_SLOTS = 4


class Engine(Workers):
    """Runs maps and reduces on a Dask cluster, which starts when it is first needed.

    Workers are threads of this process, or processes if `memory` limits each of them. With
    `scheduler` they are those of a running cluster. `scratch` is a URL that all of them reach.
    Stages, their progress and their output folder belong to `run`.
    """

    def __init__(
        self,
        workers: int | None = None,
        memory: int | str | None = None,
        scheduler: str | None = None,
        scratch: str | None = None,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(workers, memory, scheduler)
        self._chosen_scratch = scratch and files.absolute(scratch)
        self._first_run = Run(observer or Observer(), self.used_memory)
        self._run = contextvars.ContextVar[Run]("run")

    @staticmethod
    def of(asked: "RunParameters", observer: Observer | None = None) -> "Engine":
        return Engine(asked.workers, asked.memory, asked.scheduler, asked.scratch, observer)

    def close(self) -> None:
        super().close()
        self.__dict__.pop("_own_scratch", None)

    def scratch(self) -> str:
        """A new URL that every worker reaches, and that lasts until the run ends."""
        return files.join(self.run.scratch or self._own_scratch, uuid.uuid4().hex[:12])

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
            wait_for(self.client, futures, lambda done: self.run.tick(label, done, len(futures)))
        return kept

    def _elements(self, computed: dask.bag.Bag) -> list[Any]:
        with explaining_failures(self.client):
            return [item for part in self.client.gather(_partitions(computed)) for item in part]

    @property
    def run(self) -> Run:
        return self._run.get(self._first_run)

    @contextlib.contextmanager
    def new_run(self) -> Iterator[None]:
        """Give this thread a run of its own, so that several may share the workers."""
        outer = self._run.set(Run(self.run.observer, self.used_memory))
        try:
            yield
        finally:
            self._run.reset(outer)

    @property
    def observer(self) -> Observer:
        return self.run.observer

    @property
    def records(self) -> list[StageRecord]:
        return self.run.records

    @property
    def root(self) -> str | None:
        return self.run.root

    def output(
        self, out: str | os.PathLike[str], scratch: bool = True
    ) -> contextlib.AbstractContextManager[None]:
        """Claim and lock the folder of a run's stages. With `scratch`, spill files go there too."""
        root = files.absolute(out)
        near = (self.scheduler or (scratch and files.is_local(root))) and not self._chosen_scratch
        return self.run.output(root, files.join(root, SCRATCH) if near else None)

    @contextlib.contextmanager
    def sharing_scratch(self, url: str) -> Iterator[None]:
        """Spill to `url`, for a run that claims no output folder. A chosen scratch comes first."""
        outer = self.run.scratch
        self.run.scratch = outer if self._chosen_scratch else url
        try:
            yield
        finally:
            self.run.scratch = outer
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
        """The artifact at `out`, which `build` fills unless it is there already. See `Stage`."""
        stage = Stage(name, files.absolute(out), kind, version, revision, parameters, inputs, build)
        with self.output(out, scratch=False):
            return self.run.stage(stage)

    def side_by_side(self, *works: Callable[[], None]) -> None:
        """Call independent parts of a run at once, if there are workers and memory to spare."""
        if self.slots > 1 and self.memory is None:
            self.run.side_by_side(*works)
        else:
            for work in works:
                work()


def _partitions(bag: dask.bag.Bag) -> list[Future]:
    return sorted(futures_of(bag), key=lambda future: future.key[1])


def _same(value: Any) -> Any:
    return value


def _one_key(_: Any) -> int:
    return 0
