"""One step of a Python job.

A row holds some of one key's values. Its sort key ends with the map task and a serial number, so
values keep their input order, and one key's rows can spread over many of the shuffle's ranges.
"""

import itertools
import operator
import pickle
import struct
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mtcore.toolkit.jobs import partitioners
from mtcore.toolkit.jobs.job import Job
from mtcore.toolkit.jobs.loading import Code
from mtcore.toolkit.jobs.parts import Destination, Pairs, Written, freeze
from mtcore.toolkit.jobs.python.keys import KEY_TYPES, sort_key
from mtcore.toolkit.jobs.splits import Split
from mtcore.toolkit.jobs.task import Task, TaskError, describe
from storage.columns import Ragged, Rows, row_count, slice_rows
from storage.errors import MtflowsError, UsageError

MOST_BUFFER_BYTES = 1 << 25
ROW_VALUES = 1024
READ_ROWS = 4096
# Estimates of what the buffer spends on a key and on a value, besides their own bytes.
KEY_BYTES, VALUE_BYTES = 160, 24

_SERIAL = struct.Struct(">IQ")
_IMMUTABLE = frozenset([int, float, bool, type(None)])

# Values by key. Any value that is not a number is held as its pickle: that measures it, and the
# mapper is free to change the object afterwards.
Groups = dict[Any, list[Any]]


@dataclass(frozen=True)
class PythonStep:
    code: Code
    number: int
    reducers: int
    partitioner: Code | str

    def map_only(self, split: Split, task: Task, destination: Destination) -> list[Written]:
        return destination.write_pairs(
            map(_check_pair, _mapped(self._job(task), split, task)), task
        )

    def map(self, split: Split, task: Task) -> Iterator[Rows]:
        job, serials = self._job(task), itertools.count()
        choose = self._chooser(job, task)
        room = min(task.plan.task_bytes // 8, MOST_BUFFER_BYTES)
        for groups in _buffers(_mapped(job, split, task), room):
            for combined in (
                _buffers(_combined(job, groups, task), room) if job.combine else [groups]
            ):
                yield self._rows(combined, choose, task.index, serials)

    def reduce(self, pieces: Iterable[Rows], task: Task, destination: Destination) -> list[Written]:
        return destination.write_pairs(_reduced(self._job(task), pieces, task), task)

    def group_of(self, key: bytes) -> bytes:
        return key[: -_SERIAL.size]

    def _job(self, task: Task) -> Job[Any, Any, Any, Any]:
        job: Job[Any, Any, Any, Any] = self.code.load(task.plan.shipment.folder())
        return job.steps[self.number]

    def _chooser(self, job: Job[Any, Any, Any, Any], task: Task) -> Callable[[Any, bytes], int]:
        partition = job.partition
        if partition is None and not isinstance(self.partitioner, str):
            partition = self.partitioner.load(task.plan.shipment.folder())
        if partition is not None:

            def ask(key: Any, _: bytes) -> int:
                task.signs_of_life += 1
                return partitioners.ask(partition, key, self.reducers)

            return ask
        if self.partitioner == partitioners.TOTAL_ORDER:
            return lambda *_: 0
        return lambda _, encoded: zlib.crc32(encoded) % self.reducers

    def _rows(
        self, groups: Groups, choose: Callable[[Any, bytes], int], task: int, serials: Iterator[int]
    ) -> Rows:
        keys, values, counts = [], [], []
        for key, held in groups.items():
            encoded = sort_key(key)
            if self.reducers > 1:
                encoded = choose(key, encoded).to_bytes(2) + encoded
            for start in range(0, len(held), ROW_VALUES):
                some = held[start : start + ROW_VALUES]
                keys.append(encoded + _SERIAL.pack(task, next(serials)))
                values.append(freeze((key, some)))
                counts.append(len(some))
        return {
            "key": Ragged.of_bytes(keys),
            "values": Ragged.of_bytes(values),
            "count": np.array(counts, np.int64),
        }


def _mapped(job: Job[Any, Any, Any, Any], split: Split, task: Task) -> Iterator[tuple[Any, Any]]:
    mapper = job.map
    if mapper is None:
        yield from split.pairs()
        return
    for key, value in split.pairs():
        task.signs_of_life += 1
        try:
            for pair in mapper(key, value) or ():
                task.signs_of_life += 1
                yield pair
        except MtflowsError:
            raise
        except Exception as error:
            raise TaskError(describe(error, f"map({key!r:.100}, {value!r:.100})")) from None


def _buffers(pairs: Pairs, size: int) -> Iterator[Groups]:
    """The pairs by key, about `size` bytes at a time."""
    groups: Groups = {}
    room, pair = size, None
    try:
        for pair in pairs:
            key, value = pair
            if type(value) not in _IMMUTABLE:
                value = freeze(value)
                room -= len(value) + VALUE_BYTES
            if (held := groups.get(key)) is None:
                _check_pair(pair)
                groups[key] = [value]
                room -= KEY_BYTES + sys.getsizeof(key)
            else:
                held.append(value)
            room -= VALUE_BYTES
            if room < 0:
                yield groups
                groups, room = {}, size
    except (TypeError, ValueError):
        if pair is not None:
            _check_pair(pair)
            sort_key(pair[0])
        raise
    if groups:
        yield groups


def _check_pair(pair: Any) -> Any:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise UsageError(
            f"The job gave {pair!r:.100} where a pair of key and value is due. Write "
            f"`yield key, value`. Keys may be {KEY_TYPES}."
        )
    return pair


def _thawed(held: list[Any]) -> Iterator[Any]:
    if bytes not in set(map(type, held)):
        return iter(held)
    return (pickle.loads(value) if type(value) is bytes else value for value in held)


def _combined(
    job: Job[Any, Any, Any, Any], groups: Groups, task: Task
) -> Iterator[tuple[Any, Any]]:
    assert job.combine
    for key, held in groups.items():
        task.signs_of_life += 1
        yield from job.combine(key, _thawed(held)) or ()


def _stored(pieces: Iterable[Rows]) -> Iterator[tuple[bytes, bytes]]:
    for piece in pieces:
        for start in range(0, row_count(piece), READ_ROWS):
            rows = slice_rows(piece, start, start + READ_ROWS)
            groups = [key[: -_SERIAL.size] for key in rows["key"].to_bytes()]
            yield from zip(groups, rows["values"].to_bytes(), strict=True)


def _counted(groups: Iterable[Iterator[Any]], task: Task) -> Iterator[Any]:
    for group in groups:
        for value in group:
            task.signs_of_life += 1
            yield value


def _reduced(
    job: Job[Any, Any, Any, Any], pieces: Iterable[Rows], task: Task
) -> Iterator[tuple[Any, Any]]:
    for _, rows in itertools.groupby(_stored(pieces), operator.itemgetter(0)):
        task.signs_of_life += 1
        key, first = pickle.loads(next(rows)[1])
        rest = (pickle.loads(stored)[1] for _, stored in rows)  # noqa: B031
        values = _counted(map(_thawed, itertools.chain([first], rest)), task)
        if job.reduce is None:
            yield from ((key, value) for value in values)
            continue
        try:
            for pair in job.reduce(key, values) or ():
                task.signs_of_life += 1
                yield _check_pair(pair)
        except MtflowsError:
            raise
        except Exception as error:
            raise TaskError(describe(error, f"reduce({key!r:.100}, ...)")) from None
