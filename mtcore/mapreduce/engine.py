"""The one MapReduce: maps and folds of Dask bags. `shuffle.py` has its range shuffle."""

import contextlib
import contextvars
import functools
import operator
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dask.bag
from dask import delayed
from dask.delayed import Delayed
from dask.task_spec import DataNode
from distributed import Client, Future, futures_of

from mtcore.mapreduce.bags import FOLD_WIDTH, Bag, Combine, merge_by_key, partition
from mtcore.mapreduce.locality import on_hosts
from mtcore.mapreduce.observer import Observer, StageRecord
from mtcore.mapreduce.stages import Run, Stage
from mtcore.mapreduce.waiting import explaining_failures, wait_for
from mtcore.mapreduce.workers import Workers
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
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
    `scheduler`, an address or a Dask client, they are those of a running cluster. `scratch` is a
    URL that all of them reach. Stages, their progress and their output folder belong to `run`.
    """

    def __init__(
        self,
        workers: int | None = None,
        memory: int | str | None = None,
        scheduler: str | Client | None = None,
        scratch: str | None = None,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(workers, memory, scheduler)
        self._chosen_scratch = scratch and files.absolute(scratch)
        self._first_run = Run(observer or Observer(), self.used_memory)
        self._run = contextvars.ContextVar[Run]("run")

    @staticmethod
    def of(asked: "RunParameters") -> "Engine":
        return Engine(asked.workers, asked.memory, asked.scheduler, asked.scratch)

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
        return Bag(dask.bag.Bag(graph, name, len(graph)), len(items), hosts if any(hosts) else ())

    def share(self, value: Any) -> Delayed:
        """`value` as an argument of `Bag.map`. It travels once, and outlives any worker."""
        key = f"shared-{uuid.uuid4().hex}"
        return delayed(self.client.submit(functools.partial(_same, value), key=key))

    def persist(self, bag: Bag, label: str) -> Bag:
        """Compute a bag, and keep it in the workers' memory."""
        return Bag(self._compute(self._tasks(bag), label, bool(bag.hosts)), bag.count)

    def gather(self, bag: Bag, label: str) -> list[Any]:
        """A bag's elements, in order."""
        return self._elements(self.persist(bag, label).source)

    def fold(self, bag: Bag, combine: Combine, label: str) -> Any:
        """Reduce a bag of one or more elements to one value, such as an array of totals."""
        parts = self._folded_partitions(bag, combine, label)
        of_elements = functools.partial(_join_partitions, combine)
        folded = parts.reduction(list, of_elements, split_every=FOLD_WIDTH, out_type=dask.bag.Bag)
        return self._elements(self._compute(folded, label, bool(bag.hosts)))[0]

    def fold_by_key(self, bag: Bag, combine: Combine, label: str) -> dict[Any, Any]:
        """Reduce a bag of dictionaries to one, which must fit a worker.

        `combine` joins two values of the same key, in the order of their elements.
        """
        parts = self._folded_partitions(bag, functools.partial(merge_by_key, combine), label)
        pairs, of_pairs = parts.map(_items).flatten(), functools.partial(_join_pairs, combine)
        folded = pairs.foldby(operator.itemgetter(0), of_pairs, split_every=FOLD_WIDTH)
        computed = self._compute(folded, label, bool(bag.hosts))
        return dict(pair for _, pair in self._elements(computed))

    def _folded_partitions(self, bag: Bag, combine: Combine, label: str) -> dask.bag.Bag:
        """A few are computed now, which shows progress. Many would not fit in memory at once."""
        parts = self._tasks(bag, combine)
        few = parts.npartitions <= FOLD_WIDTH * self.slots
        return self._compute(parts, label, bool(bag.hosts)) if few else parts

    def _tasks(self, bag: Bag, combine: Combine | None = None) -> dask.bag.Bag:
        build = functools.partial(bag.tasks, combine)
        return on_hosts(self.client, build, bag.hosts) if bag.hosts else build()

    def _compute(self, tasks: dask.bag.Bag, label: str, placed: bool) -> dask.bag.Bag:
        with explaining_failures(self.client):
            # When Dask fuses tasks, it forgets the hosts that they prefer.
            kept = self.client.persist(tasks, optimize_graph=not placed)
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
    def new_run(self, observer: Observer | None = None) -> Iterator[None]:
        """Give this thread a run of its own, so that several may share the workers."""
        outer = self._run.set(Run(observer or self.run.observer, self.used_memory))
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


def _join_partitions(combine: Combine, partitions: Iterable[list[Any]]) -> list[Any]:
    return [functools.reduce(combine, (element for part in partitions for element in part))]


def _items(mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    return list(mapping.items())


def _join_pairs(combine: Combine, first: tuple[Any, Any], second: tuple[Any, Any]) -> Any:
    return first[0], combine(first[1], second[1])
