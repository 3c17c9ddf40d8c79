"""A table's one writer. It appends commits to a log, and has two threads of its own.

One writes a full memory table as runs, while commits go to the next log. The other merges runs.
"""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from storage.cells.batch import Entries, Mutations
from storage.cells.catalog import Catalog, State
from storage.cells.compaction import FAN_IN, fullest_tier, merge_runs
from storage.cells.log import EMPTY_BYTES, Appender, Commit, create_log
from storage.cells.memtable import Memtable
from storage.cells.merging import merge
from storage.cells.model import DELETED
from storage.cells.runs import Run, finish_run, new_run_url, write_tablets
from storage.columns import Rows
from storage.errors import MtflowsError, UsageError
from storage.fs import files

# A reader that opens the table replays its logs, so they are bounded. Off a local disk, each
# commit costs it a request.
MEMTABLE_BYTES = 32 << 20
MOST_COMMITS, MOST_REMOTE_COMMITS = 4096, 64
# A writer that closes leaves its log for the next, unless that holds this share of the limits.
_CLOSING_SHARE = 1 / 16
# A commit waits for the threads rather than let these be passed.
_MOST_RUNS_IN_TIER = 3 * FAN_IN
_MOST_LOGS = 2


class Writer:
    def __init__(
        self, catalog: Catalog, state: State, continuing: bool, forget: Callable[[str], None]
    ) -> None:
        self.state = state
        self._catalog = catalog
        self._forget = forget
        self._process = os.getpid()
        self._most_commits = MOST_COMMITS if files.is_local(catalog.url) else MOST_REMOTE_COMMITS
        # With no appender, the next commit starts a log.
        self._appender = Appender(state.logs[-1].url, state.logs[-1].size) if continuing else None
        self._changed = threading.Condition()
        self._flushing, self._merging = threading.Lock(), threading.Lock()
        self._retired: dict[str, weakref.ref[Run]] = {}
        self._failure: Exception | None = None
        self._closed = False
        self._threads = [
            threading.Thread(target=self._attend, args=duty, daemon=True)
            for duty in [(self._finished_logs, self._flush), (self._full_tier, self._merge_due)]
        ]
        for thread in self._threads:
            thread.start()

    @property
    def inherited(self) -> bool:
        """Whether this is a copy in a forked process, which holds no lock."""
        return os.getpid() != self._process

    def next_timestamp(self) -> int:
        return max(time.time_ns() // 1000, self.state.last_commit + 1)

    def commit(self, mutations: Mapping[str, Mutations]) -> None:
        self._check_process()
        with self._changed:
            if self._appender is None:
                self._changed.wait_for(self._has_room)
            self._check()
            now = self.next_timestamp()
            families = {name: self._entries(name, some, now) for name, some in mutations.items()}
            commit = Commit(now, {name: some for name, some in families.items() if some.keys})
            if commit.families:
                self._append(commit)

    def adopt(self, written: Sequence[tuple[str, Run]]) -> None:
        """Commit at once the runs that others wrote in the table's folder, the oldest first."""
        self.flush()
        with self._changed:
            self._check()
            self._publish(self._with_runs(written, self.next_timestamp()))

    def flush(self) -> None:
        """Write all that has been committed as runs."""
        self._check_process()
        with self._changed:
            self._check()
            self._end_log()
        self._flush()

    def compact(self) -> None:
        self.flush()
        with self._merging:
            for family in self.state.families:
                if self.state.runs[family]:
                    self._merge(family, self.state.runs[family], thorough=True)
            self._remove_retired()

    def close(self) -> None:
        with self._changed:
            if self._closed:
                return
            self._closed = True
            if self._is_full(_CLOSING_SHARE):
                self._end_log()
            self._changed.notify_all()
        try:
            for thread in self._threads:
                thread.join()
            # The commits are safe in their logs, so the next writer can try again.
            with contextlib.suppress(MtflowsError):
                self._flush()
            with self._merging:
                self._remove_retired(even_in_use=True)
        finally:
            in_order = bool(self._appender or not self.state.logs)
            if self._appender:
                self._appender.close()
            self._catalog.release(in_order)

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

    def _entries(self, family: str, mutations: Mutations, now: int) -> Entries:
        # A row is deleted column by column, so that a read need only ask for its own key.
        deleted = []
        if mutations.deleted_rows:
            deleted = self.state.snapshot().keys_of_rows(family, mutations.deleted_ranges())
        return mutations.entries(now, deleted)

    def _append(self, commit: Commit) -> None:
        if self._appender is None:
            log = Memtable(create_log(self._catalog.url), EMPTY_BYTES)
            self._publish(replace(self.state, logs=(*self.state.logs, log)))
            self._appender = Appender(log.url, log.size)
        *older, log = self.state.logs
        try:
            self._appender.append(commit)
            self._catalog.check_token()
            logs = (*older, log.adding([commit], self._appender.size))
            self.state = replace(self.state, logs=logs)
        except BaseException:
            self._end_log()  # No record may follow one that is perhaps torn.
            raise
        if self._is_full():
            self._end_log()

    def _is_full(self, share: float = 1) -> bool:
        most_bytes = min(MEMTABLE_BYTES, self.state.tablet_bytes)
        return any(
            log.size >= share * most_bytes or log.commits >= share * self._most_commits
            for log in self.state.logs[-1:]
        )

    def _end_log(self) -> None:
        if self._appender:
            self._appender.close()
        self._appender = None
        self._changed.notify_all()

    def _finished_logs(self) -> tuple[Memtable, ...]:
        return self.state.logs[:-1] if self._appender else self.state.logs

    def _has_room(self) -> bool:
        crowded = len(self.state.logs) > _MOST_LOGS or len(self._due()[1]) >= _MOST_RUNS_IN_TIER
        return bool(self._closed or self._failure or self._appender) or not crowded

    def _check_process(self) -> None:
        if self.inherited:
            raise UsageError(
                f"{self._catalog.url} was opened for writing by process {self._process}, and a "
                "forked process cannot write through it. Close it there, and open it here."
            )

    def _check(self) -> None:
        if self._closed:
            raise UsageError(f"The table {self._catalog.url} is closed. Open it again to write.")
        if failure := self._failure:
            self._failure = None
            self._changed.notify_all()
            raise failure

    def _with_runs(self, written: Sequence[tuple[str, Run]], clock: int) -> State:
        runs = dict(self.state.runs)
        for family, run in written:
            runs[family] = (run, *runs[family])
        return replace(self.state, runs=runs, clock=max(clock, self.state.clock))

    def _publish(self, state: State) -> None:
        self._catalog.publish(state)
        self.state = state
        self._changed.notify_all()

    def _attend(self, is_due: Callable[[], object], work: Callable[[], None]) -> None:
        """A failure goes to the next commit, and the work is then tried again."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or (not self._failure and is_due()))
                if self._closed:
                    return
            try:
                work()
            except Exception as error:
                with self._changed:
                    self._failure = error
                    self._changed.notify_all()

    def _flush(self) -> None:
        with self._flushing:
            with self._changed:
                finished = self._finished_logs()
            for log in finished:
                merged = log.merged(self.state.families)
                runs = [(name, run) for name, rows in merged if (run := self._write(name, rows))]
                with self._changed:
                    state = self._with_runs(runs, log.clock)
                    self._publish(replace(state, logs=state.logs[1:]))
                files.remove(log.url)

    def _write(self, family: str, entries: Rows) -> Run | None:
        if not self.state.runs[family]:
            entries = merge(entries, None, keep_deletions=False, in_order=True)
        with self.new_run() as url:
            tablets = write_tablets(url, [entries], self.state.tablet_bytes)
            return finish_run(url, tablets, 1, int(entries["timestamp"].max(initial=DELETED)))

    def _due(self) -> tuple[str, list[Run]]:
        tiers = [(family, fullest_tier(runs)) for family, runs in self.state.runs.items()]
        return max(tiers, key=lambda tier: len(tier[1]))

    def _full_tier(self) -> bool:
        return len(self._due()[1]) >= FAN_IN

    def _merge_due(self) -> None:
        with self._merging:
            self._merge_fullest()
            self._remove_retired()

    def _merge_fullest(self) -> None:
        family, tier = self._due()
        if len(tier) >= FAN_IN:
            self._merge(family, tier[-FAN_IN:], thorough=False)

    def _merge(self, family: str, runs: Sequence[Run], thorough: bool) -> None:
        with self.new_run() as url:
            merged = merge_runs(self.state, family, runs, url, thorough)
        with self._changed:
            current = self.state.runs[family]
            at = current.index(runs[0])
            replaced = (*current[:at], *([merged] if merged else []), *current[at + len(runs) :])
            self._publish(replace(self.state, runs={**self.state.runs, family: replaced}))
        self._retired |= {run.url: weakref.ref(run) for run in runs}

    def _remove_retired(self, even_in_use: bool = False) -> None:
        """A scan in this process keeps its snapshot, and so its runs, alive."""
        for url, run in list(self._retired.items()):
            if even_in_use or run() is None:
                self._forget(url)
                files.remove(url)
                del self._retired[url]
