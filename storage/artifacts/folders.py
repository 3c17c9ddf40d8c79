"""Markers, written first, that tell a run's folders from those of the user's own."""

from storage.errors import MtflowsError
from storage.fs import files

ROOT_MARKER = ".mtflows"
STAGE_MARKER = ".mtflows-stage"
_NOTE = b"mtflows writes this folder, and replaces what it wrote here before.\n"


def is_within(url: str, root: str) -> bool:
    return url == root or url.startswith(files.join(root, ""))


def is_ours(url: str) -> bool:
    return bool({ROOT_MARKER, STAGE_MARKER} & files.children(url).keys())


def claim_root(url: str) -> None:
    _claim(url, ROOT_MARKER)


def claim_stage(url: str, root: str) -> None:
    """Claim `url`, and each folder between it and the root."""
    if url != root:
        claim_stage(url.rpartition("/")[0], root)
        _claim(url, STAGE_MARKER)


def _claim(url: str, marker: str) -> None:
    names = files.children(url)
    if marker in names:
        return
    if names.keys() & {ROOT_MARKER, STAGE_MARKER}:
        raise MtflowsError(f"{url} belongs to another run's output. Choose another --out.")
    # A write that was killed may have left its partial file, even that of the marker.
    theirs = sorted(name for name in names if not name.startswith(ROOT_MARKER))
    if theirs:
        raise MtflowsError(
            f"{url} holds files that mtflows did not write, such as {theirs[0]}. "
            "Choose a new or empty folder for --out."
        )
    filesystem, path = files.locate(url)
    if filesystem.isfile(path):
        raise MtflowsError(f"{url} is a file. Choose a new or empty folder for --out.")
    files.write_bytes(files.join(url, marker), _NOTE)
