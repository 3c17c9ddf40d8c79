"""The input of each map task.

A mapper can tell where its input ends, so the cuts follow from the input alone: not from the
workers, their memory, or a text's compression and line ends.
"""

import codecs
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mtcore.corpus.text import TextBlock, scan
from mtcore.inputs.inputs import expand_inputs
from mtcore.inputs.lines import MAX_LINE_BYTES, READ_BYTES, is_utf8, join_lines
from mtcore.inputs.opening import open_input
from mtcore.mapreduce.engine import Engine
from mtcore.toolkit.jobs.cells import CellSplit, cell_splits
from mtcore.toolkit.jobs.hadoop import sequencefile
from mtcore.toolkit.jobs.hadoop.writables import java_text
from mtcore.toolkit.jobs.job import JobSettings
from mtcore.toolkit.jobs.parts import SUCCESS, Written, read_batch
from mtcore.toolkit.jobs.separators import Splitter
from mtcore.toolkit.sort.order import separator_bytes
from storage.errors import InputError, UsageError
from storage.fs import files
from storage.fs.files import Buffer

LEAST_BYTES, MOST_BYTES = 1 << 20, 1 << 25
LEAST_SPLITS = 8
BATCH_RECORDS = 1024
_DELIMITER = "textinputformat.record.delimiter"


@dataclass(frozen=True)
class LineSplit:
    """Lines of one file. With a `separator` they are keys and values, else keyed by offset."""

    index: int
    block: TextBlock
    separator: bytes | None

    @property
    def file(self) -> str:
        return self.block.url

    def __str__(self) -> str:
        split, start, _ = self.block.pieces[0]
        first = split.line + start
        return f"{self.file}, lines {first + 1:,} to {first + self.block.lines:,}"

    def stored_spans(self) -> list[tuple[str, int, int]]:
        return self.block.stored_spans()

    def pairs(self) -> Iterator[tuple[Any, str]]:
        return itertools.chain.from_iterable(map(self._pairs, self._pieces()))

    def text(self, joiner: bytes | None) -> Iterator[Buffer]:
        """What a command reads: each key, `joiner` and the value, or with None just the values."""
        for piece in self._pieces():
            if joiner == self.separator:
                yield piece.buffer()
            elif joiner and self.separator:
                yield join_lines(Splitter(self.separator).rejoin(piece.read(), joiner, pad=False))
            else:
                yield from _lines_of(((str(k), v) for k, v in self._pairs(piece)), joiner)

    def _pieces(self) -> Iterator[TextBlock]:
        """A few megabytes at a time, however long the split is."""
        for piece in self.block.pieces:
            yield replace(self.block, pieces=(piece,), lines=piece[2] - piece[1])

    def _pairs(self, piece: TextBlock) -> Iterator[tuple[Any, str]]:
        buffer = piece.buffer()
        lines = str(buffer.data, "utf-8", "surrogateescape").split("\n")[:-1]
        if self.separator is None:
            starts = np.append(0, np.flatnonzero(buffer == ord("\n"))[:-1] + 1) + piece.offset
            return zip(starts.tolist(), lines, strict=True)
        separator = self.separator.decode(errors="surrogateescape")
        return (line.partition(separator)[::2] for line in lines)


@dataclass(frozen=True)
class RecordSplit:
    """A file whose records end with a `delimiter` of their own, each keyed by its offset."""

    index: int
    file: str
    delimiter: bytes

    def __str__(self) -> str:
        return self.file

    def pairs(self) -> Iterator[tuple[int, str]]:
        offset = 0
        for record in self._records():
            text = record if offset else record.removeprefix(codecs.BOM_UTF8)
            yield offset, text.decode(errors="surrogateescape")
            offset += len(record) + len(self.delimiter)

    def text(self, joiner: bytes | None) -> Iterator[Buffer]:
        return _lines_of(((str(key), value) for key, value in self.pairs()), joiner)

    def _records(self) -> Iterator[bytes]:
        rest = b""
        with open_input(self.file) as file:
            while data := file.read(READ_BYTES):
                *records, rest = (rest + data).split(self.delimiter)
                yield from records
                if len(rest) > MAX_LINE_BYTES:
                    raise InputError(
                        f"{self.file} has a record of over {MAX_LINE_BYTES >> 20} MiB. "
                        f"Check {_DELIMITER}, which is {self.delimiter!r}."
                    )
        if rest:
            yield rest


