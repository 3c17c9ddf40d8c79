"""`gc`: deletes what no file needs."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from storage.chunkfs.formats import CHUNKS, TEMPORARY, TOMBSTONE, chunk_content, stamp_seconds
from storage.chunkfs.leases import Lease
from storage.chunkfs.namespace import Namespace, sweep
from storage.chunkfs.replicas import Store, Survey
from storage.chunkfs.volume import Volume

GRACE_SECONDS = 3600.0


@dataclass
class Collected:
    chunks: int = 0
    """Replicas of chunks that no file needed."""
    records: int = 0
    """Replicas of old versions and tombstones, and what killed processes left."""
    size: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"Deleted {self.chunks:,} replicas of chunks ({self.size:,} bytes) "
            f"and {self.records:,} small records."
        )


def collect_garbage(store: Store, grace: float = GRACE_SECONDS) -> Collected:
    """Spares the chunks of writers that still run, and of writes begun within `grace` seconds."""
    collected, survey = Collected(), Survey(store)
    for volume in survey.up:
        with suppress(OSError):
            leftovers = list(_leftovers(survey, volume, grace))
            volume.delete(leftovers)
            collected.records += len(leftovers)
    if not survey.missing:
        collected.records += sweep(store, "", _tombstones(survey))

    # A writer takes a lease, stores chunks, publishes its version and drops the lease. Looking in
    # this order, whoever owns a listed chunk is seen by its lease or by its version.
    chunks = survey.gather(_list_chunks)
    survey = Survey(store)
    needed = {lease.stamp for lease in survey.leases() if lease.is_held()}
    for entry in Namespace(survey).tree(""):
        needed.update(version.content for version in entry.versions)
    if survey.missing:
        down = ", ".join(volume.url for volume in survey.missing)
        collected.notes.append(
            f"Chunks and tombstones stay while a volume is down, since it may need them: {down}. "
            "Bring it back, `repair` it or `drain` it."
        )
        return collected
    for volume, keys in chunks.items():
        for key, content in keys.items():
            if content not in needed and time.time() - stamp_seconds(content) >= grace:
                with suppress(OSError):
                    size = volume.size(key)
                    volume.delete([key])
                    collected.chunks += 1
                    collected.size += size
    return collected


def _tombstones(survey: Survey) -> set[str]:
    keys = set(survey.removal_keys())
    for entry in Namespace(survey).tree(""):
        keys.update(v.key(entry.path) for v in entry.versions if v.kind == TOMBSTONE)
    return keys


def _leftovers(survey: Survey, volume: Volume, grace: float) -> Iterator[str]:
    """The leases and temporary files of processes that are gone."""
    keys = [key for key, holders in survey.roots.items() if volume in holders]
    for key in keys + [f"{TEMPORARY}/{name}" for name in volume.names(TEMPORARY)]:
        lease = Lease.parse(key.rpartition("/")[2])
        if lease and lease.age >= grace and not lease.is_held():
            yield key


def _list_chunks(volume: Volume) -> dict[str, str]:
    """Each chunk's key, and the content that it is part of."""
    names = volume.tree_lister(CHUNKS)
    folders = (f"{CHUNKS}/{name}" for name in names(CHUNKS) if len(name) == 2)
    return {
        f"{folder}/{name}": content
        for folder in folders
        for name in names(folder)
        if (content := chunk_content(name))
    }
