"""Reading bytes eight at a time, from any place in an array of uint8."""

import numpy as np

from storage.jit import inline

_ONE = np.uint64(1)
_EACH_BYTE, _LOW_SEVEN = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)


@inline
def read64(data: np.ndarray, at: int) -> np.uint64:
    """The first byte is the lowest. The compiler makes one load of this."""
    value = np.uint64(0)
    for byte in range(8):
        value |= np.uint64(data[np.uint64(at) + np.uint64(byte)]) << np.uint64(8 * byte)
    return value


@inline
def read_up_to(data: np.ndarray, at: int, stop: int) -> np.uint64:
    """As `read64`, with zeros for the bytes from `stop` on."""
    base, value = min(at, len(data) - 8), np.uint64(0)
    if base >= 0:
        value = read64(data, base)
    else:
        base = 0
        for byte in range(np.uint64(len(data))):
            value |= np.uint64(data[byte]) << np.uint64(8) * byte
    half = np.uint64(4 * min(stop - at, 8))  # A shift by 64 is undefined.
    return value >> np.uint64(8 * (at - base) & 63) & (_ONE << half << half) - _ONE


@inline
def bytes_equal_to(value: np.uint64, byte: int) -> np.uint64:
    """The high bit of each of the eight bytes that equals `byte`."""
    value ^= np.uint64(byte) * _EACH_BYTE
    return ~((value & _LOW_SEVEN) + _LOW_SEVEN | value | _LOW_SEVEN)


@inline
def byte_swapped(value: np.uint64) -> np.uint64:
    """With the first byte highest, so that numbers compare as their bytes do."""
    swapped = np.uint64(0)
    for byte in range(8):
        swapped |= (value >> np.uint64(8 * byte) & np.uint64(255)) << np.uint64(56 - 8 * byte)
    return swapped
