"""One Zarr v3 array as a single shard of checksummed chunks.

Zarr describes the array, and any Zarr reader opens it. The chunks are coded here with the same
codecs: zarr-python takes a millisecond for each read, and reads a missing chunk as zeros.
"""

import contextlib
import functools
import json
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any, Literal

import google_crc32c
import numpy as np
from numcodecs import blosc

from storage.columns import Ragged, as_bytes, concatenate, expand, offsets_of, take, take_spans
from storage.errors import CorruptionError
from storage.fs import files
from storage.tables.cache import cached_block

Codec = Literal["lz4", "zstd", "none"]

CHUNK_BYTES = 1 << 18
_LEVELS = {"lz4": 3, "zstd": 1}
_CRC_BYTES = 4
# A small read is still in the processor's cache when it is decoded. A large one saves round trips.
_LOCAL_READ_BYTES = 1 << 19
_REMOTE_READ_BYTES = 64 << 20
# Spans are gathered from about this many bytes of chunks at a time.
_GATHER_BYTES = 2 << 20
_UNWRITTEN_BYTES = 4 << 20

# Tasks are the parallelism. Blosc's own threads would also take a global lock.
blosc.use_threads = False


def write_shard(url: str, array: np.ndarray, most_rows: int | None, codec: Codec) -> dict[str, Any]:
    """Write an array in chunks of at most `most_rows`. Returns the layout that `Shard` reads."""
    with ShardWriter(url, array, most_rows, codec) as writer:
        writer.append(array)
        return writer.finish()


