"""A job's output folder. `_SUCCESS` is there only while all part files are those of one run."""

import re
from collections.abc import Sequence

from mtcore.toolkit.jobs.parts import SUCCESS, Written
from storage.artifacts import folders
from storage.errors import MtflowsError, UsageError
from storage.fs import files

_PART = re.compile(r"part-\d{5,}(\.gz)?")


def check_output(out: str, inputs: Sequence[str], overwrite: bool) -> None:
    for url in map(files.absolute, inputs):
        if folders.is_within(url, out):
            raise UsageError(f"The input {url} is in the output folder. Choose another --out.")
    if SUCCESS in files.children(out) and not overwrite:
        raise MtflowsError(
            f"{out} already holds a job's output. Choose another --out, or add --overwrite "
            "(in Python, JobSettings(overwrite=True))."
        )


def publish(parts: Sequence[Written], out: str) -> list[Written]:
    """Move finished parts into `out`, in place of those of an earlier run."""
    files.remove(files.join(out, SUCCESS))
    for name in filter(_PART.fullmatch, files.children(out)):
        files.remove(files.join(out, name))
    moved = [part._replace(url=files.join(out, part.url.rpartition("/")[2])) for part in parts]
    for old, new in zip(parts, moved, strict=True):
        files.move(old.url, new.url)
    return moved


def mark_success(out: str) -> None:
    files.write_bytes(files.join(out, SUCCESS), b"")
