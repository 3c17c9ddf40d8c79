"""A job of commands.

Lines sort by key and then by value, so a reducer's input doesn't depend on how the map was split.
Equal lines travel as one row with a count.
"""

import itertools
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mtcore.inputs.lines import MAX_LINE_BYTES, clean, join_lines, split_lines
from mtcore.toolkit.jobs import line_kernels, partitioners
from mtcore.toolkit.jobs.hadoop.aggregate import AGGREGATE, aggregate
from mtcore.toolkit.jobs.hadoop.properties import as_environment
from mtcore.toolkit.jobs.loading import Code
from mtcore.toolkit.jobs.parts import Destination, Written
from mtcore.toolkit.jobs.separators import Splitter
from mtcore.toolkit.jobs.splits import Split, StepSplit
from mtcore.toolkit.jobs.streaming.command import Command, pipe
from mtcore.toolkit.jobs.task import Task
from mtcore.toolkit.sort.order import Fields, separator_bytes
from mtcore.toolkit.sort.repeats import repeated_text
from storage.columns import Ragged, Rows, row_count, slice_rows
from storage.errors import InputError
from storage.fs.files import Buffer
from storage.tables.keys import sort_rows

MOST_BUFFER_BYTES = 1 << 23
CHUNK_BYTES = 1 << 20
CHUNK_ROWS = 1 << 16


