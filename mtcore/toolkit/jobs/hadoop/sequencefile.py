"""Hadoop's SequenceFile, version 6: read plain or zlib-compressed, written plain.

After the header come records, or compressed blocks of records. A sync mark, which is the number -1
and 16 bytes from the header, stands between some records and before every block, so a reader can
start in the middle of a file.
"""

import hashlib
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from mtcore.toolkit.jobs.hadoop.writables import (
    FOR_TYPE,
    INT,
    PACKAGE,
    TEXT,
    WRITABLES,
    Writable,
    read_vint,
    vint_size,
)
from storage.errors import InputError, UsageError

MAGIC = b"SEQ"
VERSION = 6
SYNC_ESCAPE = INT.pack(-1)
SYNC_BYTES = 16
SYNC_INTERVAL = 100_000
MAX_PIECE_BYTES = 64 << 20
SEARCH_BYTES = 1 << 16
ZLIB_CODECS = {"DefaultCodec", "DeflateCodec", "GzipCodec"}
ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS

_DAMAGE = (ValueError, IndexError, struct.error, zlib.error)


class Header(NamedTuple):
    key: Writable
    value: Writable
    compressed: bool
    in_blocks: bool
    sync: bytes


class Reader:
    """Reads the pairs of an open SequenceFile. `name` is for messages."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self._name = name
        try:
            self.header = self._header()
        except _DAMAGE as error:
            raise self._damaged(0, error) from None
        self._first = file.tell()

    def pairs(self, start: int = 0, stop: float = float("inf")) -> Iterator[tuple[Any, Any]]:
        """The pairs from the first sync mark at or after `start` to the first at or after `stop`.

        Consecutive intervals so read each pair exactly once.
        """
        key, value = self.header.key.decode, self.header.value.decode
        position = self._next_sync(start) if start else self._first
        self._file.seek(position)
        try:
            while opening := self._file.read(INT.size):
                if opening == SYNC_ESCAPE:
                    if position >= stop:
                        return
                    if self._bytes(SYNC_BYTES) != self.header.sync:
                        raise ValueError("a sync mark differs from the header's")
                    if self.header.in_blocks:
                        yield from ((key(k), value(v)) for k, v in self._block())
                else:
                    key_bytes, value_bytes = self._record(INT.unpack(opening)[0])
                    yield key(key_bytes), value(value_bytes)
                position = self._file.tell()
        except _DAMAGE as error:
            raise self._damaged(position, error) from None

    def _header(self) -> Header:
        if self._file.read(len(MAGIC)) != MAGIC:
            raise InputError(
                f"{self._name} is not a SequenceFile. For text, leave out --input-format."
            )
        if (version := self._bytes(1)[0]) != VERSION:
            raise InputError(
                f"{self._name} is a SequenceFile of version {version}, and only version {VERSION} "
                "is read. Write it again with a current Hadoop or Spark."
            )
        key, value = self._writable(), self._writable()
        compressed, in_blocks = map(bool, self._bytes(2))
        if compressed and (codec := self._string()).rpartition(".")[2] not in ZLIB_CODECS:
            raise InputError(
                f"{self._name} is compressed with {codec}, which is not supported. "
                "Write it plain, or with DefaultCodec or GzipCodec."
            )
        for _ in range(2 * INT.unpack(self._bytes(INT.size))[0]):
            self._string()
        return Header(key, value, compressed, in_blocks, self._bytes(SYNC_BYTES))

    def _writable(self) -> Writable:
        name = self._string()
        if name.removeprefix(PACKAGE) not in WRITABLES:
            raise InputError(
                f"{self._name} holds {name}, which can't be read without Java. "
                f"Write it with these: {', '.join(WRITABLES)}."
            )
        return WRITABLES[name.removeprefix(PACKAGE)]

    def _record(self, size: int) -> tuple[bytes, bytes]:
        key_size = INT.unpack(self._bytes(INT.size))[0]
        if self.header.in_blocks or not 0 <= key_size <= size:
            raise ValueError("a record has impossible lengths")
        data = self._bytes(size)
        value = data[key_size:]
        return data[:key_size], _inflate(value) if self.header.compressed else value

    def _block(self) -> Iterator[tuple[bytes, bytes]]:
        count = self._vint()
        key_sizes, keys, value_sizes, values = (
            _inflate(self._bytes(self._vint())) for _ in range(4)
        )
        return zip(_cut(keys, key_sizes, count), _cut(values, value_sizes, count), strict=True)

    def _next_sync(self, start: int) -> int:
        mark = SYNC_ESCAPE + self.header.sync
        position = max(start, self._first)
        while True:
            self._file.seek(position)
            window = self._file.read(SEARCH_BYTES + len(mark))
            if (found := window.find(mark)) >= 0:
                return position + found
            if len(window) < SEARCH_BYTES + len(mark):
                return position + len(window)
            position += SEARCH_BYTES

    def _string(self) -> str:
        return self._bytes(self._vint()).decode(errors="replace")

    def _vint(self) -> int:
        first = self._bytes(1)
        return read_vint(first + self._bytes(vint_size(first[0]) - 1))[0]

    def _bytes(self, size: int) -> bytes:
        if not 0 <= size <= MAX_PIECE_BYTES:
            raise ValueError(f"a length of {size:,} is outside 0 to {MAX_PIECE_BYTES:,}")
        if len(data := self._file.read(size)) < size:
            raise ValueError("the file is cut short")
        return data

    def _damaged(self, position: int, error: Exception) -> InputError:
        return InputError(
            f"{self._name}, byte {position:,}: the SequenceFile is damaged ({error}). "
            "Copy or write it again."
        )


def _inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj(ZLIB_OR_GZIP)
    plain = inflater.decompress(data, MAX_PIECE_BYTES)
    if data and not inflater.eof:
        raise ValueError(f"compressed data is cut short, or exceeds {MAX_PIECE_BYTES:,} bytes")
    return plain


def _cut(data: bytes, sizes: bytes, count: int) -> Iterator[bytes]:
    start = at = 0
    for _ in range(count):
        size, at = read_vint(sizes, at)
        if not 0 <= size <= len(data) - start:
            raise ValueError("a block has impossible lengths")
        yield data[start : start + size]
        start += size
    if start != len(data):
        raise ValueError("a block has more bytes than records")


class Writer:
    """Writes pairs to an open file. The first pair's types choose the Writables."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._types: tuple[type, type] | None = None
        self._sync = b""
        self._since_sync = 0

    def write(self, key: Any, value: Any) -> None:
        types = type(key), type(value)
        if types != self._types:
            self._start(types, repr((key, value)))
        if self._since_sync >= SYNC_INTERVAL:
            self._file.write(SYNC_ESCAPE + self._sync)
            self._since_sync = 0
        try:
            key_bytes = FOR_TYPE[types[0]].encode(key)
            data = key_bytes + FOR_TYPE[types[1]].encode(value)
        except struct.error:
            raise UsageError(f"A LongWritable can't hold a number of {(key, value)}.") from None
        self._file.write(INT.pack(len(data)) + INT.pack(len(key_bytes)) + data)
        self._since_sync += 2 * INT.size + len(data)

    def finish(self) -> None:
        """Give a file of no pairs its header."""
        if self._types is None:
            self._start((str, str), "")

    def _start(self, types: tuple[type, type], pair: str) -> None:
        if self._types or not FOR_TYPE.keys() >= set(types):
            raise UsageError(
                f"A SequenceFile can't hold the pair {pair[:200]}. Its keys must be of one type, "
                "and its values of one: str, bytes, int, float, bool or None."
            )
        self._types = types
        # Hadoop's mark is random. One that follows from the content makes runs repeatable.
        self._sync = hashlib.blake2b(pair.encode(), digest_size=SYNC_BYTES).digest()
        classes = b"".join(TEXT.encode(PACKAGE + FOR_TYPE[kind].name) for kind in types)
        uncompressed, no_metadata = bytes(2), INT.pack(0)
        self._file.write(MAGIC + bytes([VERSION]) + classes + uncompressed + no_metadata)
        self._file.write(self._sync)
