"""Where everything lies in a binary file, worked out from its header and checked against its size.

Kernels read only within the spans that are found here, so no file can make them stray.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

from mtcore.models.lm.settings import MAX_ORDER
from storage.errors import InputError

MAGIC = b"mmap lm http://kheafield.com/code"
_VERSION_LINE = MAGIC + b" format version 5\n"
# The version line, then known numbers, which show the byte order and the sizes of types.
_START = struct.pack("<56s3f3IQ", _VERSION_LINE, 0, 1, -0.5, 1, 2**32 - 1, 0, 1)
_HEADER = struct.Struct("<B3xfI?3xI")
_PROBING, _REST_PROBING, _TRIE, _QUANTIZED, _COMPRESSED, _BOTH = range(6)
_MOST_BIN_BITS = 25

# Level 0 is the vocabulary, and level n has the n-grams.
LEVEL = np.dtype(
    [
        (name, np.int64)
        for name in (
            "is_trie",
            "start",  # in bytes
            "rows",  # buckets of a hash table, or records of a trie
            "width",  # of a row: bytes in a hash table, bits in a trie
            # A trie's record has its oldest word, two weights, and its first child's row.
            "word_bits",
            "probability_at",
            "probability_bits",
            "probability_bins",  # where the values of a quantized weight lie, or 0
            "backoff_at",
            "backoff_bits",
            "backoff_bins",
            "child_at",
            "child_bits",
            # Of compressed pointers: for each value of the high bits, the first row that has it.
            "highs",
            "high_count",
        )
    ]
)


class FileLayout(NamedTuple):
    ngrams: list[int]
    levels: np.ndarray  # LEVEL (order + 1,)
    size: int  # up to the words, which follow if the file has them
    has_words: bool

    @property
    def is_trie(self) -> bool:
        return bool(self.levels[0]["is_trie"])

    @property
    def words(self) -> int:
        """How many ids there are."""
        return int(self.levels[1]["rows"])


def read_layout(data: np.ndarray, name: str) -> FileLayout:
    """Of the bytes of a file that starts with MAGIC."""
    file = _File(data, name)
    file.check_start()
    order, multiplier, structure, has_words, version = file.unpack(_HEADER.format, len(_START))
    if structure > _BOTH:
        raise file.unknown(f"data structure {structure}")
    if version != (structure >= _TRIE):
        raise file.unknown(f"version {version} of its data structure")
    if not 1 + (structure >= _TRIE) <= order <= MAX_ORDER or not 1 <= multiplier < 2**20:
        raise file.damaged()
    ngrams = list(file.unpack(f"<{order}Q", len(_START) + _HEADER.size))
    if not ngrams[0] or max(ngrams) >= 2**48:
        raise file.damaged()
    if structure >= _TRIE:
        levels, size = _trie_levels(file, ngrams, structure)
        words = file.unpack("<Q", header_bytes(order))[0] + 1
    else:
        levels, size = probing_levels(ngrams, multiplier, structure == _REST_PROBING)
        version, words = file.unpack("<2I", header_bytes(order))
        if version:
            raise file.unknown(f"version {version} of the vocabulary")
    file.need(size)
    if not 1 <= words <= min(ngrams[0] + 1, 2**31 - 3):
        raise file.damaged()
    levels[1]["rows"] = words
    if structure >= _TRIE:
        levels[0]["rows"] = words - 1
    if has_words:
        file.check_words(size, words)
    return FileLayout(ngrams, levels, size, has_words)


def header_bytes(order: int) -> int:
    return _aligned(len(_START) + _HEADER.size + 8 * order)


def probing_header(ngrams: list[int], multiplier: float) -> bytes:
    """Up to the vocabulary's hash table, for a file that has its words."""
    header = _START + _HEADER.pack(len(ngrams), multiplier, _PROBING, True, 0)
    header += struct.pack(f"<{len(ngrams)}Q", *ngrams)
    return header.ljust(header_bytes(len(ngrams)), b"\0") + struct.pack("<2I", 0, ngrams[0])


def probing_levels(
    ngrams: list[int], multiplier: float, rest_costs: bool = False
) -> tuple[np.ndarray, int]:
    """The levels, and where they end. A bucket is a key of 8 bytes, then an id or weights."""

    def buckets(count: int) -> int:
        return max(count + 1, int(np.float32(multiplier) * np.float32(count)))

    weights = 12 if rest_costs else 8
    shapes = [(buckets(ngrams[0]), 12), (ngrams[0] + 1, weights)]
    shapes += [(buckets(count), 8 + weights) for count in ngrams[1:-1]]
    shapes += [(buckets(count), 12) for count in ngrams[1:][-1:]]
    levels, at = np.zeros(len(shapes), LEVEL), header_bytes(len(ngrams)) + 8
    for level, (rows, width) in zip(levels, shapes, strict=True):
        if at + rows * width < 2**63:
            _set(level, start=at, rows=rows, width=width)
        at += rows * width
    return levels, at


