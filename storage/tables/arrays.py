"""Named columns as one Zarr v3 group, with a checksummed header that locates every chunk."""

import contextlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import google_crc32c
import numpy as np

from storage.columns import Ragged, Rows
from storage.errors import check_version
from storage.fs import files
from storage.tables.shards import Codec, Shard, ShardWriter, damaged, write_shard

FORMAT_VERSION = 1


def write_arrays(
    url: str,
    columns: Mapping[str, Any],
    *,
    codec: Codec = "lz4",
    chunk_rows: int | None = None,
    chunk_items: Mapping[str, int] | None = None,
    attributes: Mapping[str, Any] | None = None,
) -> int:
    """Write arrays and Ragged columns of any lengths. Returns the checksum of the whole.

    `chunk_items` sets the chunks of a Ragged column's data, by the column's name.
    """
    layouts = {}
    for name, column in columns.items():
        arrays = {name: (column, chunk_rows)}
        if isinstance(column, Ragged):
            # Rows and chunks of data don't line up, so smaller chunks waste less at each end.
            items = chunk_rows and max(len(column.data) * chunk_rows // (4 * column.rows + 1), 4096)
            arrays = {
                f"{name}.data": (column.data, (chunk_items or {}).get(name, items)),
                f"{name}.offsets": (column.offsets, chunk_rows),
            }
        for path, (array, rows) in arrays.items():
            layouts[path] = write_shard(files.join(url, path), array, rows, codec)
    header = {"codec": codec, "columns": list(columns), "arrays": layouts, **(attributes or {})}
    return _write_header(url, header)


def write_pages(url: str, pages: Iterable[Rows]) -> int:
    """Write columns that may exceed memory. Each page has the next rows of some of them."""
    writers: dict[str, ShardWriter] = {}
    columns: dict[str, None] = {}
    with contextlib.ExitStack() as stack:

        def append(path: str, array: np.ndarray) -> None:
            if path not in writers:
                writer = ShardWriter(files.join(url, path), array, None, "lz4")
                writers[path] = stack.enter_context(writer)
            writers[path].append(array)

        for page in pages:
            for name, column in page.items():
                if isinstance(column, Ragged):
                    append(f"{name}.data", column.data)
                    before = writers[f"{name}.data"].rows - len(column.data)
                    append(f"{name}.offsets", column.offsets[name in columns :] + before)
                else:
                    append(name, column)
                columns[name] = None
        layouts = {path: writer.finish() for path, writer in writers.items()}
    return _write_header(url, {"codec": "lz4", "columns": list(columns), "arrays": layouts})


def _write_header(url: str, header: Mapping[str, Any]) -> int:
    header = {"version": FORMAT_VERSION, **header}
    checksum = _checksum(header)
    described = {"mtflows": header, "crc32c": checksum}
    group = {"zarr_format": 3, "node_type": "group", "attributes": described}
    files.write_bytes(files.join(url, "zarr.json"), json.dumps(group).encode())
    return checksum


def _checksum(header: Mapping[str, Any]) -> int:
    return int(google_crc32c.value(json.dumps(header).encode()))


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
            raise damaged(place, "is missing") from None
        except (ValueError, KeyError, TypeError):
            raise damaged(place, "is damaged") from None
        if self.checksum != _checksum(self.header) or checksum not in (None, self.checksum):
            raise damaged(place, "fails its checksum")
        self._shards = {
            name: Shard(files.join(url, name), layout, self.header["codec"])
            for name, layout in self.header["arrays"].items()
        }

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
        if name in self._shards:
            return self._shards[name].read(start, stop)
        data = self._shards[f"{name}.data"]
        if start == stop:
            return Ragged(data.read(0, 0), np.zeros(1, np.int64))
        offsets = self._shards[f"{name}.offsets"].read(start, None if stop is None else stop + 1)
        return Ragged(data.read(int(offsets[0]), int(offsets[-1])), offsets - offsets[0])

    def extent(self, name: str) -> tuple[int, int]:
        """A column's rows, and its bytes in memory."""
        layouts, ragged = self.header["arrays"], name not in self._shards
        parts = [layouts[f"{name}{end}"] for end in ((".offsets", ".data") if ragged else ("",))]
        size = sum(math.prod(each["shape"]) * np.dtype(each["dtype"]).itemsize for each in parts)
        return parts[0]["shape"][0] - ragged, size

    def check(self) -> None:
        """Raise CorruptionError unless every chunk is whole."""
        for shard in self._shards.values():
            shard.check()

    def spans(self, name: str, starts: np.ndarray, stops: np.ndarray) -> Ragged:
        """The rows of a Ragged column that have these offsets."""
        return self._shards[f"{name}.data"].spans(starts, stops)


def read_arrays(url: str) -> Rows:
    return Arrays(url).read()
