"""Writes to standard output a zip file of what an artifact's manifest names, and of no more.

Its folder may also hold the stages of a later run that did not finish, or files of the user's.
"""

import posixpath
import shutil
import sys
import time
import zipfile
from collections.abc import Iterator

from flows import kinds
from storage.artifacts.artifact import Artifact
from storage.artifacts.folders import ROOT_MARKER, STAGE_MARKER
from storage.artifacts.manifest import manifest_url
from storage.fs import files


def main(url: str) -> None:
    artifact = kinds.open_any(url)
    names = kinds.own_files(artifact)
    if names is None:
        stored = {each.removeprefix(f"{artifact.url}/") for each in _stored_files(artifact)}
        names = [*stored, *_markers(stored)]
    with zipfile.ZipFile(sys.stdout.buffer, "w") as archive:
        for name in sorted(names):
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            if posixpath.basename(name) in (ROOT_MARKER, STAGE_MARKER):
                archive.writestr(entry, b"")
                continue
            with (
                files.reading(files.join(artifact.url, name)) as file,
                archive.open(entry, "w", force_zip64=True) as packed,
            ):
                shutil.copyfileobj(file, packed)


def _stored_files(root: Artifact) -> Iterator[str]:
    seen, pending = set(), [root]
    while pending:
        artifact = pending.pop()
        if (manifest := manifest_url(artifact.url, artifact.number)) not in seen:
            seen.add(manifest)
            yield manifest
            yield from map(artifact.data, files.sizes(artifact.data()))
            yield from (part.url for part in artifact.text or [])
            pending += [artifact.part(name, None) for name in artifact.parts]


def _markers(names: set[str]) -> set[str]:
    """With these, a run can write to the unpacked folder again."""
    stages = [name.split("/")[:-1] for name in names if "/_manifest-" in name]
    folders = {"/".join(steps[: depth + 1]) for steps in stages for depth in range(len(steps))}
    return {ROOT_MARKER, *(f"{folder}/{STAGE_MARKER}" for folder in folders)}


if __name__ == "__main__":
    main(sys.argv[1])
