"""Paths and their versions. The newest version on any volume is the truth."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.formats import (
    FILE,
    LOG,
    SEGMENT,
    TOMBSTONE,
    Buffer,
    Version,
    child_path,
    entry_folder,
    new_stamp,
    path_digest,
    seal,
)
from storage.chunkfs.leases import REPAIRING
from storage.chunkfs.replicas import REMOVED, Store, Survey, ask
from storage.chunkfs.volume import Lister, Volume

Holders = dict[str, list[Volume]]


class PathVersions(NamedTuple):
    """All that the volumes hold under one path."""

    path: str
    versions: dict[Version, list[Volume]]
    children: Holders
    removed_at: str

    @property
    def base(self) -> Version | None:
        """The newest file or tombstone, unless a tree above it was removed since."""
        standing = (v for v in self.versions if v.kind != SEGMENT and v.stamp > self.removed_at)
        return max(standing, default=None)

    @property
    def pieces(self) -> list[Version]:
        """What a reader sees: the newest file, then the records appended since."""
        base = self.base
        floor = base.stamp if base else self.removed_at
        segments = sorted(v for v in self.versions if v.kind == SEGMENT and v.stamp > floor)
        return [base, *segments] if base and base.kind == FILE else segments

    @property
    def needed(self) -> list[Version]:
        """The pieces, and the tombstone that hides older versions."""
        base = self.base
        return [base, *self.pieces] if base and base.kind == TOMBSTONE else self.pieces

    @property
    def latest_stamp(self) -> str:
        return max([self.removed_at, *(version.stamp for version in self.versions)])


class Namespace:
    """Reads entries for one operation."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._listers: dict[Volume, Lister] = {}

    def prefetch(self, path: str) -> None:
        """Prepare to read everything below `path`."""
        self._listers = self.survey.gather(lambda volume: volume.tree_lister(entry_folder(path)))

    def _list(self, folder: str, volumes: Iterable[Volume] | None) -> Holders:
        listings = self.survey.gather(lambda v: self._listers.get(v, v.names)(folder), volumes)
        holders = defaultdict(list)
        for volume, names in listings.items():
            for name in names:
                holders[name].append(volume)
        return holders

    def entry(
        self, path: str, volumes: Iterable[Volume] | None = None, with_log: bool = True
    ) -> PathVersions:
        folder = entry_folder(path)
        names = self._list(folder, volumes)
        if with_log and LOG in names:
            names |= self._list_log(f"{folder}/{LOG}")
        versions, children = {}, {}
        for name, holders in names.items():
            if not name.startswith("@"):
                children[child_path(path, name)] = holders
            elif version := Version.parse(name):
                versions[version] = holders
        return PathVersions(path, versions, children, self.survey.removed_at(path))

    def _list_log(self, folder: str) -> Holders:
        # A listing is no snapshot: it can show a writer's record and miss the one before. A second
        # listing has all that preceded the newest record of the first.
        newest = max(self._list(folder, None), default="")
        return {name: held for name, held in self._list(folder, None).items() if name <= newest}

    def children(self, entry: PathVersions) -> Iterator[PathVersions]:
        return (self.entry(path, holders) for path, holders in entry.children.items())

    def walk(self, entry: PathVersions) -> Iterator[PathVersions]:
        """`entry` and all below it, depth first, removed ones included."""
        pending = [iter([entry])]
        while pending:
            if (found := next(pending[-1], None)) is None:
                pending.pop()
            else:
                yield found
                pending.append(self.children(found))

    def tree(self, path: str) -> Iterator[PathVersions]:
        self.prefetch(path)
        return self.walk(self.entry(path))

    def is_folder(self, entry: PathVersions) -> bool:
        """A folder exists while there is a file below it."""
        below = (found for child in self.children(entry) for found in self.walk(child))
        return not entry.path or any(found.pieces for found in below)


def publish(
    survey: Survey,
    entry: PathVersions,
    kind: str,
    size: int = 0,
    content: str = "",
    inline: Buffer = b"",
) -> Version:
    """Write a version that is newer than all in `entry`. Its first copy makes it visible."""
    version = Version(new_stamp(entry.latest_stamp), kind, size, content)
    key = version.key(entry.path)
    holders = survey.replicate(key, [seal(key, inline)], seed=entry.path)
    if kind == FILE and entry.versions:
        # Only where the new version is: a reader that is halfway through the volumes must find
        # one or the other.
        ask(holders, lambda volume: volume.delete(_keys_on(volume, entry)))
    return version


def _keys_on(volume: Volume, entry: PathVersions) -> list[str]:
    return [version.key(entry.path) for version, held in entry.versions.items() if volume in held]


def remove_file(survey: Survey, entry: PathVersions) -> None:
    tombstone = publish(survey, entry, TOMBSTONE)
    with suppress(UnavailableError):
        sweep(survey.store, entry.path, {tombstone.key(entry.path)}, recursive=False)


def remove_tree(survey: Survey, path: str) -> bool:
    """Remove all below `path` with one tombstone. False if there was nothing."""
    latest, found = "", False
    for entry in Namespace(survey).tree(path):
        latest, found = max(latest, entry.latest_stamp), found or bool(entry.pieces)
    if found:
        key = f"{REMOVED}-{path_digest(path)}-{new_stamp(latest)}"
        survey.replicate(key, [seal(key)], seed=key)
        with suppress(UnavailableError):
            sweep(survey.store, path, {key})
    return found


def sweep(store: Store, path: str, tombstones: set[str], recursive: bool = True) -> int:
    """Delete hidden versions and then `tombstones`, if nothing can bring those versions back.

    A volume that is down could, and so could a repair that is copying one. The tombstones were
    written before this looks for a repair, so a repair that starts later sees them. Returns the
    number of files deleted.
    """
    survey = Survey(store)
    if survey.missing or any(x.purpose == REPAIRING and x.is_held() for x in survey.leases()):
        return 0
    namespace = Namespace(survey)
    hidden: dict[Volume, list[str]] = defaultdict(list)
    spent: dict[Volume, list[str]] = defaultdict(list)
    for entry in namespace.tree(path) if recursive else [namespace.entry(path)]:
        base, needed = entry.base, set(entry.needed)
        # A file with too few copies may be a write that is yet to fail and be taken back.
        unsettled = base and base.kind == FILE and len(entry.versions[base]) < store.layout.replicas
        for version, holders in entry.versions.items():
            key = version.key(entry.path)
            superseded = version not in needed
            if superseded and unsettled and version.stamp > entry.removed_at:
                continue
            for volume in holders if superseded or key in tombstones else ():
                (spent if version.kind == TOMBSTONE else hidden)[volume].append(key)
    for key in tombstones.intersection(survey.roots):
        for volume in survey.roots[key]:
            spent[volume].append(key)
    if survey.missing or not _delete(hidden, durable=True):
        return 0
    _delete(spent, durable=False)
    return sum(map(len, [*hidden.values(), *spent.values()]))


def _delete(keys: dict[Volume, list[str]], durable: bool) -> bool:
    errors = ask(list(keys), lambda volume: volume.delete(keys[volume], durable), durable)
    return not any(errors.values())
