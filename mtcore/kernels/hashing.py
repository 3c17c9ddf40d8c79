"""The 64-bit hash that stands for a search state or a string of words."""

from storage.jit import leaf

GOLDEN = -0x61C8864680B583EB


@leaf
def mix(key: int, value: int) -> int:
    """Extend a hash with one more integer. Every bit of the result is usable."""
    key = ((key ^ value) + 1) * GOLDEN
    key = (key ^ ((key >> 32) & 0xFFFFFFFF)) * GOLDEN
    return key ^ ((key >> 29) & 0x7FFFFFFFF)
