"""Verified reads of one state of a file."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from storage.chunkfs.errors import LostDataError
from storage.chunkfs.formats import (
    BLOCK_BYTES,
    Version,
    block_checksums,
    checksum_range,
    chunk_key,
    unseal,
)
from storage.chunkfs.namespace import PathVersions
from storage.chunkfs.replicas import Store, Survey, ask, rank
from storage.chunkfs.traffic import count_read
from storage.chunkfs.volume import Volume

# The longest request to a volume, and so the most that a reader holds.
MAX_WINDOW_BYTES = 8 << 20
# A read this long goes straight into the caller's buffer.
DIRECT_READ_BYTES = 256 << 10
# One request fetches the checksums of this much data: 8 KB of them.
CHECKSUM_AHEAD_BYTES = 4 * MAX_WINDOW_BYTES


class Location(NamedTuple):
    """Where bytes `start` to `stop` of a file are kept."""

    start: int
    stop: int
    volumes: tuple[str, ...]
    hosts: tuple[str, ...]


class Snapshot:
    """A file as it was when it was looked up. Later writes do not change it."""

    def __init__(self, survey: Survey, entry: PathVersions) -> None:
        self.store: Store = survey.store
        self.entry = entry
        self.pieces = entry.pieces
        self.starts = list(accumulate((piece.size for piece in self.pieces), initial=0))
        self.size = self.starts[-1]
        self._down = set(survey.missing)
        self._chunk_bytes = survey.layout.chunk_bytes
        self._record: tuple[int, bytes] = (-1, b"")
        self._replica: _Replica | None = None
        # Fails now if the file was replaced since the lookup, while a new lookup can still help.
        self._payload(0)

    def read_into(self, position: int, out: memoryview) -> None:
        """Fill `out`, which must end within the file."""
        while len(out):
            index = bisect_right(self.starts, position) - 1
            piece, offset = self.pieces[index], position - self.starts[index]
            payload = self._payload(index)
            if piece.content:
                count = self._read_chunk(piece, position, offset, out)
            else:
                count = min(len(out), piece.size - offset)
                out[:count] = payload[offset : offset + count]
            position, out = position + count, out[count:]

    def release(self) -> None:
        self._replica = None

    def _payload(self, index: int) -> bytes:
        if self._record[0] != index:
            piece = self.pieces[index]
            key = piece.key(self.entry.path)

            def fetch(volume: Volume) -> bool:
                payload = unseal(key, volume.read(key))
                if payload is not None:
                    self._record = (index, payload)
                return payload is not None

            holders = self.entry.versions[piece]
            others = [volume for volume in self.store.volumes if volume not in holders]
            sources = sorted(holders, key=lambda volume: not volume.is_near) + others
            volume = self._first_good(sources, fetch, holders, *self.starts[index : index + 2])
            count_read(len(self._record[1]), volume.is_near)
        return self._record[1]

    def _read_chunk(self, piece: Version, position: int, offset: int, out: memoryview) -> int:
        """Fill the start of `out` from one chunk, and return the number of bytes."""
        number, start = divmod(offset, self._chunk_bytes)
        length = min(self._chunk_bytes, piece.size - number * self._chunk_bytes)
        key = chunk_key(piece.content, number)
        skip = start % BLOCK_BYTES
        stop = min(length, start + len(out), start - skip + MAX_WINDOW_BYTES)
        if stop - start > 4 * BLOCK_BYTES:
            # Whole blocks go straight to the caller, and ragged ends are fetched apart.
            stop = start - skip + BLOCK_BYTES if skip else stop - stop % BLOCK_BYTES
        first, last = start - skip, min(length, stop + -stop % BLOCK_BYTES)
        direct = (first, last) == (start, stop)
        blocks = out[: stop - start] if direct else memoryview(bytearray(last - first))

        def fetch(volume: Volume) -> bool:
            self._replica = _Replica(volume, key, length)
            return self._replica.read_blocks(first, blocks)

        if self._replica and self._replica.key == key and self._replica.still_reads(first, blocks):
            volume = self._replica.volume
        else:
            ranked = rank(key, self.store.volumes)
            sources = sorted(ranked, key=lambda volume: (volume in self._down, not volume.is_near))
            homes = ranked[: self.store.layout.replicas]
            volume = self._first_good(sources, fetch, homes, position, position + stop - start)
        count_read(len(blocks), volume.is_near)
        if not direct:
            out[: stop - start] = blocks[skip : skip + stop - start]
        return stop - start

    def _first_good(
        self,
        sources: list[Volume],
        fetch: Callable[[Volume], bool],
        expected: list[Volume],
        start: int,
        stop: int,
    ) -> Volume:
        faults = []
        for volume in sources:
            try:
                if fetch(volume):
                    break
                faults.append((volume, "has a corrupt replica"))
            except FileNotFoundError:
                if volume in expected:
                    faults.append((volume, "lacks a replica"))
            except OSError as error:
                faults.append((volume, f"failed a read: {error}"))
        else:
            raise LostDataError(
                f"{self.store.url(self.entry.path)} has no good replica of bytes {start} to "
                f"{stop}: {'; '.join(f'{volume.url} {fault}' for volume, fault in faults)}. "
                "Bring a volume back, or write the file again."
            )
        for faulty, fault in faults:
            where = f"{self.store.url(self.entry.path)}, bytes {start} to {stop}"
            self.store.report(faulty, fault.partition(":")[0], where)
        return volume

    def locations(self) -> Iterator[Location]:
        up = [volume for volume in self.store.volumes if volume not in self._down]
        for piece, start in zip(self.pieces, self.starts, strict=False):
            if not piece.content:
                yield _location(start, start + piece.size, self.entry.versions[piece])
            for key, length in piece.chunks(self._chunk_bytes):
                yield _location(start, start + length, holders_of(key, up))
                start += length


def holders_of(key: str, volumes: list[Volume]) -> list[Volume]:
    sizes = ask(volumes, lambda volume: volume.size(key))
    return [volume for volume in volumes if not isinstance(sizes[volume], OSError)]


def _location(start: int, stop: int, holders: list[Volume]) -> Location:
    hosts = sorted({volume.spec.host for volume in holders} - {""})
    return Location(start, stop, tuple(volume.url for volume in holders), tuple(hosts))


class _Replica:
    """One copy of a chunk. It stays open between reads, or the system would not read ahead."""

    def __init__(self, volume: Volume, key: str, length: int) -> None:
        self.volume, self.key, self._length = volume, key, length
        self._read_into = volume.reader(key)
        self._covered, self._checksums = range(0), b""

    def read_blocks(self, start: int, out: memoryview) -> bool:
        """Read whole blocks, and say whether they are good."""
        stop = start + len(out)
        if start not in self._covered or stop > self._covered.stop:
            self._covered = range(start, min(self._length, start + CHECKSUM_AHEAD_BYTES))
            where = checksum_range(self._length, start, self._covered.stop)
            self._checksums = self.volume.read(self.key, *where)
        first, last = checksum_range(0, start - self._covered.start, stop - self._covered.start)
        return (
            self._read_into(start, out) == len(out)
            and block_checksums(self.key, out, start) == self._checksums[first:last]
        )

    def still_reads(self, start: int, out: memoryview) -> bool:
        try:
            return self.read_blocks(start, out)
        except OSError:
            return False


class _RawReader(io.RawIOBase):
    """Reads ahead only once reads prove to be sequential, and then more each time."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._position = 0
        self._window = memoryview(b"")
        self._window_start = -1

    def close(self) -> None:
        self._snapshot.release()
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._snapshot.size)[whence]
        if position < 0:
            raise ValueError("Seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        position, size = self._position, self._snapshot.size
        out = memoryview(buffer).cast("B")[: max(0, size - position)]
        if not len(out):
            return 0
        offset = position - self._window_start
        if not 0 <= offset < len(self._window):
            if len(out) >= DIRECT_READ_BYTES:
                self._snapshot.read_into(position, out)
                self._position += len(out)
                return len(out)
            sequential = offset == len(self._window)
            ahead = min(2 * len(self._window), MAX_WINDOW_BYTES) if sequential else 0
            offset = position % BLOCK_BYTES
            length = max(ahead, len(out) + -len(out) % BLOCK_BYTES)
            window = memoryview(bytearray(min(length, size - position + offset)))
            self._snapshot.read_into(position - offset, window)
            self._window, self._window_start = window, position - offset
        count = min(len(out), len(self._window) - offset)
        out[:count] = self._window[offset : offset + count]
        self._position += count
        return count


class ChunkReader(io.BufferedReader):
    """A file open for reading. Large reads go from the volume into the result with no copy."""

    mode = "rb"

    def __init__(self, fs: Any, path: str, snapshot: Snapshot) -> None:
        super().__init__(_RawReader(snapshot), BLOCK_BYTES)
        self.fs, self.path, self.size = fs, path, snapshot.size

    @property
    def name(self) -> str:
        return self.path

    def read(self, size: int | None = -1) -> bytes:
        # The base class allocates all that is asked for, and reads to the end in tiny steps.
        left = max(0, self.size - self.tell())
        return super().read(left if size is None or size < 0 else min(size, left))
