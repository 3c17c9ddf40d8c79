"""The file of a packed tablet: small pages of bytes, each followed by its CRC32C.

The tablet's rows are the index of its pages, and the column "page_bytes" has their sizes.
"""

import os
from collections.abc import Iterator

import google_crc32c
import numpy as np

from storage.columns import Ragged, offsets_of
from storage.fs import files
from storage.tables.shards import damaged

FILE = "pages"
_CRC_BYTES = 4
_WHOLE = 0x48674BC7  # the CRC32C of any bytes that end with their own
# Pages with no more than this between them are read together, since a request costs as much.
_LOCAL_GAP_BYTES, _REMOTE_GAP_BYTES = 2 << 10, 64 << 10
_MOST_READ_BYTES = 4 << 20


def write_pages(tablet: str, pages: Ragged) -> np.ndarray:
    """Returns the column "page_bytes"."""
    sealed = [
        page + google_crc32c.value(page).to_bytes(_CRC_BYTES, "little") for page in pages.to_bytes()
    ]
    files.write_bytes(files.join(tablet, FILE), b"".join(sealed))
    return (pages.lengths + _CRC_BYTES).astype(np.uint32)


def read_pages(tablet: str, starts: np.ndarray, stops: np.ndarray) -> Ragged:
    """The verified pages at these ascending places in the file. Each still ends with its CRC."""
    url = files.join(tablet, FILE)
    try:
        with files.naming("read", url):
            pages = list(_cut(url, starts, stops))
    except Exception as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise damaged(url, "is missing") from None
        raise
    data, offsets = np.frombuffer(bytearray().join(pages), np.uint8), offsets_of(stops - starts)
    if len(data) != offsets[-1]:
        raise damaged(url, "is cut short")
    if set(map(google_crc32c.value, pages)) - {_WHOLE}:
        raise damaged(url, f"fails its checksum after byte {starts[0]:,}")
    return Ragged(data, offsets)


def _cut(url: str, starts: np.ndarray, stops: np.ndarray) -> Iterator[bytes]:
    if not len(starts):
        return
    gap = _LOCAL_GAP_BYTES if files.is_local(url) else _REMOTE_GAP_BYTES
    apart = (starts[1:] - stops[:-1] > gap) | (np.diff(starts // _MOST_READ_BYTES) > 0)
    edges = np.flatnonzero(np.concatenate([[True], apart, [True]]))
    lows, highs = starts[edges[:-1]], stops[edges[1:] - 1]
    pieces = _ranges(url, lows.tolist(), highs.tolist())
    owners = np.repeat(np.arange(len(lows)), np.diff(edges))
    places = zip(
        *(a.tolist() for a in (owners, starts - lows[owners], stops - lows[owners])), strict=True
    )
    yield from [pieces[owner][start:stop] for owner, start, stop in places]


def _ranges(url: str, starts: list[int], stops: list[int]) -> list[bytes]:
    spans = zip(starts, stops, strict=True)
    if files.is_local(url):
        with open(files.absolute(url), "rb", buffering=0) as file:
            handle = file.fileno()
            return [os.pread(handle, stop - start, start) for start, stop in spans]
    filesystem, path = files.locate(url)
    if filesystem.async_impl:
        found = filesystem.cat_ranges([path] * len(starts), starts, stops)
        for each in found:
            if isinstance(each, Exception):
                raise each
        return list(found)
    with filesystem.open(path, "rb") as file:
        pieces = []
        for start, stop in spans:
            file.seek(start)
            pieces.append(file.read(stop - start))
        return pieces