class ShardWriter(contextlib.ExitStack):
    """Takes rows of the type of `like` in any number of pieces, and holds few of them."""

    def __init__(self, url: str, like: np.ndarray, most_rows: int | None, codec: Codec) -> None:
        super().__init__()
        self._url, self._codec, self._place = url, codec, _shard_url(url, like.ndim)
        self._row_bytes = like.itemsize * int(np.prod(like.shape[1:]))
        self._chunk_rows = max(most_rows or CHUNK_BYTES // max(self._row_bytes, 1), 1)
        self._rest, self.rows = like[:0], 0
        self._sizes: list[int] = []
        self._checksum = 0
        self._unwritten: list[Any] = []
        self._file: IO[bytes] | None = None

    def append(self, array: np.ndarray) -> None:
        if sum(map(len, self._unwritten)) > _UNWRITTEN_BYTES:
            self._stream()
        self.rows += len(array)
        array = np.concatenate([self._rest, array]) if len(self._rest) else array
        whole = len(array) - len(array) % self._chunk_rows
        self._code(array[:whole])
        self._rest = array[whole:]

    def finish(self) -> dict[str, Any]:
        self._chunk_rows = max(min(self._chunk_rows, self.rows), 1)
        self._code(self._rest)
        offsets = offsets_of(self._sizes)
        index = np.column_stack([offsets[:-1], self._sizes]).astype("<u8").tobytes()
        self._unwritten += [index, _crc(index)]
        if self._file:
            self._stream()
            with files.naming("write", self._place):
                self.close()
        elif self._sizes:
            files.write_bytes(self._place, self._unwritten)
        files.write_behind(self._place, int(offsets[-1]))
        layout = {
            "dtype": self._rest.dtype.str,
            "shape": (self.rows, *self._rest.shape[1:]),
            "chunk_rows": self._chunk_rows,
            "offsets": offsets.tolist(),
            "crc32c": self._checksum,
        }
        files.write_bytes(files.join(self._url, "zarr.json"), _zarr_metadata(layout, self._codec))
        return layout

    def _code(self, array: np.ndarray) -> None:
        data, codec = files.frozen(as_bytes(array)), self._codec
        chunk_bytes = max(self._chunk_rows * self._row_bytes, 1)
        for start in range(0, len(data), chunk_bytes):
            coded: Any = data[start : start + chunk_bytes]
            if len(coded) < chunk_bytes:
                coded = coded.tobytes().ljust(chunk_bytes, b"\0")
            if codec != "none":
                coded = blosc.compress(
                    coded, codec.encode(), _LEVELS[codec], blosc.SHUFFLE, typesize=array.itemsize
                )
            self._unwritten += [coded, _crc(coded)]
            self._sizes.append(len(coded) + _CRC_BYTES)
            self._checksum = google_crc32c.extend(self._checksum, self._unwritten[-1])

    def _stream(self) -> None:
        with files.naming("write", self._place):
            self._file = self._file or self.enter_context(files.creating(self._place))
            self._file.write(b"".join(self._unwritten))
        self._unwritten = []


def _zarr_metadata(layout: dict[str, Any], codec: Codec) -> bytes:
    shape, chunk_rows, chunks = layout["shape"], layout["chunk_rows"], len(layout["offsets"]) - 1
    metadata = json.loads(_zarr_template(layout["dtype"], len(shape), codec))
    row_shape = [max(size, 1) for size in shape[1:]]
    metadata["shape"] = shape
    shard_shape = [chunk_rows * max(chunks, 1), *row_shape]
    metadata["chunk_grid"]["configuration"]["chunk_shape"] = shard_shape
    metadata["codecs"][0]["configuration"]["chunk_shape"] = [chunk_rows, *row_shape]
    return json.dumps(metadata).encode()


@functools.cache
def _zarr_template(dtype: str, dimensions: int, codec: Codec) -> bytes:
    """Zarr takes milliseconds to describe an array, and only the shapes differ between ours."""
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    compressors: list[Any] = [Crc32cCodec()]
    if codec != "none":
        compressors.insert(0, BloscCodec(cname=codec, clevel=_LEVELS[codec], shuffle="shuffle"))
    store: dict[str, Any] = {}
    one = (1,) * dimensions
    zarr.create_array(
        store, shape=one, dtype=dtype, chunks=one, shards=one, compressors=compressors
    )
    return bytes(store["zarr.json"].to_bytes())


def _shard_url(url: str, dimensions: int) -> str:
    return files.join(url, "c", *["0"] * dimensions)


def _crc(data: Any) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(_CRC_BYTES, "little")


def damaged(url: str, fault: str) -> CorruptionError:
    return CorruptionError(
        f"{url} {fault}. Restore it from a copy, or remove its artifact and build that again."
    )


class Shard:
    """A stored array. It never returns bytes that fail their checksum."""

    def __init__(self, url: str, layout: dict[str, Any], codec: Codec) -> None:
        self._length, *self._row_shape = layout["shape"]
        self._url = _shard_url(url, len(layout["shape"]))
        self._dtype = np.dtype(layout["dtype"])
        self._chunk_rows: int = layout["chunk_rows"]
        self._offsets: list[int] = layout["offsets"]
        self._checksum: int = layout["crc32c"]
        self._codec = codec
        self._read_bytes = _LOCAL_READ_BYTES if files.is_local(url) else _REMOTE_READ_BYTES

    def read(self, start: int, stop: int | None) -> np.ndarray:
        stop = self._length if stop is None else min(stop, self._length)
        if start >= stop or 0 in self._row_shape:
            return np.empty((max(stop - start, 0), *self._row_shape), self._dtype)
        first, last = start // self._chunk_rows, (stop - 1) // self._chunk_rows
        array = np.empty(((last + 1 - first) * self._chunk_rows, *self._row_shape), self._dtype)
        chunks = as_bytes(array).reshape(last + 1 - first, -1)
        step = max(self._read_bytes // chunks.shape[1], 1)
        for at in range(0, len(chunks), step):
            self._decode(first + at, chunks[at : at + step])
        return array[start - first * self._chunk_rows : stop - first * self._chunk_rows]

    def spans(self, starts: np.ndarray, stops: np.ndarray) -> Ragged:
        """Row i is the array from `starts[i]` up to `stops[i]`. Chunks go through the cache."""
        if not len(starts):
            return Ragged(self.read(0, 0), np.zeros(1, np.int64))
        order = np.argsort(starts, kind="stable")
        pieces = concatenate(list(self._ascending_spans(starts[order], stops[order])))
        return take(pieces, np.argsort(order)) if len(order) > 1 else pieces

    def _ascending_spans(self, starts: np.ndarray, stops: np.ndarray) -> Iterator[Ragged]:
        size = self._chunk_rows
        step = max(_GATHER_BYTES // (size * self._dtype.itemsize), 1)
        for at in range(0, len(starts), step):
            low, high = starts[at : at + step], stops[at : at + step]
            chunks = np.unique(expand(low // size, -(-high // size)).data)
            data = np.concatenate([self.read(0, 0), *map(self._cached_chunk, chunks.tolist())])
            places = np.searchsorted(chunks, low // size) * size + low % size
            yield take_spans(data, places, places + (high - low))

    def _cached_chunk(self, index: int) -> np.ndarray:
        start = index * self._chunk_rows
        return cached_block(
            (self._url, self._checksum, index),
            lambda: self.read(start, start + self._chunk_rows),
            lambda chunk: chunk.nbytes,
        )

    def check(self) -> None:
        """Verify every chunk, and the index that other Zarr readers use, without decoding."""
        count = len(self._offsets) - 1
        step = max(self._read_bytes * count // max(self._offsets[-1], 1), 1)
        for first in range(0, count, step):
            self._verified(self._offsets[first : first + step + 1])
        if count:
            self._verified([self._offsets[-1], self._offsets[-1] + 16 * count + _CRC_BYTES])

    def _decode(self, first: int, chunks: np.ndarray) -> None:
        coded = self._verified(self._offsets[first : first + len(chunks) + 1])
        for piece, chunk in zip(coded, chunks, strict=True):
            if self._codec == "none":
                chunk[:] = piece
            else:
                blosc.decompress(piece, chunk)

    def _verified(self, offsets: list[int]) -> list[np.ndarray]:
        """The stored pieces between `offsets`, each without the checksum at its end."""
        try:
            stored = files.read_bytes(self._url, offsets[0], offsets[-1])
        except FileNotFoundError:
            raise damaged(self._url, "is missing") from None
        if len(stored) != offsets[-1] - offsets[0]:
            raise damaged(self._url, "is cut short")
        view, ends = np.frombuffer(stored, np.uint8), [offset - offsets[0] for offset in offsets]
        coded = [view[start : stop - _CRC_BYTES] for start, stop in pairwise(ends)]
        found = struct.pack(f"<{len(coded)}I", *map(google_crc32c.value, coded))
        if found != b"".join([stored[end - _CRC_BYTES : end] for end in ends[1:]]):
            raise damaged(self._url, f"fails its checksum after byte {offsets[0]:,}")
        return coded
