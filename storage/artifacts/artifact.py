"""Artifacts: folders whose manifest, written last, says what they hold and how it was made.

Each build writes to a data folder of its own, so the old result stays readable until the new
manifest exists. A part is another artifact, pinned by its fingerprint.
"""

import contextlib
import posixpath
import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from storage.artifacts import folders, inventory
from storage.artifacts.manifest import Manifest, newest_kind, read_manifests, write_manifest
from storage.artifacts.stream import StreamPart
from storage.errors import CorruptionError, InputError
from storage.fs import files
from storage.fs.syncing import sync_folder

if TYPE_CHECKING:
    from storage.tables.table import Table

DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")
_KIND_NAMES = {
    "system": "a translation system from `train`, `tune` or `import`",
    "versions": "versions of a translation system",
    "lm": "a language model from `lm`",
    "phrases": "a phrase table",
    "alignment": "word alignments from `align`",
    "counts": "n-gram counts from `count`",
    "cells": "a table of cells",
}


@dataclass(frozen=True)
class Artifact:
    url: str
    number: int
    manifest: Manifest = field(repr=False)

    @staticmethod
    def open(url: str, kind: str | None = None, version: int | None = 1) -> "Artifact":
        """The artifact at `url`, which must be of `kind` and of no newer format than `version`.

        A folder of versions stands for its part "current".
        """
        url = files.absolute(url)
        # A version says nothing of another kind's format, so the kind is judged first.
        is_other = kind is not None and newest_kind(url) not in (kind, "versions")
        manifests = read_manifests(url, None if is_other else version)
        if not manifests:
            raise InputError(_why_none(url))
        artifact = Artifact(url, *next(iter(manifests.items())))
        if kind not in (None, artifact.kind) and "current" in artifact.parts:
            is_right = artifact.part("current", None).kind == kind
            artifact = artifact.part("current", version if is_right else None)
        if kind not in (None, artifact.kind):
            raise wrong_kind(url, artifact.kind, kind or "")
        return artifact

    @staticmethod
    def find(url: str, fingerprint: str, version: int | None = None) -> "Artifact | None":
        """The build at `url` that has this fingerprint, even if it is not the newest."""
        for number, manifest in read_manifests(url, version).items():
            if manifest["fingerprint"] == fingerprint:
                return Artifact(url, number, manifest)
        return None

    @property
    def kind(self) -> str:
        return self.manifest["kind"]

    @property
    def version(self) -> int:
        return self.manifest["version"]

    @property
    def fingerprint(self) -> str:
        return self.manifest["fingerprint"]

    @property
    def parameters(self) -> dict[str, Any]:
        return self.manifest["parameters"]

    @property
    def statistics(self) -> dict[str, Any]:
        return self.manifest["statistics"]

    @property
    def parts(self) -> list[str]:
        return list(self.manifest["parts"])

    @property
    def text(self) -> list[StreamPart] | None:
        """The artifact's lines, if it is or has a stream."""
        if self.manifest["text"] is None:
            return None
        parts = self.manifest["text"]
        return [StreamPart(files.join(self.url, name), *rest) for name, *rest in parts]

    def data(self, *names: str) -> str:
        return files.join(self.url, self.manifest["data"], *names)

    def table(self, name: str) -> "Table":
        from storage.tables.table import Table

        return Table(self.data(name))

    def arrays(self, name: str) -> dict[str, Any]:
        from storage.tables.arrays import read_arrays

        return read_arrays(self.data(name))

    def part(self, name: str, version: int | None = 1) -> "Artifact":
        entry = self.manifest["parts"][name]
        url = self.url
        for step in entry["path"].split("/"):
            url = url.rpartition("/")[0] if step == ".." else files.join(url, step)
        part = Artifact.find(url.removesuffix("/."), entry["fingerprint"], version)
        if part is None:
            raise CorruptionError(
                f"{self.url} needs its part '{name}', which is missing from {url}. "
                "Restore that folder, or run the flow again."
            )
        return part


