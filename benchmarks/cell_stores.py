"""The six rows of BigTable's benchmark (Chang et al. 2006) on one store, printed as JSON.

A peer's interpreter runs this file too, so each store imports what it needs when it is made.
"""

import collections
import contextlib
import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

BATCH = 10_000
VALUE_BYTES = 1000
SINGLE_READS = SINGLE_WRITES = 2000


class Cells:
    def __init__(self, folder: str, closing: contextlib.ExitStack) -> None:
        from storage.cells.table import CellTable

        self.folder, self.closing = folder, closing
        self.writer = self.create(CellTable.create)
        self.reader = self.writer

    def create(self, create: Callable[..., Any]) -> Any:
        return self.closing.enter_context(create(self.folder, self.families()))

    def families(self) -> dict[str, Any]:
        from storage.cells.model import Family

        return {"f": Family(max_versions=1, in_memory="memory" in os.path.basename(self.folder))}

    def write(self, keys: list[bytes], values: list[bytes]) -> None:
        self.writer.put_many(keys, "f", b"", values)

    def settle(self) -> None:
        self.writer.compact()

    def read(self, keys: list[bytes]) -> list[Any]:
        return self.reader.get_many(keys, "f", b"")

    def scan(self) -> Iterator[Any]:
        return self.reader.scan()


class ServedCells(Cells):
    """One worker process holds the writer, as a Dask actor, and serves the tablets."""

    def create(self, create: Callable[..., Any]) -> Any:
        from mtcore.mapreduce.cluster import local_client
        from storage.tablet_servers.session import tablet_servers

        client = self.closing.enter_context(local_client(1, processes=True, memory=None))
        # With so little memory, the server holds nothing and caches next to nothing.
        held = self.families()["f"].in_memory
        self.closing.enter_context(tablet_servers(client, None if held else 1 << 20))
        self.closing.enter_context(client.as_current())
        writer = client.submit(create, self.folder, self.families(), actor=True).result()
        self.closing.callback(lambda: writer.close().result())
        return writer

    def write(self, keys: list[bytes], values: list[bytes]) -> None:
        # Dask pickles a deque whole, but would make a frame of each item of a list.
        self.writer.put_many(collections.deque(keys), "f", b"", collections.deque(values)).result()

    def settle(self) -> None:
        from storage.cells.table import CellTable

        self.writer.compact().result()
        self.reader = CellTable.open(self.folder)


class Lmdb:
    def __init__(self, folder: str, closing: contextlib.ExitStack) -> None:
        import lmdb

        self.store = closing.enter_context(lmdb.open(folder, map_size=1 << 36))

    def write(self, keys: list[bytes], values: list[bytes]) -> None:
        with self.store.begin(write=True) as transaction:
            transaction.cursor().putmulti(zip(keys, values, strict=True))

    def settle(self) -> None:
        """A B-tree has nothing to compact."""

    def read(self, keys: list[bytes]) -> list[Any]:
        with self.store.begin() as transaction:
            return list(map(transaction.get, keys))

    def scan(self) -> Iterator[Any]:
        return iter(self.store.begin().cursor())


class RocksDb:
    def __init__(self, folder: str, closing: contextlib.ExitStack) -> None:
        import rocksdict

        self.library = rocksdict
        self.store = rocksdict.Rdict(folder, rocksdict.Options(raw_mode=True))
        closing.callback(self.store.close)
        self.synced = rocksdict.WriteOptions()
        self.synced.sync = True

    def write(self, keys: list[bytes], values: list[bytes]) -> None:
        batch = self.library.WriteBatch(raw_mode=True)
        for key, value in zip(keys, values, strict=True):
            batch.put(key, value)
        self.store.write(batch, self.synced)

    def settle(self) -> None:
        self.store.compact_range(None, None)

    def read(self, keys: list[bytes]) -> list[Any]:
        return self.store.get(keys)

    def scan(self) -> Iterator[Any]:
        return iter(self.store.items())


STORES = {"local": Cells, "served": ServedCells, "LMDB": Lmdb, "RocksDB": RocksDb}


def rate(work: Callable[[list[bytes]], object], keys: list[bytes], size: int) -> float:
    batches = [keys[start : start + size] for start in range(0, len(keys), size)]
    started = time.perf_counter()
    for batch in batches:
        work(batch)
    return len(keys) / (time.perf_counter() - started)


def evict(folder: str) -> None:
    """Take a store's files out of the system's page cache."""
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError), open(os.path.join(parent, name)) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(kind: str, scratch: str, rows: int) -> dict[str, list[float | None]]:
    """For each operation, values a second in batches and one at a time."""
    chance = random.Random(0)
    ordered = [b"%016d" % number for number in range(rows)]
    shuffled, probes = chance.sample(ordered, rows), chance.sample(ordered, rows)
    values = [chance.randbytes(VALUE_BYTES) for _ in range(BATCH)]
    rates: dict[str, list[float | None]] = {}

    def writes(store: Any, keys: list[bytes]) -> list[float | None]:
        def write(batch: list[bytes]) -> None:
            store.write(batch, values[: len(batch)])

        write(keys[:1])
        both = [rate(write, keys, BATCH), rate(write, keys[:SINGLE_WRITES], 1)]
        store.settle()
        return [*both]

    def reads(store: Any, keys: list[bytes], before: Callable[[], object]) -> list[float | None]:
        def read(batch: list[bytes]) -> None:
            assert None not in store.read(batch)

        both: list[float | None] = []
        for asked, size in [(keys, BATCH), (keys[-SINGLE_READS:], 1)]:
            before()
            both.append(rate(read, asked, size))
        return both

    with contextlib.ExitStack() as closing:
        store = STORES[kind](os.path.join(scratch, "memory"), closing)
        rates["Random writes"] = writes(store, shuffled)
        rate(store.read, ordered, BATCH)
        rates["Random reads from memory"] = reads(store, probes, lambda: None)
    with contextlib.ExitStack() as closing:
        folder = os.path.join(scratch, "disk")
        store = STORES[kind](folder, closing)
        rates["Sequential writes"] = writes(store, ordered)
        store.read(ordered[:1])
        rates["Random reads from disk"] = reads(store, probes[: rows // 10], lambda: evict(folder))
        collections.deque(store.scan(), 0)
        rates["Sequential reads"] = reads(store, ordered, lambda: None)
        rates["Scans"] = [rate(lambda _: collections.deque(store.scan(), 0), ordered, rows), None]
    return rates


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
