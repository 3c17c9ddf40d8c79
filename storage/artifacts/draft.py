"""An artifact while it is built, and the copying of a finished one."""

import contextlib
import posixpath
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from storage.artifacts import folders, inventory
from storage.artifacts.artifact import Artifact
from storage.artifacts.checking import faults
from storage.artifacts.manifest import write_manifest
from storage.artifacts.stream import StreamPart
from storage.errors import CorruptionError
from storage.fs import files
from storage.fs.syncing import sync_folder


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
