"""Named columns as one Zarr v3 group, each array a single shard of checksummed chunks.

Zarr describes the arrays, and any Zarr reader opens them. The chunks are coded here with the
same codecs: zarr-python takes a millisecond for each read, and reads a missing chunk as zeros.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import google_crc32c
import numpy as np
from numcodecs import blosc

from storage import files
from storage.columns import Ragged, Rows, as_bytes, offsets_of
from storage.errors import CorruptionError, check_version

Codec = Literal["lz4", "zstd", "none"]

FORMAT_VERSION = 1
CHUNK_BYTES = 1 << 18
_LEVELS = {"lz4": 3, "zstd": 1}
_CRC_BYTES = 4

# Tasks are the parallelism. Blosc's own threads would also take a global lock.
blosc.use_threads = False


def write_arrays(
    url: str,
    columns: Mapping[str, Any],
    *,
    codec: Codec = "lz4",
    chunk_rows: int | None = None,
    attributes: Mapping[str, Any] | None = None,
    durable: bool = False,
) -> int:
    """Write arrays and Ragged columns of any lengths. Returns the checksum of the whole."""
    layouts = {}
    for name, column in columns.items():
        arrays = {name: (column, chunk_rows)}
        if isinstance(column, Ragged):
            # Rows and chunks of data don't line up, so smaller chunks waste less at each end.
            items = chunk_rows and max(len(column.data) * chunk_rows // (4 * column.rows + 1), 4096)
            arrays = {
                f"{name}.data": (column.data, items),
                f"{name}.offsets": (column.offsets, chunk_rows),
            }
        for path, (array, rows) in arrays.items():
            layouts[path] = _write_array(files.join(url, path), array, rows, codec, durable)
    header = {
        "version": FORMAT_VERSION,
        "codec": codec,
        "columns": list(columns),
        "arrays": layouts,
        **(attributes or {}),
    }
    checksum = _checksum(header)
    described = {"mtflows": header, "crc32c": checksum}
    group = {"zarr_format": 3, "node_type": "group", "attributes": described}
    files.write_bytes(files.join(url, "zarr.json"), json.dumps(group).encode(), durable)
    return checksum


def _write_array(
    url: str, array: np.ndarray, chunk_rows: int | None, codec: Codec, durable: bool
) -> dict[str, Any]:
    row_bytes = array.itemsize * int(np.prod(array.shape[1:]))
    most_rows = chunk_rows or max(CHUNK_BYTES // max(row_bytes, 1), 1)
    chunk_rows = max(min(most_rows, len(array)), 1)
    pieces = []
    for start in range(0, len(array) if row_bytes else 0, chunk_rows):
        chunk = as_bytes(array[start : start + chunk_rows])
        if missing := chunk_rows * row_bytes - len(chunk):
            chunk = np.concatenate([chunk, np.zeros(missing, np.uint8)])
        if codec == "none":
            coded = chunk.tobytes()
        else:
            coded = blosc.compress(
                chunk, codec.encode(), _LEVELS[codec], blosc.SHUFFLE, typesize=array.itemsize
            )
        pieces += [coded, _crc(coded)]
    sizes = [len(coded) + _CRC_BYTES for coded in pieces[::2]]
    offsets = offsets_of(sizes)
    if pieces:
        index = np.column_stack([offsets[:-1], sizes]).astype("<u8").tobytes()
        files.write_bytes(_shard(url, array.ndim), [*pieces, index, _crc(index)], durable)
    metadata = _zarr_metadata(array, chunk_rows, max(len(sizes), 1), codec)
    files.write_bytes(files.join(url, "zarr.json"), metadata, durable)
    return {
        "dtype": array.dtype.str,
        "shape": array.shape,
        "chunk_rows": chunk_rows,
        "offsets": offsets.tolist(),
        "crc32c": google_crc32c.value(b"".join(pieces[1::2])),
    }


def _zarr_metadata(array: np.ndarray, chunk_rows: int, chunks: int, codec: Codec) -> bytes:
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    compressors: list[Any] = [Crc32cCodec()]
    if codec != "none":
        compressors.insert(0, BloscCodec(cname=codec, clevel=_LEVELS[codec], shuffle="shuffle"))
    row_shape = [max(size, 1) for size in array.shape[1:]]
    store: dict[str, Any] = {}
    zarr.create_array(
        store,
        shape=array.shape,
        dtype=array.dtype,
        chunks=(chunk_rows, *row_shape),
        shards=(chunk_rows * chunks, *row_shape),
        compressors=compressors,
    )
    return bytes(store["zarr.json"].to_bytes())


def _shard(url: str, dimensions: int) -> str:
    return files.join(url, "c", *["0"] * dimensions)


def _crc(data: bytes) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(_CRC_BYTES, "little")


def _checksum(header: Mapping[str, Any]) -> int:
    return int(google_crc32c.value(json.dumps(header).encode()))


def _damaged(url: str, fault: str) -> CorruptionError:
    return CorruptionError(
        f"{url} {fault}. Restore it from a copy, or remove its artifact and build that again."
    )


class Arrays:
    """A stored group. It never returns bytes that fail their checksum."""

    def __init__(self, url: str, checksum: int | None = None) -> None:
        self.url = url
        place = files.join(url, "zarr.json")
        try:
            attributes = json.loads(files.read_bytes(place))["attributes"]
            self.header: dict[str, Any] = attributes["mtflows"]
            check_version(url, self.header["version"], FORMAT_VERSION)
            self.checksum: int = attributes["crc32c"]
        except FileNotFoundError:
            raise _damaged(place, "is missing") from None
        except (ValueError, KeyError, TypeError):
            raise _damaged(place, "is damaged") from None
        if self.checksum != _checksum(self.header) or checksum not in (None, self.checksum):
            raise _damaged(place, "fails its checksum")

    @property
    def columns(self) -> list[str]:
        return list(self.header["columns"])

    def read(
        self, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Rows:
        names = self.columns if columns is None else columns
        return {name: self.column(name, start, stop) for name in names}

    def column(self, name: str, start: int = 0, stop: int | None = None) -> Any:
        """Rows `start` up to `stop` of one column, reading only the chunks that hold them."""
        if name in self.header["arrays"]:
            return self._array(name, start, stop)
        if start == stop:
            return Ragged(self._array(f"{name}.data", 0, 0), np.zeros(1, np.int64))
        offsets = self._array(f"{name}.offsets", start, None if stop is None else stop + 1)
        data = self._array(f"{name}.data", int(offsets[0]), int(offsets[-1]))
        return Ragged(data, offsets - offsets[0])

    def _array(self, name: str, start: int, stop: int | None) -> np.ndarray:
        layout = self.header["arrays"][name]
        length, *row_shape = layout["shape"]
        stop = length if stop is None else min(stop, length)
        if start >= stop or 0 in row_shape:
            return np.empty((max(stop - start, 0), *row_shape), layout["dtype"])
        chunk_rows = layout["chunk_rows"]
        first, last = start // chunk_rows, (stop - 1) // chunk_rows
        array = np.empty(((last + 1 - first) * chunk_rows, *row_shape), layout["dtype"])
        url = _shard(files.join(self.url, name), array.ndim)
        chunks = as_bytes(array).reshape(last + 1 - first, -1)
        self._decode(url, layout["offsets"][first : last + 2], chunks)
        return array[start - first * chunk_rows : stop - first * chunk_rows]

    def _decode(self, url: str, offsets: list[int], chunks: np.ndarray) -> None:
        try:
            stored = files.read_bytes(url, offsets[0], offsets[-1])
        except FileNotFoundError:
            raise _damaged(url, "is missing") from None
        if len(stored) != offsets[-1] - offsets[0]:
            raise _damaged(url, "is cut short")
        for index, chunk in enumerate(chunks):
            end = offsets[index + 1] - offsets[0]
            coded = stored[offsets[index] - offsets[0] : end - _CRC_BYTES]
            if _crc(coded) != stored[end - _CRC_BYTES : end]:
                raise _damaged(url, f"fails its checksum in the chunk at byte {offsets[index]:,}")
            if self.header["codec"] == "none":
                chunk[:] = np.frombuffer(coded, np.uint8)
            else:
                blosc.decompress(coded, chunk)


def read_arrays(url: str) -> Rows:
    return Arrays(url).read()
