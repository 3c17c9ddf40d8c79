"""CSV files as a matrix in scratch storage, cut into chunks that tasks read one at a time.

A chunk's rows depend only on their numbers, never on blocks, files, workers or memory. So sums of
floats are always taken in the same order, and a model is the same to its last bit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.formats.tables.numbers import CsvOptions, Head, NumberColumns
from mtcore.mapreduce.engine import Engine
from storage.columns import as_bytes, offsets_of, slice_rows
from storage.errors import InputError
from storage.fs import files

CHUNK_NUMBERS = 1 << 21
_BLOCK_BYTES = 8 << 20
_HEAD_LINES = 1000
_HEAD_BYTES = 1 << 20


class Chunk(NamedTuple):
    """Consecutive rows, as byte ranges of scratch files."""

    first_row: int
    columns: int
    spans: list[tuple[str, int, int]]

    def read(self) -> np.ndarray:
        pieces = [files.read_array(*span) for span in self.spans]
        data = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        return data.view(np.float64).reshape(-1, self.columns)


class Matrix(NamedTuple):
    rows: int
    chunks: list[Chunk]

    def row(self, number: int) -> np.ndarray:
        chunk = next(chunk for chunk in reversed(self.chunks) if chunk.first_row <= number)
        return chunk.read()[number - chunk.first_row].copy()


class _Piece(NamedTuple):
    block: TextBlock
    skipped: int
    columns: NumberColumns
    url: str


class CsvFiles:
    """The files of a text, each with its own header and dialect. `head` is the first one's."""

    def __init__(self, text: Text, options: CsvOptions, named: list[str]) -> None:
        blocks = [file.blocks(_BLOCK_BYTES) for file in text.files()]
        self._files, self._options, self._named = blocks, options, named
        self.name = blocks[0][0].url + (" with the other inputs" if len(blocks) > 1 else "")
        head = next(filter(lambda head: head.rows, map(self._head, blocks)), None)
        if head is None:
            raise InputError(f"{self.name} has no rows of numbers.")
        self.head = head

    def _head(self, blocks: list[TextBlock]) -> Head:
        lines = blocks[0].read()
        count = max(min(_HEAD_LINES, int(lines.offsets.searchsorted(_HEAD_BYTES))), 10)
        head = slice_rows(lines, 0, count + (self._options.header_line or 0)).to_strings()
        found = Head(head, blocks[0].locate, self._options, self._named)
        if not found.rows and (len(head) < lines.rows or len(blocks) > 1):
            raise InputError(
                f"{blocks[0].locate(len(head) - 1)}: there is no row of numbers up to here. "
                "Remove the empty lines."
            )
        return found

    def load(self, engine: Engine, wanted: list[str], last_is_weight: bool = False) -> Matrix:
        """Parse and check the columns `wanted`, in that order."""
        scratch = engine.scratch()
        pieces: list[_Piece] = []
        for blocks in self._files:
            head = self._head(blocks)
            if head.rows:
                # A later part of the first file need not repeat its header.
                if not head.has_header and len(head.names) == len(self.head.names):
                    head.names = self.head.names
                columns = head.columns(wanted)
                for block in blocks:
                    skipped = head.first_line if block is blocks[0] else 0
                    url = files.join(scratch, f"numbers-{len(pieces)}")
                    pieces.append(_Piece(block, skipped, columns, url))
        counts = engine.gather(engine.bag(pieces).map(_parse, last_is_weight), "Reading numbers")
        urls = [piece.url for piece in pieces]
        return Matrix(sum(counts), list(_chunks(urls, offsets_of(counts), len(wanted))))


def _parse(piece: _Piece, last_is_weight: bool) -> int:
    def place(line: int) -> str:
        return piece.block.locate(piece.skipped + line)

    lines = slice_rows(piece.block.read(), piece.skipped, piece.block.lines)
    values, numbers = piece.columns.read(lines, place)
    if last_is_weight and len(negative := np.flatnonzero(values[:, -1] < 0)):
        raise InputError(
            f"{place(int(numbers[negative[0]]))}: the weight {values[negative[0], -1]:g} is "
            "negative. Give 0 to leave a row out."
        )
    files.write_bytes(piece.url, as_bytes(values))
    return len(values)


def _chunks(urls: list[str], firsts: np.ndarray, columns: int) -> Iterator[Chunk]:
    step, width = max(CHUNK_NUMBERS // columns, 1), 8 * columns
    for start in range(0, firsts[-1], step):
        stop = min(start + step, firsts[-1])
        spans = []
        for piece in range(firsts.searchsorted(start, "right") - 1, firsts.searchsorted(stop)):
            low, high = np.clip([start, stop], *firsts[piece : piece + 2]) - firsts[piece]
            spans.append((urls[piece], int(low) * width, int(high) * width))
        yield Chunk(start, columns, spans)
