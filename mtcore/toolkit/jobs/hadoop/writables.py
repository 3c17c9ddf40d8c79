"""Hadoop's common Writables, between their serialized bytes and Python values."""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

PACKAGE = "org.apache.hadoop.io."
INT = struct.Struct(">i")


class Writable(NamedTuple):
    """`decode` raises ValueError, IndexError or struct.error for bytes that are not one value."""

    name: str
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]


def read_vint(data: bytes, at: int = 0) -> tuple[int, int]:
    """A variable-length integer, and the position after it.

    A first byte from -112 to 127 is the number. Any other gives the sign, and the count of the
    big-endian bytes that follow.
    """
    first = data[at] - 256 if data[at] > 127 else data[at]
    if first >= -112:
        return first, at + 1
    stop = at + vint_size(data[at])
    if stop > len(data):
        raise ValueError("a number is cut short")
    magnitude = int.from_bytes(data[at + 1 : stop])
    return (~magnitude if first < -120 else magnitude), stop


def vint_size(first_byte: int) -> int:
    """The bytes of the variable-length integer that starts with this one."""
    return 9 - first_byte % 8 if 0x80 <= first_byte < 0x90 else 1


def vint(number: int) -> bytes:
    if -112 <= number <= 127:
        return number.to_bytes(signed=True)
    magnitude = ~number if number < 0 else number
    size = (magnitude.bit_length() + 7) // 8
    return ((-120 if number < 0 else -112) - size).to_bytes(signed=True) + magnitude.to_bytes(size)


def _decode_text(data: bytes) -> str:
    size, start = read_vint(data)
    if start + size != len(data):
        raise ValueError("a Text has the wrong length")
    return data[start:].decode(errors="surrogateescape")


def _encode_text(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    return vint(len(data)) + data


def _decode_bytes(data: bytes) -> bytes:
    if INT.unpack_from(data)[0] != len(data) - INT.size:
        raise ValueError("a BytesWritable has the wrong length")
    return data[INT.size :]


def _fixed(name: str, layout: str) -> Writable:
    packer = struct.Struct(layout)
    return Writable(name, lambda data: packer.unpack(data)[0], packer.pack)


TEXT = Writable("Text", _decode_text, _encode_text)
WRITABLES = {
    writable.name: writable
    for writable in [
        TEXT,
        Writable("BytesWritable", _decode_bytes, lambda data: INT.pack(len(data)) + data),
        Writable("NullWritable", lambda _: None, lambda _: b""),
        Writable("VIntWritable", lambda data: read_vint(data)[0], vint),
        Writable("VLongWritable", lambda data: read_vint(data)[0], vint),
        _fixed("BooleanWritable", ">?"),
        _fixed("ByteWritable", ">b"),
        _fixed("ShortWritable", ">h"),
        _fixed("IntWritable", ">i"),
        _fixed("LongWritable", ">q"),
        _fixed("FloatWritable", ">f"),
        _fixed("DoubleWritable", ">d"),
    ]
}
FOR_TYPE = {
    str: TEXT,
    bytes: WRITABLES["BytesWritable"],
    type(None): WRITABLES["NullWritable"],
    bool: WRITABLES["BooleanWritable"],
    int: WRITABLES["LongWritable"],
    float: WRITABLES["DoubleWritable"],
}


def java_text(value: Any, writable: Writable) -> str:
    """What the Writable's `toString` gives, which is what a streaming mapper reads."""
    match value:
        case None:
            return "(null)"
        case bool():
            return str(value).lower()
        case bytes():
            return value.hex(" ")
        case float():
            return java_number(np.float32(value) if writable.name == "FloatWritable" else value)
    return str(value)


def java_number(number: float | np.float32) -> str:
    """A floating-point number as Java prints it."""
    if not np.isfinite(number):
        return "NaN" if np.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if number == 0 or 1e-3 <= np.abs(number) < 1e7:
        return np.format_float_positional(number, trim="0")
    digits, exponent = np.format_float_scientific(number, trim="0").split("e")
    return f"{digits}E{int(exponent)}"
