"""A folder of numbered versions of an artifact. Its part "current" is the one that readers get."""

from dataclasses import dataclass, field, replace
from typing import Any

from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint, read_manifests
from storage.artifacts.output import writing
from storage.errors import UsageError
from storage.fs import files

KIND = "versions"
VERSION = 1
_WORKSHOP = "latest"

VersionRecord = dict[str, Any]  # has a "name", and whether it was "promoted"


@dataclass(frozen=True)
class Versions:
    """`history` has an entry for each version that is kept, oldest first."""

    url: str
    history: list[VersionRecord] = field(default_factory=list)
    current: str | None = None
    _parts: dict[str, Artifact] = field(default_factory=dict)

    @staticmethod
    def at(url: str) -> "Versions":
        """Those of a folder that has some, or none."""
        if not read_manifests(url):
            return Versions(url)
        artifact = Artifact.open(url, KIND, VERSION)
        parts = {name: artifact.part(name, None) for name in artifact.parts}
        return Versions(url, artifact.statistics["history"], artifact.statistics["current"], parts)

    @property
    def workshop(self) -> str:
        """Where a run builds the next version."""
        return files.join(self.url, _WORKSHOP)

    def entry(self, name: str) -> VersionRecord:
        return next(entry for entry in self.history if entry["name"] == name)

    def open(self, name: str) -> Artifact:
        return self._parts[name]

    def next_name(self) -> str:
        return f"v{int(self.history[-1]['name'][1:]) + 1 if self.history else 1:04d}"

    def adding(self, entry: VersionRecord, version: Artifact) -> "Versions":
        """The newest version is replaced by one of the same name."""
        return replace(
            self,
            history=[*(each for each in self.history if each["name"] != entry["name"]), entry],
            current=entry["name"] if entry["promoted"] else self.current,
            _parts=self._parts | {entry["name"]: version},
        )

    def save(self, built: Artifact, keep: int) -> "Versions":
        """Publish the current version, the newest, and other recent ones up to `keep` in all.

        Versions that were current outlast refused ones, so that there is one to roll back to.
        """
        newest = self.history[-1]["name"]
        newest_first = self.history[::-1]
        by_worth = sorted(
            newest_first,
            key=lambda each: (each["name"] not in (self.current, newest), not each["promoted"]),
        )
        names = {self.current, newest, *(entry["name"] for entry in by_worth[:keep])}
        history = [entry for entry in self.history if entry["name"] in names]
        parts = {entry["name"]: self._parts[entry["name"]] for entry in history}
        draft = Draft(self.url, self.url)
        draft.parts = parts | {"current": parts[self.current], _WORKSHOP: built}
        draft.statistics = {"current": self.current, "history": history}
        digest = fingerprint([part.fingerprint for part in draft.parts.values()])
        draft.commit(KIND, VERSION, {"keep": keep}, digest)
        return Versions.at(self.url)


def roll_back(url: str, name: str | None) -> Versions:
    """Make `name` current, or with None the last version that was promoted before this one."""
    artifact = Artifact.open(url, None, None)
    if artifact.kind != KIND:
        raise UsageError(f"{url} has no versions. `train --keep-versions N` keeps some.")
    with writing(url):
        versions = Versions.at(url)
        names = [entry["name"] for entry in versions.history]
        earlier = versions.history[: names.index(versions.current)]
        chosen = name or next((each["name"] for each in earlier[::-1] if each["promoted"]), None)
        if chosen not in names:
            problem = f"has no version {name}" if name else f"has none before {versions.current}"
            raise UsageError(f"{url} {problem}. Name one of {', '.join(names)} with --to.")
        return replace(versions, current=chosen).save(versions.open(_WORKSHOP), len(names))
