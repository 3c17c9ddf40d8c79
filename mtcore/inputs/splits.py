"""Splits: checked spans of whole lines, which any worker can read."""

from collections.abc import Iterator
from typing import NamedTuple

import google_crc32c

from mtcore.inputs.inputs import PACKED, last_suffix
from mtcore.inputs.lines import (
    MAX_LINE_BYTES,
    MAX_SENTENCE_BYTES,
    READ_BYTES,
    clean,
    count_lines,
    first_long_line,
    is_utf8,
    whole_lines,
)
from mtcore.inputs.opening import HEAD_BYTES, UNREAD, is_packed, open_input
from storage.artifacts.stream import StreamPart
from storage.errors import InputError
from storage.fs import files

_LEAST_BYTES, _MOST_BYTES = 1 << 20, 8 << 20
_SPLITS_IN_A_FILE = 256
# Eight of the largest splits are one chunk of a chunk store, which one host holds whole.
_SPLITS_IN_A_TASK = 8


class Split(NamedTuple):
    """Bytes `start` up to `stop` of `url`. Cleaned, they are `size` bytes of the file `name`.

    The last `blank` lines hold only white space. `line` and `offset` say where it starts in
    the cleaned file, counting from 0. Its row `long_row` is too long for a sentence.
    """

    url: str
    start: int
    stop: int
    checksum: int
    lines: int
    blank: int
    size: int
    name: str
    line: int = 0
    offset: int = 0
    long_row: int | None = None

    @staticmethod
    def of_part(part: StreamPart) -> "Split":
        return Split(part.url, 0, part.size, part.checksum, part.lines, 0, part.size, part.url)

    def read(self) -> bytes:
        with files.naming("read", self.url):
            data = files.read_bytes(self.url, self.start, self.stop)
        if google_crc32c.value(data) != self.checksum:
            raise InputError(
                f"{self.url} fails its checksum: it is damaged, or changed while this ran. "
                "Restore it if need be, and run this again."
            )
        return clean(data, self.start == 0)

    def strings(self) -> list[str]:
        return self.read().decode().split("\n")[: self.lines]


class Survey(NamedTuple):
    """A task's share of a file: the lines that start at `starts`, or with None all of it."""

    file: int
    url: str
    size: int
    starts: range | None

    def stored_spans(self) -> list[tuple[str, int, int]]:
        starts = range(self.size) if self.starts is None else self.starts
        return [(self.url, starts.start, starts.stop)]


def plan_surveys(file: int, url: str, encoding: str) -> list[Survey]:
    if files.is_web(url):
        return [Survey(file, url, 0, None)]
    (filesystem, path), size = files.locate(url), files.size(url)
    # To seek in an archive's member is to read all that comes before.
    packed = last_suffix(url) in PACKED + UNREAD or ("::" in url and not files.is_local(url))
    if packed or not is_utf8(encoding) or not filesystem.isfile(path):
        return [Survey(file, url, size, None)]
    step = _split_bytes(size)
    starts = range(0, size, step)
    tasks = range(0, len(starts), _SPLITS_IN_A_TASK)
    return [Survey(file, url, size, starts[at : at + _SPLITS_IN_A_TASK]) for at in tasks]


def _split_bytes(size: int) -> int:
    return min(max(size // _SPLITS_IN_A_FILE, _LEAST_BYTES), _MOST_BYTES)


def survey(share: Survey, encoding: str, raw: bool, scratch: str) -> list[Split]:
    """Check and count lines. Text that cannot be read from its middle is copied to scratch."""
    if share.starts is None or _is_packed(share.url):
        if share.starts and share.starts.start:
            return []
        pieces = _stream(share.url, encoding, raw, _split_bytes(share.size))
        return [
            write_split(files.join(scratch, f"{share.file}-{at}"), data, share.url)
            for at, data in enumerate(pieces)
        ]
    splits = []
    for start in share.starts:
        with files.naming("read", share.url):
            first, data = _lines_from(share.url, start, min(start + share.starts.step, share.size))
        if len(data) > MAX_LINE_BYTES or not (raw or _is_utf8(data)):
            # Only a reader that starts at the top knows the number of the line.
            for _ in _stream(share.url, encoding, raw, READ_BYTES):
                pass
        splits.append(_describe(share.url, first, data, share.url))
    return [split for split in splits if split.lines]


def _is_packed(url: str) -> bool:
    with files.naming("read", url):
        return is_packed(files.read_bytes(url, 0, HEAD_BYTES))


def write_split(url: str, data: bytes, name: str) -> Split:
    files.write_bytes(url, data)
    return _describe(url, 0, data, name)


def _stream(url: str, encoding: str, raw: bool, piece_bytes: int) -> Iterator[bytes]:
    with open_input(url) as file:
        yield from whole_lines(lambda: file.read(piece_bytes), url, encoding, raw)


def _lines_from(url: str, start: int, stop: int) -> tuple[int, bytes]:
    """The lines that start within a span, and where the first does."""
    margin, base = 1 << 12, max(start - 1, 0)
    while True:
        data = files.read_bytes(url, base, stop + margin)
        first = data.find(b"\n", 0, stop - base) + 1 if start else 0
        if start and not first:
            return start, b""
        end = data.find(b"\n", stop - 1 - base) + 1
        if end or len(data) < stop + margin - base or margin > MAX_LINE_BYTES:
            return base + first, data[first : end or len(data)]
        margin = min(margin * 64, MAX_LINE_BYTES + 1)


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _describe(url: str, start: int, data: bytes, name: str) -> Split:
    text = clean(data, start == 0)
    last = len(text.rstrip(b" \t\r\n"))
    blank = text.count(b"\n", last) - bool(last)
    checksum = google_crc32c.value(data)
    split = Split(
        url, start, start + len(data), checksum, count_lines(text), blank, len(text), name
    )
    return split._replace(long_row=first_long_line(text, MAX_SENTENCE_BYTES))
