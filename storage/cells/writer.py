"""A table's one writer: it commits batches, and compacts their runs on a thread of its own."""

import contextlib
import dataclasses
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence

from storage.cells.batch import Mutations
from storage.cells.catalog import Catalog
from storage.cells.compaction import FAN_IN, fullest_tier, merge_runs
from storage.cells.model import DELETED
from storage.cells.runs import Run, finish_run, new_run_url, write_tablets
from storage.cells.snapshot import Snapshot
from storage.errors import MtflowsError, UsageError
from storage.fs import files

# A commit waits for the compactor rather than let a tier grow past this.
_MOST_RUNS_IN_TIER = 3 * FAN_IN

# Writes a batch's runs, given the table before it and the commit's timestamp.
Build = Callable[[Snapshot, int], Mapping[str, Run | None]]


class Writer:
    def __init__(self, catalog: Catalog, snapshot: Snapshot, forget: Callable[[str], None]) -> None:
        self.snapshot = snapshot
        self._catalog = catalog
        self._forget = forget
        self._state = threading.Condition()
        self._merging = threading.Lock()
        self._retired: dict[str, weakref.ref[Run]] = {}
        self._failure: Exception | None = None
        self._closed = False
        self._compactor = threading.Thread(target=self._compact_tiers, daemon=True)
        self._compactor.start()

    def next_timestamp(self) -> int:
        return max(time.time_ns() // 1000, self.snapshot.clock + 1)

    def commit(self, build: Build) -> None:
        with self._state:
            self._state.wait_for(
                lambda: self._closed or self._failure or len(self._due()[1]) < _MOST_RUNS_IN_TIER
            )
            self._check()
            now = self.next_timestamp()
            added = {name: run for name, run in build(self.snapshot, now).items() if run}
            if added:
                runs = {name: (run, *self.snapshot.runs[name]) for name, run in added.items()}
                self._publish(runs, now)

    def commit_mutations(self, mutations: Mapping[str, Mutations]) -> None:
        self.commit(
            lambda snapshot, now: {
                family: self._write_batch(snapshot, family, some, now)
                for family, some in mutations.items()
            }
        )

    def adopt(self, written: Sequence[tuple[str, Run]]) -> None:
        """Commit at once the runs that others wrote in the table's folder, the oldest first."""
        with self._state:
            self._check()
            runs = dict(self.snapshot.runs)
            for family, run in written:
                runs[family] = (run, *runs[family])
            self._publish(runs, self.next_timestamp())

    def compact(self) -> None:
        with self._merging:
            with self._state:
                self._check()
            for family in self.snapshot.families:
                if self.snapshot.runs[family]:
                    self._merge(family, self.snapshot.runs[family], thorough=True)
            self._remove_retired()

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._state.notify_all()
        self._compactor.join()
        with self._merging:
            try:
                self._remove_retired(even_in_use=True)
            finally:
                self._catalog.release()

    @contextlib.contextmanager
    def new_run(self) -> Iterator[str]:
        """A place for a run, which is cleared if the block fails."""
        url = new_run_url(self._catalog.url)
        try:
            yield url
        except BaseException:
            with contextlib.suppress(MtflowsError):
                files.remove(url)
            raise

    def _write_batch(
        self, snapshot: Snapshot, family: str, mutations: Mutations, now: int
    ) -> Run | None:
        # A row is deleted column by column, so that a read need only ask for its own key.
        deleted = []
        if mutations.deleted_rows:
            deleted = snapshot.keys_of_rows(family, mutations.deleted_ranges())
        limit = snapshot.families[family].max_versions
        entries = mutations.entries(now, limit, bool(snapshot.runs[family]), deleted)
        with self.new_run() as url:
            tablets = write_tablets(url, [entries], snapshot.tablet_bytes)
            return finish_run(url, tablets, 1, int(entries["timestamp"].max(initial=DELETED)))

    def _check(self) -> None:
        if self._closed:
            raise UsageError(f"The table {self._catalog.url} is closed. Open it again to write.")
        if failure := self._failure:
            self._failure = None
            self._state.notify_all()
            raise failure

    def _publish(self, runs: Mapping[str, tuple[Run, ...]], clock: int) -> None:
        snapshot = dataclasses.replace(
            self.snapshot, runs={**self.snapshot.runs, **runs}, clock=clock
        )
        self._catalog.publish(snapshot)
        self.snapshot = snapshot
        self._state.notify_all()

    def _due(self) -> tuple[str, list[Run]]:
        tiers = [(family, fullest_tier(runs)) for family, runs in self.snapshot.runs.items()]
        return max(tiers, key=lambda tier: len(tier[1]))

    def _compact_tiers(self) -> None:
        """A failure goes to the next commit, and the merge is then tried again."""
        while True:
            with self._state:
                self._state.wait_for(
                    lambda: self._closed or (not self._failure and len(self._due()[1]) >= FAN_IN)
                )
                if self._closed:
                    return
            try:
                with self._merging:
                    self._merge_due()
                    self._remove_retired()
            except Exception as error:
                with self._state:
                    self._failure = error
                    self._state.notify_all()

    def _merge_due(self) -> None:
        family, tier = self._due()
        if len(tier) >= FAN_IN:
            self._merge(family, tier[-FAN_IN:], thorough=False)

    def _merge(self, family: str, runs: Sequence[Run], thorough: bool) -> None:
        with self.new_run() as url:
            merged = merge_runs(self.snapshot, family, runs, url, thorough)
        with self._state:
            current = self.snapshot.runs[family]
            at = current.index(runs[0])
            replaced = (*current[:at], *([merged] if merged else []), *current[at + len(runs) :])
            self._publish({family: replaced}, self.snapshot.clock)
        self._retired |= {run.url: weakref.ref(run) for run in runs}

    def _remove_retired(self, even_in_use: bool = False) -> None:
        """A scan in this process keeps its snapshot, and so its runs, alive."""
        for url, run in list(self._retired.items()):
            if even_in_use or run() is None:
                self._forget(url)
                files.remove(url)
                del self._retired[url]
