"""A cell table's manifest, which lists its runs, and the one writer's right to replace it."""

import contextlib
import dataclasses
import time
import uuid
from datetime import UTC, datetime
from typing import Any

from storage.artifacts.lock import locked
from storage.artifacts.manifest import (
    fingerprint,
    manifest_numbers,
    manifest_url,
    read_manifests,
    write_manifest,
)
from storage.cells.model import Family
from storage.cells.runs import RUNS_FOLDER, Run
from storage.cells.snapshot import Snapshot
from storage.errors import CorruptionError, InputError, MtflowsError
from storage.fs import files
from storage.tables.tablet import TabletInfo

KIND = "cells"
VERSION = 1
_TOKEN = ".mtflows-writer-"
_READ_ATTEMPTS = 20


def read_snapshot(url: str) -> tuple[int, Snapshot]:
    """The newest manifest and its number. An older one never stands in: that would lose commits."""
    for _ in range(_READ_ATTEMPTS):
        numbers = manifest_numbers(url)
        manifests = read_manifests(url, VERSION)
        if manifests and max(manifests) >= max(numbers, default=0):
            return max(manifests), _parse(url, manifests[max(manifests)])
        # A writer may have replaced the manifest between the listing and the read.
        writing = any(name.startswith(_TOKEN) for name in files.children(url))
        if not writing and numbers == manifest_numbers(url):
            break
        time.sleep(0.01)
    if numbers:
        raise CorruptionError(
            f"{manifest_url(url, numbers[0])} is damaged. Restore it from a copy."
        )
    raise InputError(f"There is no cell table at {url}. CellTable.create makes one.")


def _parse(url: str, manifest: dict[str, Any]) -> Snapshot:
    if manifest["kind"] != KIND:
        raise InputError(f"{url} holds an artifact of kind '{manifest['kind']}', not a cell table.")
    parameters = manifest["parameters"]
    return Snapshot(
        families={name: Family(**family) for name, family in parameters["families"].items()},
        runs={
            family: tuple(_parse_run(url, **run) for run in runs)
            for family, runs in manifest["runs"].items()
        },
        clock=manifest["clock"],
        tablet_bytes=parameters["tablet_bytes"],
    )


def _parse_run(url: str, path: str, tablet: list[Any] | None, **numbers: int) -> Run:
    info = None
    if tablet:
        name, first, last, *rest = tablet
        info = TabletInfo(files.join(url, name), bytes.fromhex(first), bytes.fromhex(last), *rest)
    return Run(files.join(url, path), tablet=info, **numbers)


def _describe_run(url: str, run: Run) -> dict[str, Any]:
    info = run.tablet
    return {
        "path": run.url.removeprefix(f"{url}/"),
        "batches": run.batches,
        "newest": run.newest,
        "memory_bytes": run.memory_bytes,
        "tablet": info
        and [
            info.url.removeprefix(f"{url}/"),
            info.first_key.hex(),
            info.last_key.hex(),
            *info[3:],
        ],
    }


def _describe(url: str, snapshot: Snapshot) -> dict[str, Any]:
    families = {name: dataclasses.asdict(family) for name, family in snapshot.families.items()}
    runs = {name: [_describe_run(url, run) for run in runs] for name, runs in snapshot.runs.items()}
    return {
        "kind": KIND,
        "version": VERSION,
        "fingerprint": fingerprint(families, runs),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "parameters": {"families": families, "tablet_bytes": snapshot.tablet_bytes},
        "statistics": {
            "runs": sum(map(len, runs.values())),
            "memory_bytes": sum(run["memory_bytes"] for some in runs.values() for run in some),
        },
        "cost": {},
        "data": RUNS_FOLDER,
        "parts": {},
        "text": None,
        "clock": snapshot.clock,
        "runs": runs,
    }


class Catalog:
    """Holds the table's lock, and guards against losing it unawares.

    A lock passes on when its holder falls silent, yet that one may only be paused. So a new
    writer removes the old one's token before it reads the manifest, and then skips a number. The
    old one checks its token after each write: either its commit was seen, or it is told.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self._token = files.join(url, _TOKEN + uuid.uuid4().hex)
        self._number = 0
        with contextlib.ExitStack() as stack:
            stack.enter_context(locked(url))
            for name in files.children(url):
                if name.startswith(_TOKEN):
                    files.remove(files.join(url, name))
            files.write_bytes(self._token, b"")
            stack.callback(files.remove, self._token)
            self.release = stack.pop_all().close

    def take_over(self) -> Snapshot:
        """The table as the last writer left it. What that one never committed is removed."""
        number, snapshot = read_snapshot(self.url)
        stored = files.children(files.join(self.url, RUNS_FOLDER))
        self._number = number + 1
        self.publish(snapshot)
        used = {run.url for runs in snapshot.runs.values() for run in runs}
        for url in {files.join(self.url, RUNS_FOLDER, name) for name in stored} - used:
            files.remove(url)
        return snapshot

    def publish(self, snapshot: Snapshot) -> None:
        self._check_token()
        self._number += 1
        write_manifest(self.url, _describe(self.url, snapshot), durable=True, number=self._number)
        self._check_token()
        for number in manifest_numbers(self.url):
            if number < self._number:
                files.remove(manifest_url(self.url, number))

    def _check_token(self) -> None:
        if not files.exists(self._token):
            raise MtflowsError(
                f"Another writer has taken over {self.url}, so this commit may not have been "
                "applied. Open the table again, and repeat it."
            )
