"""A run: stages that write artifacts within one folder, and are skipped when they are done."""

import contextlib
import contextvars
import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from mtcore.mapreduce import cluster
from mtcore.mapreduce.lineage import upstream
from mtcore.mapreduce.observer import Observer, StageRecord, Work
from storage.artifacts import folders
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint, write_manifest
from storage.artifacts.output import whole_builds, writing
from storage.errors import CorruptionError, MtflowsError

log = logging.getLogger("mtflows")


@dataclass(frozen=True)
class Stage:
    """`inputs` are fingerprints. `version` is the stored format's, `revision` the algorithm's."""

    name: str
    url: str
    kind: str
    version: int
    revision: int
    parameters: Mapping[str, Any]
    inputs: Sequence[str]
    build: Callable[[Draft], None]

    @property
    def fingerprint(self) -> str:
        recipe = self.kind, self.version, self.revision, dict(self.parameters), list(self.inputs)
        return fingerprint(*recipe)


class _Stopped(BaseException):
    """Ends the work beside one that has failed, as Ctrl-C would."""


class Run:
    """`used_memory` gives the bytes that the driver and its workers hold now."""

    def __init__(self, observer: Observer, used_memory: Callable[[], int]) -> None:
        self.observer = observer
        self.records: list[StageRecord] = []
        self.root: str | None = None
        self.scratch: str | None = None
        self._used_memory = used_memory
        self._finished: dict[str, Artifact] = {}
        self._whole: set[str] = set()  # the data folders that were just built or checked
        self._stopping = threading.Event()
        # The stages that this thread is building, outermost first.
        self._building = contextvars.ContextVar[tuple[Draft, ...]]("building", default=())

    @contextlib.contextmanager
    def output(self, root: str, scratch: str | None = None) -> Iterator[None]:
        """Claim and lock the folder of the run's stages, unless it lies in one that is claimed."""
        if self.root is not None and folders.is_within(root, self.root):
            yield
            return
        outer = self.root, self.scratch
        with writing(root):
            self.root, self.scratch = root, scratch or self.scratch
            try:
                yield
            finally:
                self.root, self.scratch = outer
                self._finished.clear()
                self._whole.clear()

    def take_steps(self, steps: Mapping[str, Callable[[], None]]) -> None:
        """Call each in turn, and tell the observer how far the run has come."""
        for number, (title, step) in enumerate(steps.items(), 1):
            self.observer.step(number, len(steps), title)
            step()

    def side_by_side(self, first: Callable[[], None], *others: Callable[[], None]) -> None:
        """Call them at once. A failure or Ctrl-C stops the rest at their next tick."""

        def beside(work: Callable[[], None]) -> None:
            try:
                work()
            except _Stopped:
                pass
            except BaseException:
                self._stopping.set()
                raise

        try:
            with ThreadPoolExecutor(len(others)) as pool:
                try:
                    started = [
                        pool.submit(contextvars.copy_context().run, beside, each) for each in others
                    ]
                    beside(first)
                    for each in started:
                        each.result()
                except BaseException:
                    self._stopping.set()
                    raise
        finally:
            self._stopping.clear()

    def tick(self, label: str, done: int, total: int) -> None:
        """Called several times a second while tasks run."""
        if self._stopping.is_set():
            raise _Stopped
        self.observer.progress(label, done, total)
        self._sample_memory()

    def _sample_memory(self) -> None:
        used = self._used_memory()
        for draft in self._building.get():
            draft.cost["peak_bytes"] = max(draft.cost["peak_bytes"], used)

    def stage(self, stage: Stage) -> Artifact:
        """The stage's artifact, which is built unless it is there already."""
        inputs = upstream(stage.inputs, self._finished.copy())
        work = Work(stage.name, stage.url, inputs, lambda: self._reuse(stage) or self._build(stage))
        self._finished[stage.url] = artifact = self.observer.stage(stage.name, work)
        return artifact

    def _reuse(self, stage: Stage) -> Artifact | None:
        """The build with the stage's fingerprint, made the newest in its folder."""
        url, builds = stage.url, whole_builds(stage.url)
        if not builds:
            return None
        newest = Artifact(url, *next(iter(builds.items())))
        if newest.kind != stage.kind:
            raise MtflowsError(
                f"{url} holds an artifact of kind '{newest.kind}', which this would replace with "
                f"'{stage.kind}'. Choose another --out, or remove that folder."
            )
        found = Artifact.find(url, stage.fingerprint, stage.version)
        if found is None:
            return None
        if fault := self._fault_in(found):
            log.warning(
                "%s is damaged, and is built again: %s", stage.name, fault.partition(". ")[0]
            )
            return None
        if found.number != newest.number:
            found = Artifact(url, *write_manifest(url, found.manifest))
        self._record(stage, found, skipped=True)
        log.info("%s: already done", stage.name)
        return found

    def _fault_in(self, artifact: Artifact) -> str | None:
        """In its files or its parts. A part that several stages pin is read once."""
        from storage.artifacts.checking import damage

        if artifact.data() in self._whole:
            return None
        try:
            parts = [artifact.part(name, None) for name in artifact.parts]
        except CorruptionError as error:
            return str(error)
        faults = itertools.chain(damage(artifact), filter(None, map(self._fault_in, parts)))
        if (fault := next(faults, None)) is None:
            self._whole.add(artifact.data())
        return fault

    def _build(self, stage: Stage) -> Artifact:
        self.observer.started(stage.name)
        draft, started = Draft(stage.url, self.root or stage.url), time.monotonic()
        outer = self._building.set((*self._building.get(), draft))
        try:
            stage.build(draft)
            self._sample_memory()
        finally:
            self._building.reset(outer)
        cluster.release_free_memory()
        draft.cost["seconds"] = round(time.monotonic() - started, 3)
        built = draft.commit(stage.kind, stage.version, stage.parameters, stage.fingerprint)
        self._whole.add(built.data())
        self._record(stage, built, skipped=False)
        self.observer.finished(stage.name, draft.cost["seconds"])
        return built

    def _record(self, stage: Stage, artifact: Artifact, skipped: bool) -> None:
        depth, cost = len(self._building.get()), artifact.manifest["cost"]
        self.records.append(StageRecord(stage.name, depth, **cost, skipped=skipped))
