"""A store's volumes as a group: which of them answer, and which should hold a file."""

import json
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.formats import Buffer, key_hash, path_digest, unseal
from storage.chunkfs.layout import ACTIVE, EXCUSED, StoreLayout
from storage.chunkfs.leases import Lease
from storage.chunkfs.volume import Volume, open_volume

logger = logging.getLogger("mtflows.chunkfs")

REQUEST_THREADS = 32
REMOVED = "removed"
EMPTY = "it is empty"

T = TypeVar("T")


@cache
def request_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(REQUEST_THREADS, thread_name_prefix="chunkfs")


os.register_at_fork(after_in_child=request_pool.cache_clear)


def ask(
    volumes: Sequence[Volume], request: Callable[[Volume], T], slow: bool = False
) -> dict[Volume, T | OSError]:
    """Each volume's answer or failure. Requests that wait for a network or a disk overlap."""

    def attempt(volume: Volume) -> T | OSError:
        try:
            return request(volume)
        except OSError as error:
            return error

    waiting = {v: request_pool().submit(attempt, v) for v in volumes[1:] if slow or not v.is_folder}
    answers = {volume: attempt(volume) for volume in volumes if volume not in waiting}
    return answers | {volume: future.result() for volume, future in waiting.items()}


def rank(seed: str, volumes: Iterable[Volume], holders: Iterable[Volume] = ()) -> list[Volume]:
    """Volumes in the order in which they should take copies, besides those of `holders`.

    Rendezvous hashing (Thaler and Ravishankar) needs no table of locations, and a new volume
    changes only the places that it takes itself. No host gets a second copy before all have one.
    """
    copies = Counter(holder.host for holder in holders)
    turns = {}
    for volume in sorted(volumes, key=lambda volume: key_hash(f"{seed} {volume.url}")):
        turns[volume] = copies[volume.host]
        copies[volume.host] += 1
    return sorted(turns, key=turns.__getitem__)


class Store:
    """What a process remembers of a store: its newest layout, and what it has warned of."""

    def __init__(self, layout: StoreLayout) -> None:
        self.volumes: list[Volume] = []
        self._reported: set[tuple[str, str]] = set()
        # When each folder was last seen to be no file.
        self.folders_seen: dict[str, float] = {}
        self.adopt(layout)

    def adopt(self, layout: StoreLayout) -> None:
        known = {volume.spec: volume for volume in self.volumes}
        self.volumes = [known.get(spec) or open_volume(spec) for spec in layout.volumes]
        self.layout = layout

    def url(self, path: str = "") -> str:
        return f"chunkfs://{self.layout.name}/{path}"

    def report(self, volume: Volume, fault: str, detail: str) -> None:
        """Warn of a volume's first fault of each kind. A lost disk has thousands."""
        level = logging.DEBUG if (volume.url, fault) in self._reported else logging.WARNING
        self._reported.add((volume.url, fault))
        logger.log(
            level,
            "Passing over volume %s, which %s (%s). Run `mtflows store fsck %s`.",
            *(volume.url, fault, detail, self.url()),
        )


