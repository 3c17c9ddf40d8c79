"""A manifest's record of its data folder, by which a missing or changed file is noticed.

It has one entry for each name in the folder, so a table of any size takes one entry.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import google_crc32c

from storage.artifacts.stream import StreamPart
from storage.fs import files

_SHARD = re.compile(r".*/c(/0)+")
_READ_BYTES = 16 << 20

Inventory = dict[str, list[Any]]  # name: [files, bytes, CRC32C or None]


def take(
    folder: str, sizes: Mapping[str, int], stream: Sequence[StreamPart], contents: bool
) -> Inventory:
    """With `contents`, the files that have no checksum of their own are read for one."""
    inventory: Inventory = {}
    streamed = {part.url for part in stream}
    for name, size in sorted(sizes.items()):
        entry = inventory.setdefault(name.partition("/")[0], [0, 0, 0 if contents else None])
        entry[:2] = entry[0] + 1, entry[1] + size
        url = files.join(folder, name)
        if contents and url not in streamed and not _SHARD.fullmatch(name):
            for start in range(0, size, _READ_BYTES):
                piece = files.read_bytes(url, start, min(start + _READ_BYTES, size))
                entry[2] = google_crc32c.extend(entry[2], piece)
    return inventory


def changes(
    recorded: Inventory,
    folder: str,
    sizes: Mapping[str, int],
    stream: Sequence[StreamPart],
    contents: bool,
) -> list[str]:
    """The names in `folder` that are no longer as `recorded`."""
    contents = contents and all(entry[2] is not None for entry in recorded.values())
    found, compared = take(folder, sizes, stream, contents), 3 if contents else 2
    return [
        name
        for name, entry in recorded.items()
        if found.get(name, [])[:compared] != entry[:compared]
    ]
