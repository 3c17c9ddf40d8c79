"""A run's hold on its output folder: claim, lock, and clear away what is no longer needed."""

import contextlib
from collections.abc import Iterator

from storage.artifacts import folders
from storage.artifacts.artifact import DATA_FOLDER, Artifact
from storage.artifacts.lock import locked
from storage.artifacts.manifest import Manifest, manifest_numbers, manifest_url, read_manifests
from storage.errors import CorruptionError, MtflowsError
from storage.fs import files

SCRATCH = ".mtflows-scratch"
_PARTIAL = ".mtflows-partial-"


@contextlib.contextmanager
def writing(root: str) -> Iterator[None]:
    """Hold `root` for a run. If the run fails, its finished stages stay for the next to resume."""
    existed = files.exists(root)
    folders.claim_root(root)
    try:
        with locked(root):
            files.remove(files.join(root, SCRATCH))
            try:
                yield
            except BaseException:
                with contextlib.suppress(MtflowsError):
                    _sweep(root, None)
                raise
            _sweep(root, _in_use(root))
    finally:
        with contextlib.suppress(MtflowsError):
            if set(files.children(root)) == {folders.ROOT_MARKER}:
                files.remove(files.join(root, folders.ROOT_MARKER))
                if not existed:
                    files.remove_if_empty(root)


def whole_builds(url: str) -> dict[int, Manifest]:
    """The valid manifests at `url`, where a run is about to write. It replaces damaged ones."""
    try:
        return read_manifests(url)
    except CorruptionError:
        return {}


def _in_use(root: str) -> set[tuple[str, int]] | None:
    """The newest artifact and, in turn, its parts. None if the root has no artifact."""
    builds = list(whole_builds(root).items())
    if not builds:
        return None
    used, pending = set(), [Artifact(root, *builds[0])]
    while pending:
        artifact = pending.pop()
        if (artifact.url, artifact.number) not in used:
            used.add((artifact.url, artifact.number))
            pending += [artifact.part(name, None) for name in artifact.parts]
    return used


def _sweep(url: str, used: set[tuple[str, int]] | None) -> None:
    """Remove the builds that are not `used`, or with None only those that never finished.

    Only names that mtflows gives are removed, so files that the user has put here stay.
    """
    builds = whole_builds(url)
    if used is not None:
        builds = {number: build for number, build in builds.items() if (url, number) in used}
        for number in set(manifest_numbers(url)) - builds.keys():
            files.remove(manifest_url(url, number))
    kept = {build["data"] for build in builds.values()}
    for name, is_folder in files.children(url).items():
        child = files.join(url, name)
        if name == SCRATCH or name.startswith(_PARTIAL) or DATA_FOLDER.fullmatch(name):
            if name not in kept:
                files.remove(child)
        elif is_folder and folders.STAGE_MARKER in files.children(child):
            _sweep(child, used)
            if set(files.children(child)) == {folders.STAGE_MARKER}:
                files.remove(child)
