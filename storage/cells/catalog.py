"""A cell table's manifest, which lists its runs and logs, and the right to replace it."""

import contextlib
import dataclasses
import os
import time
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from storage.artifacts.lock import locked
from storage.artifacts.manifest import (
    fingerprint,
    manifest_numbers,
    manifest_url,
    newest_kind,
    read_manifests,
    write_manifest,
)
from storage.cells.log import LOGS_FOLDER, damaged_log, read_log
from storage.cells.memtable import Memtable
from storage.cells.model import Family
from storage.cells.runs import RUNS_FOLDER, AnyRun, Run
from storage.cells.snapshot import Snapshot
from storage.errors import CorruptionError, InputError, MtflowsError
from storage.fs import files
from storage.tables.tablet import TabletInfo

KIND = "cells"
VERSION = 2
_TOKEN = ".mtflows-writer-"
_READ_ATTEMPTS = 20


@dataclass(frozen=True)
class State:
    """A table's stored runs, which its manifest lists, and the commits in its logs."""

    families: dict[str, Family]
    runs: dict[str, tuple[Run, ...]]  # of each family, the latest written first
    clock: int  # the timestamp of the last commit that the runs hold
    tablet_bytes: int
    logs: tuple[Memtable, ...] = ()  # the oldest first

    @property
    def last_commit(self) -> int:
        return max([self.clock, *(log.clock for log in self.logs)])

    def snapshot(self) -> Snapshot:
        runs: dict[str, tuple[AnyRun, ...]] = dict(self.runs)
        for log in self.logs:
            runs |= {name: (*new, *runs[name]) for name, new in log.runs(self.families).items()}
        return Snapshot(self.families, runs)


class Opened(NamedTuple):
    number: int  # of the manifest
    state: State
    torn: bool  # whether the last log ends in part of a record


def read_table(url: str, known: State | None = None) -> Opened:
    """The table as it is now. What `known` holds of its runs and logs is not read again."""
    runs = {run.url: run for some in known.runs.values() for run in some} if known else {}
    logs = {log.url: log for log in known.logs} if known else {}
    abandoned = None
    while True:
        number, manifest = _newest_manifest(url)
        state, torn, failure = _parse(url, manifest, runs), False, None
        try:
            for log in state.logs:
                log = logs.get(log.url, log)
                commits, size, torn = read_log(log.url, log.size)
                logs[log.url] = log.adding(commits, size)
        except CorruptionError as error:
            failure = error
        # A writer removes a log only after it has replaced the manifest that lists it.
        if max(manifest_numbers(url), default=0) == number:
            if failure:
                raise failure
            # A writer that stops amid a record leaves its token. One may also just have finished.
            if torn and not _has_token(url):
                if abandoned == (number, size):
                    raise damaged_log(state.logs[-1].url, f"is damaged after byte {size:,}")
                abandoned = number, size
                continue
            return Opened(number, replace(state, logs=tuple(logs[x.url] for x in state.logs)), torn)


def log_faults(url: str) -> list[str]:
    try:
        read_table(url)
    except CorruptionError as error:
        return [str(error)]
    return []


def _has_token(url: str) -> bool:
    return any(name.startswith(_TOKEN) for name in files.children(url))


def _newest_manifest(url: str) -> tuple[int, dict[str, Any]]:
    """An older one never stands in: that would lose commits."""
    for _ in range(_READ_ATTEMPTS):
        numbers = manifest_numbers(url)
        manifests = read_manifests(url, VERSION if newest_kind(url) == KIND else None)
        if manifests and max(manifests) >= max(numbers, default=0):
            return max(manifests), manifests[max(manifests)]
        # A writer may have replaced the manifest between the listing and the read.
        if not _has_token(url) and numbers == manifest_numbers(url):
            break
        time.sleep(0.01)
    if numbers:
        raise CorruptionError(
            f"{manifest_url(url, numbers[0])} is damaged. Restore it from a copy."
        )
    raise InputError(f"There is no cell table at {url}. CellTable.create makes one.")


