"""Artifacts: folders whose manifest, written last, says what they hold and how it was made.

Each build writes to a data folder of its own, so the old result stays readable until the new
manifest exists. A part is another artifact, pinned by its fingerprint.
"""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from storage.artifacts import folders
from storage.artifacts.manifest import Manifest, newest_kind, read_manifests
from storage.artifacts.stream import StreamPart
from storage.errors import CorruptionError, InputError
from storage.fs import files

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