@dataclass(frozen=True)
class StreamingStep:
    """A command of None passes its lines on. The `partitioner` is the user's, or the fields to hash
    with Hadoop's seed, or None for a total order.
    """

    mapper: str | None
    combiner: str | None
    reducer: str | None
    reducers: int
    partitioner: Code | tuple[Fields, int] | None
    order: Fields
    map_input: bytes | None
    map_output: Splitter
    reduce_input: bytes
    reduce_output: Splitter
    pad_keys: bool
    check_status: bool
    environment: Mapping[str, str]
    working_folder: str

    def map_only(self, split: Split, task: Task, destination: Destination) -> list[Written]:
        return self._write(
            self._mapped(split, task, CHUNK_BYTES), self.map_output, task, destination
        )

    def map(self, split: Split, task: Task) -> Iterator[Rows]:
        size = min(task.plan.task_bytes // 32, MOST_BUFFER_BYTES)
        for text in self._mapped(split, task, size):
            if self.combiner is None:
                yield self._rows(text, self.map_output, task)
                continue
            fed = self._text(
                [sort_rows(self._rows(text, self.map_output, task))], self.reduce_input
            )
            for combined in self._run("combiner", self.combiner, fed, task, size):
                yield self._rows(combined, self.map_output, task)

    def reduce(self, pieces: Iterable[Rows], task: Task, destination: Destination) -> list[Written]:
        filled = (piece for piece in pieces if row_count(piece))
        # Hadoop drops what a reducer prints if it has no input, and many scripts rely on that.
        if (first := next(filled, None)) is None:
            return destination.write_pairs([], task)
        pieces = itertools.chain([first], filled)
        del first
        if self.reducer == AGGREGATE:
            results = aggregate(self._records(pieces))
            return destination.write_pairs((_decoded(pair) for pair in results), task)
        if self.reducer is None:
            texts = (text.tobytes() for text in self._text(pieces, self.map_output.separator))
            return self._write(texts, self.map_output, task, destination)
        fed = self._text(pieces, self.reduce_input)
        printed = self._run("reducer", self.reducer, fed, task, CHUNK_BYTES)
        return self._write(printed, self.reduce_output, task, destination)

    def group_of(self, key: bytes) -> bytes:
        """The part of a sort key that the job's comparator sees."""
        skip = partitioners.prefix_bytes(self.reducers)
        lines, stops = self.order.lines(Ragged.of_bytes([key]), skip)
        keys = Ragged(lines.data[: stops[0]], np.array([0, stops[0]]))
        return key[:skip] + self.order.sort_keys(keys, stops, not self.order.spans).data.tobytes()

    def _mapped(self, split: Split, task: Task, size: int) -> Iterator[bytes]:
        assert not isinstance(split, StepSplit)
        if self.mapper is None:
            return _whole_lines("input", map(bytes, split.text(self.map_input)), size)
        return self._run("mapper", self.mapper, split.text(self.map_input), task, size)

    def _run(
        self, role: str, line: str, chunks: Iterable[Buffer], task: Task, size: int
    ) -> Iterator[bytes]:
        _link_named_files(line, self.working_folder, task.folder)
        environment = {**self.environment, **_task_environment(task, self.reducers)}
        command = Command(role, line, environment, self.check_status)
        texts = _whole_lines(role, pipe(command, chunks, task), size)
        # As in Hadoop, a command may end its lines with CRLF.
        return (clean(text, is_start=False) for text in texts)

    def _rows(self, text: bytes, splitter: Splitter, task: Task) -> Rows:
        data, offsets, counts = line_kernels.distinct_lines(
            np.frombuffer(bytearray(text), np.uint8)
        )
        lines = Ragged(data, offsets)
        stops = splitter.stops(lines)
        keys = self.order.sort_keys(lines, stops)
        if self.reducers > 1:
            keys = partitioners.with_reducers(keys, self._choose(lines, stops, task))
        return {"key": keys, "count": counts}

    def _choose(self, lines: Ragged, stops: np.ndarray, task: Task) -> np.ndarray:
        if self.partitioner is None:
            return np.zeros(lines.rows, np.int64)
        if not isinstance(self.partitioner, Code):
            fields, seed = self.partitioner
            return fields.hashes(lines, stops, seed) % self.reducers
        partition = self.partitioner.load(task.plan.shipment.folder())
        keys = (_decoded(pair)[0] for pair in self.map_output.pairs(lines))
        return np.array([partitioners.ask(partition, key, self.reducers) for key in keys])

    def _lines(self, pieces: Iterable[Rows]) -> Iterator[tuple[Ragged, np.ndarray]]:
        skip = partitioners.prefix_bytes(self.reducers)
        for piece in pieces:
            for start in range(0, row_count(piece), CHUNK_ROWS):
                rows = slice_rows(piece, start, start + CHUNK_ROWS)
                yield self.order.lines(rows["key"], skip)[0], rows["count"]

    def _text(self, pieces: Iterable[Rows], separator: bytes) -> Iterator[np.ndarray]:
        for lines, counts in self._lines(pieces):
            joined = self.map_output.rejoin(lines, separator, self.pad_keys)
            yield from repeated_text(joined, counts, CHUNK_BYTES)

    def _records(self, pieces: Iterable[Rows]) -> Iterator[tuple[bytes, bytes, int]]:
        for lines, counts in self._lines(pieces):
            for pair, count in zip(self.map_output.pairs(lines), counts.tolist(), strict=True):
                yield *pair, count

    def _write(
        self, texts: Iterable[bytes], splitter: Splitter, task: Task, destination: Destination
    ) -> list[Written]:
        if task.plan.settings.output_format != "text":
            pairs = (pair for text in texts for pair in splitter.pairs(split_lines(text)))
            return destination.write_pairs(map(_decoded, pairs), task)
        separator = separator_bytes(task.plan.settings.output_separator)
        if separator != splitter.separator or self.pad_keys:
            joined = (
                splitter.rejoin(split_lines(text), separator, self.pad_keys) for text in texts
            )
            texts = (join_lines(lines).tobytes() for lines in joined)
        return destination.write_text(texts, task)


def _task_environment(task: Task, reducers: int) -> dict[str, str]:
    job = f"mtflows_{task.plan.shipment.job[:12]}"
    name = f"{job}_{task.phase[0]}_{task.index:06d}"
    properties = {
        "mapreduce.job.id": f"job_{job}",
        "mapreduce.job.reduces": str(reducers),
        "mapreduce.task.id": f"task_{name}",
        "mapreduce.task.attempt.id": f"attempt_{name}_{task.attempt}",
        "mapreduce.task.partition": str(task.index),
        "mapreduce.task.ismap": str(task.phase == "map").lower(),
    }
    if task.phase == "map":
        properties["mapreduce.map.input.file"] = task.input_file
    return as_environment(properties)


def _decoded(pair: tuple[bytes, bytes]) -> tuple[str, str]:
    return pair[0].decode(errors="surrogateescape"), pair[1].decode(errors="surrogateescape")


def _whole_lines(role: str, pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Text in chunks that end at the first line end from `size` on, however the pipe cut it."""
    held = bytearray()
    for piece in pieces:
        searched = len(held)
        held += piece
        while (end := held.find(b"\n", max(size - 1, searched)) + 1) > 0:
            yield bytes(memoryview(held)[:end])
            del held[:end]
            searched = 0
        if len(held) > size + MAX_LINE_BYTES:
            raise InputError(
                f"The {role} has a line of more than {MAX_LINE_BYTES:,} bytes. "
                "It must end each record with a line feed."
            )
    if held:
        yield bytes(held if held.endswith(b"\n") else held + b"\n")


def _link_named_files(line: str, working_folder: str, task_folder: str) -> None:
    """Let a command find the files that it names in the folder where the job was started."""
    for word in shlex.split(line):
        name = os.path.normpath(word).partition("/")[0]
        original, link = os.path.join(working_folder, name), Path(task_folder, name)
        if name not in ("", ".", "..") and os.path.exists(original) and not link.exists():
            link.symlink_to(original)