def _parse(url: str, manifest: dict[str, Any], known: dict[str, Run]) -> State:
    if manifest["kind"] != KIND:
        raise InputError(f"{url} holds an artifact of kind '{manifest['kind']}', not a cell table.")
    parameters = manifest["parameters"]
    return State(
        families={name: Family(**family) for name, family in parameters["families"].items()},
        runs={
            family: tuple(
                known.get(files.join(url, run["path"])) or _parse_run(url, **run) for run in runs
            )
            for family, runs in manifest["runs"].items()
        },
        clock=manifest["clock"],
        tablet_bytes=parameters["tablet_bytes"],
        logs=tuple(Memtable(files.join(url, path)) for path in manifest.get("logs", ())),
    )


def _parse_run(url: str, path: str, tablet: list[Any] | None, **numbers: int) -> Run:
    info = TabletInfo.of_json(url, tablet) if tablet else None
    return Run(files.join(url, path), tablet=info, **numbers)


def _describe_run(url: str, run: Run) -> dict[str, Any]:
    return {
        "path": run.url.removeprefix(f"{url}/"),
        "batches": run.batches,
        "newest": run.newest,
        "memory_bytes": run.memory_bytes,
        "tablet": run.tablet and run.tablet.to_json(url),
    }


def _describe(url: str, state: State) -> dict[str, Any]:
    families = {name: dataclasses.asdict(family) for name, family in state.families.items()}
    runs = {name: [_describe_run(url, run) for run in runs] for name, runs in state.runs.items()}
    return {
        "kind": KIND,
        "version": VERSION,
        "fingerprint": fingerprint(families, runs),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "parameters": {"families": families, "tablet_bytes": state.tablet_bytes},
        "statistics": {
            "runs": sum(map(len, runs.values())),
            "memory_bytes": sum(run["memory_bytes"] for some in runs.values() for run in some),
        },
        "cost": {},
        "data": RUNS_FOLDER,
        "parts": {},
        "text": None,
        "clock": state.clock,
        "runs": runs,
        "logs": [log.url.removeprefix(f"{url}/") for log in state.logs],
    }


class Catalog:
    """Holds the table's lock, and guards against losing it unawares.

    A lock passes on when its holder falls silent, yet that one may only be paused. So a new
    writer removes the old one's token before it reads the table, and then skips a manifest's number
    and starts another log. The old one checks its token after each write: either its commit was
    seen, or it is told.
    """

    def __init__(self, url: str, wait: float = 0) -> None:
        self.url = url
        self._token = files.join(url, _TOKEN + uuid.uuid4().hex)
        self._exists = os.path.exists if files.is_local(url) else files.exists
        self._number = 0
        with contextlib.ExitStack() as stack:
            stack.enter_context(locked(url, wait))
            tokens = [name for name in files.children(url) if name.startswith(_TOKEN)]
            files.write_bytes(self._token, b"")
            for name in tokens:
                files.remove(files.join(url, name))
            self._interrupted = bool(tokens)
            self._unlock = stack.pop_all().close

    def take_over(self, known: State) -> tuple[State, bool]:
        """The table as the last writer left it, and whether its last log can be continued.

        What that writer never committed is removed.
        """
        number, state, torn = read_table(self.url, known)
        self._number = number + self._interrupted
        used = {run.url for runs in state.runs.values() for run in runs}
        used |= {log.url for log in state.logs}
        folders = [files.join(self.url, name) for name in (RUNS_FOLDER, LOGS_FOLDER)]
        stored = {files.join(folder, name) for folder in folders for name in files.children(folder)}
        if self._interrupted:
            self.publish(state)
        for url in stored - used:
            files.remove(url)
        return state, bool(state.logs) and not (torn or self._interrupted)

    def publish(self, state: State) -> None:
        self.check_token()
        self._number += 1
        write_manifest(self.url, _describe(self.url, state), number=self._number)
        self.check_token()
        for number in manifest_numbers(self.url):
            if number < self._number:
                files.remove(manifest_url(self.url, number))

    def check_token(self) -> None:
        if not self._exists(self._token):
            raise MtflowsError(
                f"Another writer has taken over {self.url}, so this commit may not have been "
                "applied. Open the table again, and repeat it."
            )

    def release(self, in_order: bool = True) -> None:
        """A token that stays tells the next writer not to continue the log."""
        try:
            if in_order:
                files.remove(self._token)
        finally:
            self._unlock()
