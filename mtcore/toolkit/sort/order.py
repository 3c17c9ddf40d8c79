"""Orders on lines, and the keys whose byte order they are."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtcore.toolkit.sort import field_kernels
from storage.columns import Ragged
from storage.errors import UsageError


class KeyField(NamedTuple):
    """A span of fields, as in `sort -k first.first_byte,last.last_byte`.

    All count from 1. A `last` of 0 is the end of the key, and a `last_byte` of 0 that of the field.
    """

    first: int = 1
    first_byte: int = 1
    last: int = 0
    last_byte: int = 0
    numeric: bool = False
    reverse: bool = False


class Fields(NamedTuple):
    """Spans of a line's key, in which `separator` stands between fields."""

    spans: tuple[KeyField, ...] = ()
    separator: bytes = b"\t"

    def sort_keys(self, lines: Ragged, stops: np.ndarray, with_line: bool = True) -> Ragged:
        """Keys that sort by the spans, then by each line up to its stop, then by the rest."""
        return Ragged(*field_kernels.encode_keys(lines, stops, *self._arrays(), with_line))

    def lines(self, keys: Ragged, skip: int = 0) -> tuple[Ragged, np.ndarray]:
        """The lines and stops of keys that have `skip` more bytes in front."""
        data, offsets, stops = field_kernels.decode_keys(keys, self._arrays()[1], skip)
        return Ragged(data, offsets), stops

    def hashes(self, lines: Ragged, stops: np.ndarray, seed: int) -> np.ndarray:
        return field_kernels.java_hashes(lines, stops, *self._arrays(), seed)

    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        spans = np.array(self.spans, np.int64).reshape(-1, len(KeyField._fields))
        return np.frombuffer(bytearray(self.separator), np.uint8), spans


def separator_bytes(separator: str, name: str = "A separator") -> bytes:
    """A tab is hard to type in a shell, so a backslash and a t stand for one."""
    if not separator or "\n" in separator:
        raise UsageError(f"{name} must be one or more characters, and no line end.")
    return separator.replace("\\t", "\t").encode(errors="surrogateescape")


def key_stops(lines: Ragged, separator: bytes, fields: int = 1) -> np.ndarray:
    """Where in `lines.data` each line's first `fields` fields end."""
    return field_kernels.key_stops(lines, np.frombuffer(bytearray(separator), np.uint8), fields)


@dataclass(frozen=True)
class LineOrder:
    """The order of `LC_ALL=C sort`, with its options -t, -kN,N, -n, -r and -u."""

    key_field: int | None = None
    separator: str = "\t"
    numeric: bool = False
    reverse: bool = False
    unique: bool = False

    def __post_init__(self) -> None:
        if self.key_field is not None and not 0 < self.key_field < 1 << 31:
            raise UsageError(f"There is no field {self.key_field}. The first field is 1.")
        separator_bytes(self.separator)

    @property
    def fields(self) -> Fields:
        """What is compared before the whole line is, in ascending order."""
        span = KeyField(self.key_field or 1, last=self.key_field or 0, numeric=self.numeric)
        spans = (span,) if self.key_field or self.numeric else ()
        return Fields(spans, separator_bytes(self.separator))
