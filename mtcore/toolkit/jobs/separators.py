"""Lines as keys and values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.toolkit.jobs import line_kernels
from mtcore.toolkit.sort.order import key_stops
from storage.columns import Ragged


class Splitter(NamedTuple):
    """A line's key is its first `fields` fields."""

    separator: bytes = b"\t"
    fields: int = 1

    def stops(self, lines: Ragged) -> np.ndarray:
        return key_stops(lines, self.separator, self.fields)

    def rejoin(self, lines: Ragged, separator: bytes, pad: bool) -> Ragged:
        """The lines with another separator after the key. With `pad`, each gets one."""
        if separator == self.separator and not pad:
            return lines
        new = np.frombuffer(bytearray(separator), np.uint8)
        stops, old_size = self.stops(lines), len(self.separator)
        return Ragged(*line_kernels.replace_separators(lines, stops, old_size, new, pad))

    def pairs(self, lines: Ragged) -> Iterator[tuple[bytes, bytes]]:
        sizes = (self.stops(lines) - lines.offsets[:-1]).tolist()
        for line, size in zip(lines.to_bytes(), sizes, strict=True):
            yield line[:size], line[size + len(self.separator) :]