@dataclass(frozen=True)
class SequenceSplit:
    index: int
    file: str
    start: int
    stop: int

    def __str__(self) -> str:
        return f"{self.file}, bytes {self.start:,} to {self.stop:,}"

    def stored_spans(self) -> list[tuple[str, int, int]]:
        return [(self.file, self.start, self.stop)]

    def pairs(self, as_text: bool = False) -> Iterator[tuple[Any, Any]]:
        filesystem, path = files.locate(self.file)
        with files.naming("read", self.file), filesystem.open(path, "rb") as file:
            reader = sequencefile.Reader(file, self.file)
            pairs = reader.pairs(self.start, self.stop)
            keys, values = reader.header.key, reader.header.value
            if as_text:
                pairs = ((java_text(key, keys), java_text(value, values)) for key, value in pairs)
            yield from pairs

    def text(self, joiner: bytes | None) -> Iterator[Buffer]:
        return _lines_of(self.pairs(as_text=True), joiner)


@dataclass(frozen=True)
class StepSplit:
    """Batches that the step before wrote."""

    index: int
    urls: tuple[str, ...]
    file = ""

    def __str__(self) -> str:
        return f"block {self.index} of the output of the step before"

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        return itertools.chain.from_iterable(map(read_batch, self.urls))


Split = LineSplit | RecordSplit | SequenceSplit | CellSplit | StepSplit


def _lines_of(pairs: Iterator[tuple[str, str]], joiner: bytes | None) -> Iterator[bytes]:
    between = joiner and joiner.decode(errors="surrogateescape")
    lines = (f"{key}{between}{value}\n" if between else f"{value}\n" for key, value in pairs)
    while batch := "".join(itertools.islice(lines, BATCH_RECORDS)):
        yield batch.encode(errors="surrogateescape")


def input_splits(engine: Engine, inputs: Sequence[str], settings: JobSettings) -> list[Split]:
    if settings.input_format == "sequence":
        return _sequence_splits(inputs, settings.maps)
    if settings.input_format == "cells":
        return [*cell_splits(inputs, settings.maps)]
    if settings.input_format == "text" and settings.properties.get(_DELIMITER, "\n") != "\n":
        return _record_splits(inputs, settings)
    # Another job's output is read as its part files, as in Hadoop.
    named = [url for given in inputs for url in _part_files(given) or [given]]
    text = scan(engine, named, settings.encoding, raw=True)
    size = _split_bytes(text.size, settings.maps)
    keyed = settings.input_format == "key-value"
    separator = separator_bytes(settings.input_separator) if keyed else None
    blocks = []
    for file in text.files():
        blocks += [file.block(*lines) for lines in _spans(file.lines, -(-file.size // size))]
    return [LineSplit(index, block, separator) for index, block in enumerate(blocks)]


def _part_files(url: str) -> list[str]:
    done = not files.is_web(url) and files.exists(files.join(url, SUCCESS))
    return expand_inputs([url]) if done else []


def _record_splits(inputs: Sequence[str], settings: JobSettings) -> list[Split]:
    delimiter = settings.properties[_DELIMITER].encode(errors="surrogateescape")
    if not delimiter or not is_utf8(settings.encoding):
        raise UsageError(f"{_DELIMITER} must not be empty, and does not go with --encoding.")
    if not (urls := expand_inputs(inputs)):
        raise InputError(f"{', '.join(inputs)} holds no text. Check the path.")
    return [RecordSplit(index, url, delimiter) for index, url in enumerate(urls)]


def _sequence_splits(inputs: Sequence[str], maps: int | None) -> list[Split]:
    sizes = [(url, files.size(url)) for url in expand_inputs(inputs)]
    most = _split_bytes(sum(size for _, size in sizes), maps)
    spans = [(url, *span) for url, size in sizes for span in _spans(size, -(-size // most))]
    if not spans:
        raise InputError(f"{', '.join(inputs)} holds no SequenceFile. Check the path.")
    return [SequenceSplit(index, *span) for index, span in enumerate(spans)]


def step_splits(written: Sequence[Written], maps: int | None) -> list[Split]:
    total = sum(batch.size for batch in written)
    spans = _spans(len(written), -(-total // _split_bytes(total, maps))) or [(0, 0)]
    urls = tuple(batch.url for batch in written)
    return [StepSplit(index, urls[start:stop]) for index, (start, stop) in enumerate(spans)]


def _split_bytes(total: int, maps: int | None) -> int:
    if maps:
        return max(-(-total // maps), 1)
    return min(max(-(-total // LEAST_SPLITS), LEAST_BYTES), MOST_BYTES)


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    """Up to `count` spans of about one length, and none empty."""
    count = min(count, length)
    return [(length * at // count, length * (at + 1) // count) for at in range(count)]