class Survey:
    """The volumes as one operation finds them, from one listing of each root."""

    def __init__(self, store: Store, tolerant: bool = False) -> None:
        """Unless `tolerant`, refuses to go on where the newest version of a file may be unseen."""
        self.store = store
        self._tolerant = tolerant
        self._list_roots()
        while self._follow_layout():
            self._list_roots()
        self._require_enough()

    def _list_roots(self) -> None:
        self.layout, self.volumes = self.store.layout, self.store.volumes
        self.up: list[Volume] = []
        self.missing: dict[Volume, str] = {}
        self.roots: dict[str, list[Volume]] = defaultdict(list)
        self._removals: dict[str, str] = {}
        marker = f"layout-{self.layout.identity}-"
        for volume, names in ask(self.volumes, lambda volume: volume.names("")).items():
            if isinstance(names, OSError):
                self._lose(volume, str(names))
            elif any(name.startswith(marker) for name in names):
                self.up.append(volume)
                for name in names:
                    self.roots[name].append(volume)
            else:
                self._lose(volume, _why_unmarked(volume, names))
        for key in sorted(self.removal_keys()):
            _, digest, stamp = key.split("-")
            self._removals[digest] = stamp

    def _follow_layout(self) -> bool:
        for key in reversed(self.layout_keys()):
            if key <= self.layout.key:
                break
            for volume in self.roots[key]:
                with suppress(OSError):
                    if payload := unseal(key, volume.read(key)):
                        self.store.adopt(StoreLayout.from_dict(json.loads(payload)))
                        return True
        return False

    def _lose(self, volume: Volume, reason: str) -> None:
        self.missing[volume] = reason
        if volume in self.up:
            self.up.remove(volume)
        if not self._tolerant and volume.spec.state != EXCUSED:
            self.store.report(volume, "is down", reason)

    @property
    def sees_everything(self) -> bool:
        """Whether some copy of every acknowledged write must be on a volume that answers."""
        return sum(v.spec.state != EXCUSED for v in self.missing) < self.layout.replicas

    def _require_enough(self) -> None:
        if not self._tolerant and not self.sees_everything:
            raise UnavailableError(
                f"{_describe(self.missing)}. With {self.layout.replicas} replicas, those may hold "
                "the only copies of the newest version. Bring a volume back, or see what is lost "
                f"with `mtflows store fsck {self.store.url()}`."
            )

    def layout_keys(self) -> list[str]:
        return sorted(k for k in self.roots if k.startswith(f"layout-{self.layout.identity}-"))

    def removal_keys(self) -> list[str]:
        return [k for k in self.roots if k.startswith(f"{REMOVED}-") and k.count("-") == 2]

    def leases(self) -> list[Lease]:
        return [lease for name in self.roots if (lease := Lease.parse(name))]

    def removed_at(self, path: str) -> str:
        """The stamp of the latest removal of a tree that holds `path`, or ''."""
        if not self._removals:
            return ""
        parts = path.split("/")
        trees = ("/".join(parts[:depth]) for depth in range(len(parts) + 1))
        return max(self._removals.get(path_digest(tree), "") for tree in trees)

    def gather(
        self, request: Callable[[Volume], T], volumes: Iterable[Volume] | None = None
    ) -> dict[Volume, T]:
        """The answers of the volumes that are up. One that fails is down from here on."""
        asked = self.up if volumes is None else [v for v in volumes if v not in self.missing]
        answers = {}
        for volume, answer in ask(asked, request).items():
            if isinstance(answer, OSError):
                self._lose(volume, str(answer))
                self._require_enough()
            else:
                answers[volume] = answer
        return answers

    def writable(self) -> list[Volume]:
        return [volume for volume in self.up if volume.spec.state == ACTIVE]

    def spread(
        self,
        key: str,
        parts: Sequence[Buffer],
        seed: str,
        holders: list[Volume],
        durable: bool = True,
    ) -> dict[Volume, str]:
        """Write copies until `holders`, which grows, has enough. Returns the failures."""
        failures: dict[Volume, str] = {}
        while (wanted := self.layout.replicas - len(holders)) > 0:
            untried = [v for v in self.writable() if v not in holders and v not in failures]
            if not untried:
                break
            targets = rank(seed, untried, holders)[:wanted]
            written = ask(targets, lambda volume: volume.write(key, parts, durable), durable)
            for volume, error in written.items():
                if error is None:
                    holders.append(volume)
                else:
                    failures[volume] = str(error)
                    self.store.report(volume, "failed a write", str(error))
        return failures

    def replicate(
        self,
        key: str,
        parts: Sequence[Buffer],
        seed: str,
        holders: Iterable[Volume] = (),
        durable: bool = True,
    ) -> list[Volume]:
        """Write all the replicas of a new file, or take back those written and fail."""
        holders, failures = list(holders), {}
        if len(self.writable()) >= self.layout.replicas:
            failures = self.spread(key, parts, seed, holders, durable)
        if len(holders) >= self.layout.replicas:
            return holders
        ask([*holders, *failures], lambda volume: volume.delete([key], durable=True))
        idle = {v: f"it is {v.spec.state}" for v in self.up if v.spec.state != ACTIVE}
        raise UnavailableError(
            f"{_describe(idle | self.missing | failures)}, which leaves too few for "
            f"{self.layout.replicas} replicas. Free some space, bring a volume back or add one, "
            f"then run `mtflows store repair {self.store.url()}`."
        )


def _why_unmarked(volume: Volume, names: Sequence[str]) -> str:
    if any(name.startswith("layout-") for name in names):
        return "it belongs to another store"
    try:
        return EMPTY if volume.is_present() else "its folder is gone"
    except OSError as error:
        return str(error)


def _describe(faults: dict[Volume, str]) -> str:
    listed = ", ".join(f"{volume.url} ({reason})" for volume, reason in faults.items())
    return f"These volumes cannot be used: {listed}"
