"""Find the damage in an artifact and its parts, without decoding anything."""

from collections.abc import Iterator
from functools import partial

from storage.artifacts import inventory
from storage.artifacts.artifact import Artifact
from storage.artifacts.stream import StreamPart, read_part
from storage.errors import CorruptionError
from storage.fs import files
from storage.tables.arrays import Arrays
from storage.tables.shards import damaged
from storage.tables.table import Table

# Remote stores guard their own bytes, so a resumed run does not download more than this.
_MOST_REMOTE_BYTES = 256 << 20
# The first release's manifests list no files. Of its kinds, only these may have none.
_WITHOUT_DATA = {"system", "versions", "evaluation", "job-output", "cells"}


def faults(artifact: Artifact, thorough: bool = False) -> Iterator[str]:
    """A message for each fault in `artifact` and, in turn, its parts."""
    seen, pending = set(), [artifact]
    while pending:
        artifact = pending.pop()
        if (artifact.url, artifact.number) in seen:
            continue
        seen.add((artifact.url, artifact.number))
        yield from damage(artifact, thorough)
        for name in artifact.parts:
            try:
                pending.append(artifact.part(name, None))
            except CorruptionError as error:
                yield str(error)


def damage(artifact: Artifact, thorough: bool = False) -> list[str]:
    """The faults in an artifact's own files.

    Unless `thorough`, a large artifact on a remote store has only its files' sizes checked.
    """
    folder, stream = artifact.data(), artifact.text or []
    sizes = files.sizes(folder)
    size = sum(sizes.values())
    contents = thorough or files.is_local(folder) or size <= _MOST_REMOTE_BYTES
    checks = [partial(_check_part, part) for part in stream]
    checks += [partial(_check_group, files.join(folder, name)) for name in _groups(sizes)]
    found = []
    for check in checks if contents else ():
        try:
            check()
        except CorruptionError as error:
            found.append(str(error))
    if found:
        return list(dict.fromkeys(found))
    # The checks above name the very file. The inventory also sees what has gone without trace.
    if "files" in artifact.manifest:
        changed = inventory.changes(artifact.manifest["files"], folder, sizes, stream, contents)
    else:
        changed = (
            [] if sizes or artifact.text is not None or artifact.kind in _WITHOUT_DATA else [""]
        )
    return [str(damaged(files.join(folder, name), "is missing or has changed")) for name in changed]


def _groups(sizes: dict[str, int]) -> list[str]:
    """The folders of the groups that the arrays among these files belong to."""
    described = {name.rpartition("/")[0] for name in sizes if name.endswith("/zarr.json")}
    parents = {name.rpartition("/")[0] for name in described}
    return sorted({name.rpartition("/")[0] for name in described - parents} - {""})


def _check_part(part: StreamPart) -> None:
    for _ in read_part(part):
        pass


def _check_group(url: str) -> None:
    arrays = Arrays(url)
    arrays.check()
    if "metadata" in arrays.header:
        for tablet in Table(url.rpartition("/")[0]).tablets():
            Arrays(tablet.url, tablet.checksum)
