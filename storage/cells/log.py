"""The commit log: each commit is one checksummed record. docs/formats.md has the layout.

A log is a folder of segments, each named by its offset in the log. On a local disk the writer
appends to the last one. An object store cannot append, so there each record is a new segment.
"""

import bisect
import os
import struct
import uuid
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import google_crc32c

from storage.cells.batch import Entries
from storage.errors import CorruptionError, check_version
from storage.fs import files

LOGS_FOLDER = "logs"
VERSION = 1
_START = struct.Struct("<7sB")  # _MAGIC and the version
_MAGIC = b"mtf-log"
_HEADER = struct.Struct("<QII")  # the body's length and checksum, and a checksum of these two
_CLOCK = struct.Struct("<q")
_FAMILY = struct.Struct("<BI")  # the length of its name, and its number of entries
_ENTRY_BYTES = 16  # a timestamp, and the lengths of a key and a value

EMPTY_BYTES = _START.size
_sync_data = getattr(os, "fdatasync", os.fsync)


class Commit(NamedTuple):
    clock: int
    families: dict[str, Entries]


def create_log(table_url: str) -> str:
    url = files.join(table_url, LOGS_FOLDER, uuid.uuid4().hex[:16])
    files.write_bytes(_segment_url(url, 0), _START.pack(_MAGIC, VERSION), durable=True)
    return url


def _segment_url(url: str, offset: int) -> str:
    return files.join(url, f"{offset:012d}")


def _segments(url: str) -> list[int]:
    return sorted(int(name) for name in files.children(url) if name.isdigit())


class Appender:
    """Writes to a log that ends with a whole record, at `size` bytes."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self.size = url, size
        self._file = None
        if files.is_local(url):
            with files.naming("write", url):
                self._file = open(_segment_url(url, _segments(url)[-1]), "ab", 0)  # noqa: SIM115

    def append(self, commit: Commit) -> None:
        """The record is durable when this returns. After a failure, start another log."""
        body = _encode(commit)
        checksum = google_crc32c.value(body)
        header = _HEADER.pack(len(body), checksum, _seal(self.size, len(body), checksum))
        if self._file is None:
            files.write_bytes(_segment_url(self._url, self.size), [header, body])
        else:
            with files.naming("write", self._url):
                _write_all(self._file.fileno(), header, body)
                _sync_data(self._file.fileno())
        self.size += len(header) + len(body)

    def close(self) -> None:
        if self._file:
            self._file.close()


def _write_all(descriptor: int, header: bytes, body: bytes) -> None:
    done = os.writev(descriptor, [header, body])
    while done < len(header) + len(body):
        rest = memoryview(body)[max(done - len(header), 0) :]
        done += os.writev(descriptor, [header[done:], rest])


def _seal(offset: int, length: int, checksum: int) -> int:
    """It covers the record's place too, so that a copy of a record within a value is not one."""
    return int(google_crc32c.value(struct.pack("<QQI", offset, length, checksum)))


class Tail(NamedTuple):
    commits: list[Commit]
    size: int  # where the last whole record ends
    torn: bool  # whether anything follows it


def read_log(url: str, offset: int) -> Tail:
    """The records from `offset` on, which is 0 or an earlier tail's size.

    Only the last record can be torn, since each is synced before the next is begun. So a bad
    record with another after it is damage to commits that were acknowledged.
    """
    data, at = _read_from(url, offset), 0
    if offset == 0:
        if not data.startswith(_MAGIC) or len(data) < _START.size:
            raise damaged_log(url, "is damaged at its start")
        check_version(url, _START.unpack_from(data)[1], VERSION)
        at = _START.size
    commits = []
    while header := _header_at(data, at, offset):
        start, stop = at + _HEADER.size, at + _HEADER.size + header[0]
        if stop > len(data) or google_crc32c.value(body := data[start:stop]) != header[1]:
            break
        commits.append(_decode(body))
        at = stop
    if _has_header(data, stop - 1 if header else at, offset):
        raise damaged_log(url, f"is damaged after byte {offset + at:,}")
    return Tail(commits, offset + at, at < len(data))


def _read_from(url: str, offset: int) -> bytes:
    starts = _segments(url)
    pieces: list[bytes] = []
    for start in starts[max(bisect.bisect(starts, offset) - 1, 0) :] or [0]:
        if start > offset or (pieces and start != offset):
            raise damaged_log(url, f"is missing from byte {offset:,}")
        with files.naming("read", url):
            pieces.append(_read_segment(_segment_url(url, start), offset - start))
        offset += len(pieces[-1])
    return b"".join(pieces)


def _read_segment(url: str, start: int) -> bytes:
    try:
        # An object store refuses a range that starts at the end.
        filesystem, path = files.locate(url)
        return b"" if start and filesystem.size(path) <= start else files.read_bytes(url, start)
    except FileNotFoundError:
        raise damaged_log(url, "is missing") from None


def _header_at(data: bytes, at: int, offset: int) -> tuple[int, int] | None:
    if at + _HEADER.size > len(data):
        return None
    length, checksum, seal = _HEADER.unpack_from(data, at)
    return (length, checksum) if length and seal == _seal(offset + at, length, checksum) else None


def _has_header(data: bytes, at: int, offset: int) -> bool:
    """Whether a record starts anywhere past `at`. The top three bytes of its length are zero."""
    end = len(data.rstrip(b"\0"))
    while (at := data.find(b"\0\0\0", at + 6, end) - 5) >= 0:
        if _header_at(data, at, offset):
            return True
    return False


def damaged_log(url: str, fault: str) -> CorruptionError:
    return CorruptionError(f"The commit log {url} {fault}. Restore the table from a copy.")


def _encode(commit: Commit) -> bytes:
    pieces = [_CLOCK.pack(commit.clock)]
    for family, (keys, timestamps, values) in commit.families.items():
        count, lengths = len(keys), [*map(len, keys), *map(len, values)]
        numbers = struct.pack(f"<{count}q{2 * count}I", *timestamps, *lengths)
        pieces += [_FAMILY.pack(len(family), count), family.encode(), numbers, *keys, *values]
    return b"".join(pieces)


def _decode(body: bytes) -> Commit:
    families, at = {}, _CLOCK.size
    while at < len(body):
        name_length, count = _FAMILY.unpack_from(body, at)
        at += _FAMILY.size + name_length
        name = body[at - name_length : at].decode()
        numbers = struct.unpack_from(f"<{count}q{2 * count}I", body, at)
        at += count * _ENTRY_BYTES
        texts = list(_cut(body, at, numbers[count:]))
        families[name] = Entries(texts[:count], list(numbers[:count]), texts[count:])
        at += sum(numbers[count:])
    return Commit(_CLOCK.unpack_from(body)[0], families)


def _cut(body: bytes, start: int, lengths: Sequence[int]) -> Iterator[bytes]:
    return (body[low:high] for low, high in pairwise(accumulate(lengths, initial=start)))
