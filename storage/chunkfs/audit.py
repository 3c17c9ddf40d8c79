"""`fsck`: reads every replica, and says what is not as it should be."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from storage.chunkfs.formats import chunk_is_whole, unseal
from storage.chunkfs.layout import ACTIVE, EXCUSED
from storage.chunkfs.namespace import Namespace
from storage.chunkfs.replicas import EMPTY, Store, Survey, ask
from storage.chunkfs.volume import Volume


class Problem(NamedTuple):
    kind: str
    """One of "down", "corrupt", "too few replicas" and "lost"."""
    place: str
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.place}: {self.detail}"


@dataclass
class Health:
    """What a check found, or what a repair did and could not mend."""

    files: int = 0
    size: int = 0
    copied: int = 0
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        kinds = Counter(problem.kind for problem in self.problems)
        verdict = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.items())
        copied = f", {self.copied:,} replicas copied" if self.copied else ""
        state = f"Not whole ({verdict})" if verdict else "Whole"
        return f"{state}: {self.files:,} files, {self.size:,} bytes{copied}."


class Item(NamedTuple):
    """One stored file that should have all its replicas: a chunk or a record."""

    key: str
    seed: str
    place: str
    chunk_length: int = 0
    path: str = ""
    stamp: str = ""


Fault = tuple[Item, Problem]


class Copies(NamedTuple):
    good: list[Volume]
    bad: dict[Volume, str]
    data: bytes | None

    @property
    def counted(self) -> list[Volume]:
        return [volume for volume in self.good if volume.spec.state == ACTIVE]


def items(survey: Survey, path: str, health: Health) -> Iterator[Item]:
    """All that the files below `path` depend on. Counts the files in `health`."""
    for key in survey.removal_keys():
        yield Item(key, key, f"{survey.store.url()} (the record of a removal)")
    for entry in Namespace(survey).tree(path):
        url, start = survey.store.url(entry.path), 0
        health.files += bool(entry.pieces)
        for version in entry.needed:
            health.size += version.size
            is_bare = bool(version.content) or not version.size
            place = f"{url} (metadata)" if is_bare else _range(url, start, version.size)
            owner = (entry.path, version.stamp)
            yield Item(version.key(entry.path), entry.path, place, 0, *owner)
            for index, (key, length) in enumerate(version.chunks(survey.layout.chunk_bytes)):
                place = _range(url, start + index * survey.layout.chunk_bytes, length)
                yield Item(key, key, place, length, *owner)
            start += version.size


def _range(url: str, start: int, length: int) -> str:
    return f"{url}, bytes {start} to {start + length}"


def examine(survey: Survey, item: Item) -> Copies:
    """Read and verify the item on every volume that is up."""
    kept: list[bytes] = []

    def verify(volume: Volume) -> bool:
        stored = volume.read(item.key)
        if item.chunk_length:
            whole = chunk_is_whole(item.key, item.chunk_length, stored)
        else:
            whole = unseal(item.key, stored) is not None
        if whole and not kept:
            kept.append(stored)
        return whole

    good, bad = [], {}
    for volume, answer in ask(survey.up, verify).items():
        if answer is True:
            good.append(volume)
        elif not isinstance(answer, FileNotFoundError):
            bad[volume] = str(answer or "wrong checksum")
    return Copies(good, bad, kept[0] if kept else None)


def faults(survey: Survey, item: Item, copies: Copies) -> list[Fault]:
    found = [
        Problem("corrupt", item.place, f"the replica on {volume.url}: {reason}")
        for volume, reason in copies.bad.items()
    ]
    count, wanted = len(copies.counted), survey.layout.replicas
    if not copies.good:
        found.append(Problem("lost", item.place, "no good replica is within reach"))
    elif count < wanted:
        found.append(Problem("too few replicas", item.place, f"{count} of {wanted}"))
    return [(item, problem) for problem in found]


def confirmed(store: Store, found: list[Fault]) -> list[Problem]:
    """A file that was replaced or removed during the check has not been damaged."""
    survey = Survey(store, tolerant=True)

    @lru_cache(maxsize=1)
    def needed(path: str) -> set[str]:
        return {version.stamp for version in Namespace(survey).entry(path).needed}

    return [
        problem
        for item, problem in found
        if (item.stamp in needed(item.path) if item.stamp else item.key in survey.roots)
    ]


def volume_problems(survey: Survey) -> list[Problem]:
    found = []
    for volume, reason in survey.missing.items():
        remedy = (
            "Mount its disk, or let `repair` fill it"
            if reason == EMPTY
            else "Bring it back, replace it with an empty folder and `repair`, or `drain` it"
        )
        found.append(Problem("down", volume.url, f"{reason}. {remedy}."))
    if not survey.sees_everything:
        detail = "files that lay only on the volumes that are down cannot even be listed"
        found.append(Problem("lost", survey.store.url(), detail))
    return found


def layout_problems(survey: Survey) -> list[Problem]:
    place = f"{survey.store.url()} (the list of volumes)"
    return [
        Problem("corrupt", place, f"the copy on {volume.url}: {reason}")
        for key in survey.layout_keys()
        for volume, reason in examine(survey, Item(key, key, place)).bad.items()
    ]


def check(store: Store, path: str = "") -> Health:
    """Verify the volumes, and every replica of the files below `path`. Changes nothing."""
    survey, health = Survey(store, tolerant=True), Health()
    found: list[Fault] = []
    for item in items(survey, path, health):
        found += faults(survey, item, examine(survey, item))
    health.problems = volume_problems(survey) + layout_problems(survey) + confirmed(store, found)
    for volume in survey.up:
        if volume.spec.state == EXCUSED:
            health.notes.append(f"{volume.url} is back. `repair` puts it to use again.")
        elif volume.spec.state != ACTIVE:
            health.notes.append(f"{volume.url} is half drained. `drain` finishes that.")
    return health
