"""A stream: lines of text in order, kept as plain files that any tool can read."""

from collections.abc import Iterator
from typing import NamedTuple

import google_crc32c
import numpy as np

from storage.errors import CorruptionError
from storage.fs import files

_READ_BYTES = 16 << 20
_COUNT_BYTES = 1 << 20  # A mask of the whole part would cost more in page faults than the count.


class StreamPart(NamedTuple):
    url: str
    lines: int
    size: int
    checksum: int


def part_url(folder: str, index: int) -> str:
    return files.join(folder, f"part-{index:05d}")


def write_part(url: str, text: files.Buffer) -> StreamPart:
    """Write whole lines, each with its line feed."""
    data = files.frozen(np.frombuffer(text, np.uint8))
    files.write_bytes(url, data)
    files.write_behind(url, len(data))
    pieces = (data[at : at + _COUNT_BYTES] for at in range(0, len(data), _COUNT_BYTES))
    lines = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
    return StreamPart(url, lines, len(data), google_crc32c.value(data))


def read_part(part: StreamPart) -> Iterator[bytes]:
    """A part's bytes in pieces. The last is held back if the part fails its checksum."""
    checksum = 0
    for start in range(0, part.size, _READ_BYTES):
        stop = min(start + _READ_BYTES, part.size)
        try:
            piece = files.read_bytes(part.url, start, stop)
        except FileNotFoundError:
            piece = b""
        checksum = google_crc32c.extend(checksum, piece)
        if len(piece) != stop - start or (stop == part.size and checksum != part.checksum):
            raise CorruptionError(
                f"{part.url} is missing or has changed since it was written. "
                "Remove its artifact and build that again."
            )
        yield piece
