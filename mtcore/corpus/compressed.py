"""Streams whose files are compressed with Zstandard, for the text that a system keeps."""

import google_crc32c
import numpy as np
from numcodecs import zstd

from mtcore.corpus.text import Text
from mtcore.inputs.splits import Split
from storage.artifacts.stream import part_url
from storage.fs import files
from storage.tables.shards import damaged

_LEVEL = 3


def file_url(folder: str, index: int) -> str:
    return f"{part_url(folder, index)}.zst"


def write_file(folder: str, index: int, text: np.ndarray) -> list[int]:
    """Write whole lines. Returns their number, bytes and CRC32C, and the file's own bytes."""
    stored = zstd.compress(text, _LEVEL) if len(text) else b""
    files.write_bytes(file_url(folder, index), stored)
    lines = int(np.count_nonzero(text == ord("\n")))
    return [lines, len(text), google_crc32c.value(files.frozen(text)), len(stored)]


def text_of_files(folder: str, listed: list[list[int]]) -> Text:
    """`listed` has what `write_file` returned for each."""
    return Text(
        _CompressedSplit(url, 0, stored, checksum, lines, 0, size, url)
        for index, (lines, size, checksum, stored) in enumerate(listed)
        for url in [file_url(folder, index)]
    )


class _CompressedSplit(Split):
    """Its checksum is that of the text."""

    def read(self) -> bytes:
        with files.naming("read", self.url):
            stored = files.read_bytes(self.url, self.start, self.stop)
        text = bytearray(self.size)
        try:
            zstd.decompress(stored, text)
        except (RuntimeError, ValueError):
            raise damaged(self.url, "is damaged") from None
        if google_crc32c.value(data := bytes(text)) != self.checksum:
            raise damaged(self.url, "fails its checksum")
        return data
