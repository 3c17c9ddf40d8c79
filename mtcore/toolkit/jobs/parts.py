"""A task's output: a part file of text or of a SequenceFile, or batches for the next step."""

import contextlib
import gzip
import itertools
import json
import pickle
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import cloudpickle
import google_crc32c
import numpy as np

from mtcore.mapreduce.waiting import check_wanted
from mtcore.toolkit.jobs.cells import CellDestination
from mtcore.toolkit.jobs.hadoop import sequencefile
from mtcore.toolkit.jobs.job import JobSettings
from mtcore.toolkit.jobs.task import Task
from mtcore.toolkit.sort.order import separator_bytes
from storage.fs import files

SUCCESS = "_SUCCESS"
BATCH_BYTES = 1 << 22
_TEXT_BYTES = 1 << 20

Pairs = Iterable[tuple[Any, Any]]


class Written(NamedTuple):
    """One file. The checksum is of its text, before any compression."""

    url: str
    records: int
    size: int
    checksum: int = 0


class Destination(NamedTuple):
    """Where a step writes. Only the `final` step writes part files, or to a `table`."""

    folder: str
    final: bool
    table: CellDestination | None = None

    def write_pairs(self, pairs: Pairs, task: Task) -> list[Any]:
        settings = task.plan.settings
        if self.table:
            return self.table.write(pairs)
        if not self.final:
            return list(self._write_batches(pairs, task))
        if settings.output_format == "text":
            return self.write_text(
                _text_of(pairs, separator_bytes(settings.output_separator)), task
            )
        url = files.join(self.folder, part_name(task.index, settings))
        with _creating(url) as file:
            writer, records = sequencefile.Writer(file), 0
            for key, value in pairs:
                writer.write(key, value)
                records += 1
            writer.finish()
            return [Written(url, records, file.tell())]

    def write_text(self, chunks: Iterable[bytes], task: Task) -> list[Written]:
        url = files.join(self.folder, part_name(task.index, task.plan.settings))
        lines = size = checksum = 0
        with _creating(url) as file, contextlib.ExitStack() as stack:
            write = file.write
            if task.plan.settings.compress:
                write = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)).write
            for chunk in chunks:
                check_wanted()
                with files.naming("write", url):
                    write(chunk)
                lines, size = lines + chunk.count(b"\n"), size + len(chunk)
                checksum = google_crc32c.extend(checksum, chunk)
        return [Written(url, lines, size, checksum)]

    def _write_batches(self, pairs: Pairs, task: Task) -> Iterator[Written]:
        records = (freeze((key, value)) for key, value in pairs)
        for number, batch in enumerate(_batches(records, BATCH_BYTES)):
            check_wanted()
            url, data = files.join(self.folder, f"{task.index}-{number}"), pickle.dumps(batch)
            files.write_bytes(url, data)
            yield Written(url, len(batch), len(data))


def read_batch(url: str) -> Iterator[tuple[Any, Any]]:
    return map(pickle.loads, pickle.loads(files.read_bytes(url)))


def freeze(value: Any) -> bytes:
    """A pickle, also of an object whose class only the calling program defines."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        return bytes(cloudpickle.dumps(value))


def part_name(index: int, settings: JobSettings) -> str:
    return f"part-{index:05d}{'.gz' if settings.compress else ''}"


@contextlib.contextmanager
def _creating(url: str) -> Iterator[IO[bytes]]:
    """`files.creating`, whose own errors name `url`. Those of the user's code pass unchanged."""
    with contextlib.ExitStack() as stack:
        with files.naming("write", url):
            file = stack.enter_context(files.creating(url))
        yield file
        with files.naming("write", url):
            stack.close()


def _batches(records: Iterable[bytes], size: int) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    room = size
    for record in records:
        batch.append(record)
        room -= len(record) + 1
        if room <= 0:
            yield batch
            batch, room = [], size
    if batch:
        yield batch


def _text_of(pairs: Pairs, separator: bytes) -> Iterator[bytes]:
    """As Hadoop does with NullWritable, leave out a key or value of None, and its separator."""
    lines = (
        _field(key) + separator + _field(value)
        if key is not None and value is not None
        else _field(value if key is None else key)
        for key, value in pairs
        if key is not None or value is not None
    )
    return (b"\n".join(itertools.chain(batch, [b""])) for batch in _batches(lines, _TEXT_BYTES))


def _field(item: Any) -> bytes:
    if isinstance(item, bytes):
        return item
    if isinstance(item, list | tuple | dict | set | frozenset | np.ndarray):
        item = json.dumps(item, ensure_ascii=False, default=_plain)
    return str(item).encode(errors="surrogateescape")


def _plain(item: Any) -> Any:
    if isinstance(item, set | frozenset):
        return sorted(item)
    return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)
