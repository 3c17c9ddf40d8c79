"""The keys of Python jobs, as bytes that sort as the keys do."""

import numbers
import struct
from typing import Any

import numpy as np

from storage.errors import UsageError

# A key starts with its type's tag, so keys of mixed types sort in this order. END closes a string
# or a tuple, which so comes before its extensions.
END, NONE, NUMBER, TEXT, BYTES, TUPLE = (bytes([tag]) for tag in range(6))
RESIDUE_BYTES = 10
KEY_TYPES = "None, bool, int, float, str, bytes and tuples of these"

_DOUBLE = struct.Struct(">d")
_SIGN, _ALL = 1 << 63, (1 << 64) - 1


def sort_key(key: Any) -> bytes:
    """Bytes that compare as the key does in Python, and that no other key's bytes start with."""
    if isinstance(key, str):
        return TEXT + _escaped(key.encode(errors="surrogatepass"))
    if isinstance(key, bytes):
        return BYTES + _escaped(key)
    if isinstance(key, tuple):
        return TUPLE + b"".join(map(sort_key, key)) + END
    if isinstance(key, numbers.Integral | float | np.floating):
        return NUMBER + _number(key)
    if key is None:
        return NONE
    raise UsageError(f"The key {key!r:.100} is a {type(key).__name__}. Keys may be {KEY_TYPES}.")


def _escaped(data: bytes) -> bytes:
    return data.replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + END


def _number(number: Any) -> bytes:
    """The nearest float, then what an integer differs from it by: 1, 1.0 and True are one key."""
    if number != number or (isinstance(number, int) and number.bit_length() > 128):
        raise UsageError("A key can't be NaN, or an integer of more than 128 bits.")
    nearest = float(number) + 0.0  # The sum turns -0.0 into 0.0.
    residue = int(number) - int(nearest) if isinstance(number, numbers.Integral) else 0
    bits = int.from_bytes(_DOUBLE.pack(nearest))
    ordered = bits ^ (_ALL if bits & _SIGN else _SIGN)
    return ordered.to_bytes(8) + (residue + (1 << 8 * RESIDUE_BYTES - 1)).to_bytes(RESIDUE_BYTES)
