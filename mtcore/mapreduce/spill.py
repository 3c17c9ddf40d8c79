"""Columns in one scratch file, from which any rows can be read back."""

from typing import Any, NamedTuple

import numpy as np

from storage.columns import Ragged, Rows, as_bytes
from storage.errors import MtflowsError
from storage.fs import files


class _Place(NamedTuple):
    position: int
    dtype: str
    shape: tuple[int, ...]


class Spill(NamedTuple):
    """Each column has the place of its array, or of its data and its offsets."""

    url: str
    places: dict[str, list[_Place]]

    def column(self, name: str, start: int = 0, stop: int | None = None) -> Any:
        data, *ragged = self.places[name]
        if not ragged:
            return self._array(data, start, stop)
        offsets = self._array(ragged[0], start, None if stop is None else stop + 1)
        return Ragged(self._array(data, int(offsets[0]), int(offsets[-1])), offsets - offsets[0])

    def rows(self) -> Rows:
        return {name: self.column(name) for name in self.places}

    def _array(self, place: _Place, start: int, stop: int | None) -> np.ndarray:
        length, *row_shape = place.shape
        stop = length if stop is None else min(stop, length)
        width = np.dtype(place.dtype).itemsize * int(np.prod(row_shape))
        first, size = place.position + start * width, (stop - start) * width
        with files.naming("read the scratch file", self.url):
            data = files.read_array(self.url, first, first + size)
        if len(data) != size:
            raise MtflowsError(f"The scratch file {self.url} is cut short. Run this again.")
        return data.view(place.dtype).reshape(stop - start, *row_shape)


def spill(url: str, columns: Rows) -> Spill:
    """Write columns, which may differ in length."""
    places: dict[str, list[_Place]] = {}
    buffers, position = [], 0
    for name, column in columns.items():
        for array in column if isinstance(column, Ragged) else [column]:
            places.setdefault(name, []).append(_Place(position, array.dtype.str, array.shape))
            buffers.append(as_bytes(array))
            position += array.nbytes
    files.write_bytes(url, buffers)
    return Spill(url, places)
