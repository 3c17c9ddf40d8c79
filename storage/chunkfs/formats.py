"""The names and bytes that a volume holds. docs/chunk-store.md describes them."""

import errno
import re
import secrets
import struct
import threading
import time
from typing import NamedTuple
from urllib.parse import unquote

from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from storage.chunkfs.errors import PathError
from storage.errors import check_version

FORMAT_VERSION = 1
# The unit of verification.
BLOCK_BYTES = 32 << 10
# Content up to this size lies in its version record, and needs no chunk.
INLINE_BYTES = BLOCK_BYTES
CHECKSUM_BYTES = 8
MAX_NAME_BYTES = 255

NAMES, CHUNKS, TEMPORARY, LOG = "names", "chunks", "tmp", "@log"
FILE, SEGMENT, TOMBSTONE = "f", "s", "x"

_HEADER = struct.Struct("<6sH")
_MAGIC = b"CHUNKS"
_VERSION_NAME = re.compile(r"@([0-9a-f]{24})-([fsx])-(\d+)(?:-([0-9a-f]{24}))?")
_CHUNK_NAME = re.compile(r"([0-9a-f]{24})-\d+")
# '@' starts the store's own names. The rest mean something to a glob, a URL or a file system.
_SPECIAL = re.compile(r'[%@\\*?\[\]:#"<>|\x00-\x1f]')

Buffer = bytes | bytearray | memoryview

_clock_lock = threading.Lock()
_last_time = 0


def new_stamp(after: str = "") -> str:
    """A unique stamp, which sorts after `after` and after this process's earlier stamps."""
    global _last_time
    with _clock_lock:
        _last_time = max(time.time_ns(), _last_time + 1, int(after[:16] or "0", 16) + 1)
        return f"{_last_time:016x}{secrets.token_hex(4)}"


def stamp_seconds(stamp: str) -> float:
    return int(stamp[:16], 16) / 1e9


class Version(NamedTuple):
    """An immutable state of a path, or one appended record. Its name says all of this."""

    stamp: str
    kind: str
    size: int = 0
    content: str = ""
    """What the names of its chunks start with. Empty if the bytes are inline."""

    @classmethod
    def parse(cls, name: str) -> "Version | None":
        match = _VERSION_NAME.fullmatch(name)
        return cls(match[1], match[2], int(match[3]), match[4] or "") if match else None

    def key(self, path: str) -> str:
        folder = f"{entry_folder(path)}/{LOG}" if self.kind == SEGMENT else entry_folder(path)
        return f"{folder}/@{self.stamp}-{self.kind}-{self.size}-{self.content}".removesuffix("-")

    def chunks(self, chunk_bytes: int) -> list[tuple[str, int]]:
        """The key and the length of each chunk."""
        starts = range(0, self.size if self.content else 0, chunk_bytes)
        return [
            (chunk_key(self.content, index), min(chunk_bytes, self.size - start))
            for index, start in enumerate(starts)
        ]


def clean_path(path: str) -> str:
    """A path inside a store, with no empty or '.' parts. It cannot lead out of a volume."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise PathError(f"A chunkfs path cannot contain '..': {path}")
    if any(len(_escape(part).encode(errors="replace")) > MAX_NAME_BYTES for part in parts):
        raise OSError(errno.ENAMETOOLONG, f"A name is over {MAX_NAME_BYTES} bytes long", path)
    return "/".join(parts)


def _escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"%{ord(match[0]):02X}", text)


def entry_folder(path: str) -> str:
    """The folder that holds a path's versions, and the folders of the paths below it."""
    return f"{NAMES}/{_escape(path)}" if path else NAMES


def child_path(path: str, stored_name: str) -> str:
    return f"{path}/{unquote(stored_name)}" if path else unquote(stored_name)


def path_digest(path: str) -> str:
    return xxh3_128_hexdigest(_encode(path))


def chunk_key(content: str, index: int) -> str:
    return f"{CHUNKS}/{content[-2:]}/{content}-{index}"


def chunk_content(name: str) -> str | None:
    match = _CHUNK_NAME.fullmatch(name)
    return match[1] if match else None


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def key_hash(key: str) -> int:
    return xxh3_64_intdigest(_encode(key))


def seal(key: str, payload: Buffer = b"") -> bytes:
    """A record. Its checksum covers its key, so it is valid under no other name."""
    body = _HEADER.pack(_MAGIC, FORMAT_VERSION) + payload
    return body + xxh3_64_intdigest(body, key_hash(key)).to_bytes(CHECKSUM_BYTES, "little")


def unseal(key: str, record: bytes) -> bytes | None:
    """A record's payload, or None if the record is damaged."""
    body, checksum = record[:-CHECKSUM_BYTES], record[-CHECKSUM_BYTES:]
    if len(body) < _HEADER.size:
        return None
    if xxh3_64_intdigest(body, key_hash(key)) != int.from_bytes(checksum, "little"):
        return None
    check_version(f"The chunk store's record {key}", _HEADER.unpack_from(body)[1], FORMAT_VERSION)
    return body[_HEADER.size :]


def block_checksums(key: str, data: Buffer, start: int = 0) -> bytes:
    """The checksums of the blocks in `data`, which lies at `start` in the chunk `key`.

    Each is seeded with its place, so a block in the wrong place is as bad as a changed one.
    """
    view, seed = memoryview(data), (key_hash(key) >> 1) + start
    sums = [
        xxh3_64_intdigest(view[offset : offset + BLOCK_BYTES], seed + offset)
        for offset in range(0, len(view), BLOCK_BYTES)
    ]
    return struct.pack(f"<{len(sums)}Q", *sums)


def checksum_range(length: int, start: int, stop: int) -> tuple[int, int]:
    """Where a chunk of `length` bytes keeps the checksums of bytes `start` to `stop`."""
    first, last = start // BLOCK_BYTES, -(-stop // BLOCK_BYTES)
    return length + first * CHECKSUM_BYTES, length + last * CHECKSUM_BYTES


def chunk_is_whole(key: str, length: int, stored: bytes) -> bool:
    data = memoryview(stored)[:length]
    return len(data) == length and block_checksums(key, data) == stored[length:]
