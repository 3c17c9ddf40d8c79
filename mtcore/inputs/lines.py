"""The one reader of lines. Only LF ends one; a CR before it and a byte-order mark are dropped."""

import codecs
from collections.abc import Callable, Iterator

import numpy as np

from mtcore.inputs.opening import HEAD_BYTES, is_packed, open_input
from storage.columns import Ragged, take_spans
from storage.errors import InputError, UsageError

MAX_LINE_BYTES = 16 << 20
# Text that is cut into sentences and words in Python takes up to a hundred times its size.
MAX_SENTENCE_BYTES = 2 << 20
MAX_TOKEN_BYTES = 1 << 20
READ_BYTES = 1 << 20
# A kernel copies lines several times as fast as a mask does, but takes a moment to load.
_LEAST_KERNEL_BYTES = 2 << 20
LF = ord("\n")


def is_utf8(encoding: str) -> bool:
    try:
        "".encode(encoding)
    except LookupError:
        raise UsageError(f"--encoding {encoding} is not a known text encoding.") from None
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def clean(data: bytes, is_start: bool) -> bytes:
    """Whole lines as a clean file has them."""
    if is_start:
        data = data.removeprefix(codecs.BOM_UTF8)
    if data and not data.endswith(b"\n"):
        data += b"\n"
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == LF))


def first_long_line(data: bytes, limit: int) -> int | None:
    """The row of the first line that has over `limit` bytes."""
    start = 0
    while start + limit < len(data):
        if (end := data.rfind(b"\n", start, start + limit + 1)) < 0:
            return data.count(b"\n", 0, start)
        start = end + 1
    return None


def line_too_long(place: str, limit: int) -> InputError:
    return InputError(
        f"{place} is longer than the limit of {limit >> 20} MiB. Put each sentence or record on "
        "its own line."
    )


def whole_lines(
    read: Callable[[], bytes], name: str, encoding: str, raw: bool = False, limit: int | None = None
) -> Iterator[bytes]:
    """Clean UTF-8 in pieces that end with a line. `raw` lets through bytes that are not UTF-8."""
    decoder = None if is_utf8(encoding) else codecs.getincrementaldecoder(encoding)()
    limit = limit or MAX_LINE_BYTES
    lines, rest, more = 0, b"", True
    while more:
        data = read()
        more, start = bool(data), rest
        if not (lines or rest) and is_packed(data[:HEAD_BYTES]):
            raise InputError(
                f"{name} is compressed or an archive, not lines of text. Unpack it first, or save "
                "a spreadsheet as CSV."
            )
        try:
            data = rest + (decoder.decode(data, not more).encode() if decoder else data)
            cut = data.rfind(b"\n") + 1 if more else len(data)
            if (row := first_long_line(data, limit)) is not None:
                raise line_too_long(f"{name}, line {lines + row + 1:,}", limit)
            data, rest, start = clean(data[:cut], lines == 0), data[cut:], b""
            if not (raw or decoder or data.isascii()):
                data.decode()
        except UnicodeError as error:
            good = b""
            if isinstance(error, UnicodeDecodeError):
                good = error.object[: error.start].decode(error.encoding, "replace").encode()
                # The lines before the fault still get their answers.
                if before := (start + good)[: (start + good).rfind(b"\n") + 1]:
                    yield clean(before, lines == 0)
            raise InputError(
                f"{name}, line {lines + count_lines(good) + 1:,} has bytes that are not "
                f"{encoding}. Name the text's encoding with --encoding, such as cp1252 or utf-16."
            ) from None
        if data:
            lines += count_lines(data)
            yield data


def read_lines(url: str, encoding: str = "utf-8") -> Iterator[Ragged]:
    """Batches of rows in UTF-8, without their line ends."""
    with open_input(url) as file:
        yield from map(split_lines, whole_lines(lambda: file.read(READ_BYTES), url, encoding))


def token_too_long(place: str) -> InputError:
    return InputError(
        f"{place} has a token longer than the limit of {MAX_TOKEN_BYTES >> 20} MiB. "
        "Separate its words with spaces, or remove the line."
    )


def split_lines(buffer: bytes | np.ndarray) -> Ragged:
    """The rows of a buffer in which each ends with LF."""
    data = np.frombuffer(buffer, np.uint8)
    is_end = data == LF
    ends = np.flatnonzero(is_end)
    if len(data) > _LEAST_KERNEL_BYTES:
        return take_spans(data, np.append(0, ends + 1)[:-1], ends)
    offsets = np.zeros(len(ends) + 1, np.int64)
    offsets[1:] = ends - np.arange(len(ends))
    return Ragged(data[np.logical_not(is_end, out=is_end)], offsets)


def join_lines(rows: Ragged, end: int = LF) -> np.ndarray:
    """The rows as one buffer, with the byte `end` after each."""
    if len(rows.data) > _LEAST_KERNEL_BYTES:
        padded = np.append(rows.data, np.uint8(end))
        joined, offsets = take_spans(padded, rows.offsets[:-1], rows.offsets[1:] + 1)
        joined[offsets[1:] - 1] = end
        return joined
    joined = np.full(len(rows.data) + rows.rows, end, np.uint8)
    is_text = np.ones(len(joined), np.bool_)
    is_text[rows.offsets[1:] + np.arange(rows.rows)] = False
    joined[is_text] = rows.data
    return joined