def _trie_levels(file: "_File", ngrams: list[int], structure: int) -> tuple[np.ndarray, int]:
    order = len(ngrams)
    levels = np.zeros(order + 1, LEVEL)
    levels["is_trie"], levels["rows"][1:] = True, ngrams
    levels[0]["start"] = header_bytes(order) + 8
    at = header_bytes(order) + 8 + 8 * ngrams[0]
    if structure in (_QUANTIZED, _BOTH):
        at = _place_bins(file, levels, at)
    else:
        # A probability is never positive, so its sign is left out.
        _set(levels[2:], probability_bits=31)
        _set(levels[2:-1], backoff_at=31, backoff_bits=32)
    _set(levels[1], start=at, width=128, probability_bits=32, backoff_at=32, backoff_bits=32)
    _set(levels[1], child_at=64, child_bits=56)
    at += 16 * (ngrams[0] + 2)
    word_bits = ngrams[0].bit_length()
    for length, level in enumerate(levels[2:], 2):
        rows, children = ngrams[length - 1] + 1, ngrams[length] if length < order else 0
        child_bits = children.bit_length()
        if length < order and structure in (_COMPRESSED, _BOTH):
            version, most = file.unpack("2B", at)
            if version:
                raise file.unknown(f"version {version} of compressed pointers")
            child_bits = _inline_bits(rows, children, most)
            highs = (children >> child_bits) + 1
            _set(level, highs=_aligned(at) + 8, high_count=highs)
            at += 8 * (1 + highs) + 7
        child_at = word_bits + int(level["probability_bits"] + level["backoff_bits"])
        _set(level, start=at, width=child_at + child_bits, word_bits=word_bits)
        _set(level, child_at=child_at, child_bits=child_bits)
        level["probability_at"] += word_bits
        level["backoff_at"] += word_bits
        at += (rows * (child_at + child_bits) + 7) // 8 + 8
    return levels, at


def _place_bins(file: "_File", levels: np.ndarray, at: int) -> int:
    """A quantized record has its backoff's bin, then its probability's."""
    version, probability_bits, backoff_bits = file.unpack("3B", at)
    if version != 2:
        raise file.unknown(f"version {version} of quantization")
    if not (0 < probability_bits <= _MOST_BIN_BITS and 0 < backoff_bits <= _MOST_BIN_BITS):
        raise file.damaged()
    at += 8
    for length, level in enumerate(levels[2:], 2):
        _set(level, probability_bits=probability_bits, probability_bins=at)
        at += 4 << probability_bits
        if length < len(levels) - 1:
            _set(level, probability_at=backoff_bits, backoff_bits=backoff_bits, backoff_bins=at)
            at += 4 << backoff_bits
    return at


def _inline_bits(rows: int, children: int, most_moved: int) -> int:
    """How many of a pointer's bits stay in its record, so that the file is smallest."""
    full = children.bit_length()
    choices = range(full, max(full - most_moved, 0) - 1, -1)
    return min(choices, key=lambda bits: 64 * (children >> bits) + rows * bits)


def _set(level: Any, **fields: int) -> None:
    for name, value in fields.items():
        level[name] = value


def _aligned(at: int) -> int:
    return -(-at // 8) * 8


class _File(NamedTuple):
    data: np.ndarray
    name: str

    def unpack(self, fields: str, at: int) -> tuple:
        self.need(at + struct.calcsize(fields))
        return struct.unpack_from(fields, self.data.data, at)

    def need(self, size: int) -> None:
        if size > len(self.data):
            raise InputError(
                f"{self.name} is cut short: it has {len(self.data):,} bytes, and this KenLM model "
                f"needs at least {size:,}. Get a whole copy."
            )

    def check_start(self) -> None:
        (start,) = self.unpack(f"{len(_START)}s", 0)
        line = start.partition(b"\n")[0].removeprefix(MAGIC).strip().decode(errors="replace")
        if line == "incomplete":
            raise InputError(f"KenLM did not finish writing {self.name}. Run build_binary again.")
        if not start.startswith(_VERSION_LINE):
            raise self.unknown(repr(line))
        if start != _START:
            raise self.unknown("the number formats of a big-endian or old 32-bit machine")

    def check_words(self, start: int, count: int) -> None:
        if self.unpack("6s", start) != (b"<unk>\0",):
            raise self.damaged()
        words = self.data[start:]
        if len(words) - np.count_nonzero(words) < count:
            raise InputError(f"{self.name} is cut short within its words. Get a whole copy.")

    def unknown(self, what: str) -> InputError:
        return InputError(
            f"{self.name} is a KenLM binary file with {what}, which mtflows does not read. "
            "Give the ARPA file that it was built from."
        )

    def damaged(self) -> InputError:
        return InputError(
            f"{self.name} is damaged: its header does not describe its contents. Get a new copy."
        )