def wrong_kind(url: str, found: str, *needed: str) -> InputError:
    def told(kind: str) -> str:
        return f"{_KIND_NAMES.get(kind, 'an artifact')} (kind '{kind}')"

    return InputError(
        f"{url} holds {told(found)}, but this needs {' or '.join(map(told, needed))}."
    )


def _why_none(url: str) -> str:
    if folders.is_ours(url):
        return f"{url} is unfinished: its run failed or is still going. Run it again to resume."
    if files.exists(url):
        return f"{url} is not an mtflows artifact. Give the folder that a flow's --out named."
    return f"{url} does not exist."


class Draft:
    """An artifact while it is built. `url` lies in `root`, the folder that the run has claimed.

    Set `statistics`, `parts` and `text` before the commit.
    """

    def __init__(self, url: str, root: str) -> None:
        self.url = url
        self.root = root
        self.statistics: dict[str, Any] = {}
        self.parts: dict[str, Artifact] = {}
        self.text: list[StreamPart] | None = None
        self.cost: dict[str, Any] = {"seconds": 0.0, "peak_bytes": 0}
        self._data = f"data-{uuid.uuid4().hex[:12]}"
        folders.claim_stage(url, root)

    def data(self, *names: str) -> str:
        return files.join(self.url, self._data, *names)

    def write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        from storage.tables.arrays import write_arrays

        write_arrays(self.data(name), arrays)

    def write_pages(self, name: str, pages: Iterable[dict[str, Any]]) -> None:
        from storage.tables.arrays import write_pages

        write_pages(self.data(name), pages)

    def commit(
        self, kind: str, version: int, parameters: Mapping[str, Any], fingerprint: str
    ) -> Artifact:
        """Write the manifest, once all that it stands for is safely on the disk."""
        stream, local = self.text or [], files.is_local(self.url)
        # The folders from the data's up to the root's own, any of which may be new.
        parents = self.url.count("/") - self.root.count("/") + 2
        sync_folder(self.data(), parents, also=[part.url for part in stream])
        text = self.text and [part._replace(url=self._path(part.url)) for part in self.text]
        manifest = {
            "kind": kind,
            "version": version,
            "fingerprint": fingerprint,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "parameters": dict(parameters),
            "statistics": self.statistics,
            "cost": self.cost,
            "data": self._data,
            "files": inventory.take(self.data(), files.sizes(self.data()), stream, local),
            "parts": {name: self._pin(name, part) for name, part in self.parts.items()},
            "text": text,
        }
        return Artifact(self.url, *write_manifest(self.url, manifest))

    def _path(self, url: str) -> str:
        return posixpath.relpath(f"/{url}", f"/{self.url}")

    def _pin(self, name: str, part: Artifact) -> dict[str, str]:
        """A part from outside the root is copied in, so that the root can be moved whole."""
        if not folders.is_within(part.url, self.root):
            part = copy_artifact(part, files.join(self.url, name), self.root)
        return {"path": self._path(part.url), "fingerprint": part.fingerprint}


def copy_artifact(artifact: Artifact, url: str, root: str) -> Artifact:
    """Copy an artifact, with its parts, to `url` within the claimed folder `root`."""
    from storage.artifacts.checking import faults

    with contextlib.suppress(CorruptionError):
        if (copied := Artifact.find(url, artifact.fingerprint)) and not any(faults(copied)):
            return copied
    draft = Draft(url, root)
    files.copy_folder(artifact.data(), draft.data())
    draft.statistics, draft.cost = artifact.statistics, artifact.manifest["cost"]
    for name in artifact.parts:
        draft.parts[name] = copy_artifact(artifact.part(name, None), files.join(url, name), root)
    draft.text = artifact.text and [
        part._replace(url=part.url.replace(artifact.data(), draft.data())) for part in artifact.text
    ]
    return draft.commit(artifact.kind, artifact.version, artifact.parameters, artifact.fingerprint)
