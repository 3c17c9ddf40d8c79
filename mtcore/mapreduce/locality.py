"""Chunk stores on a cluster: workers are told of them, and tasks go where their input lies.

An item of a bag names its input with a method `stored_spans()`, which yields `Span`s.
"""

import contextlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dask
import fsspec
from dask.bag import Bag
from dask.typing import Key
from distributed import Client, WorkerPlugin

from storage.chunkfs.layout import PROTOCOL, known_stores, this_host
from storage.chunkfs.leases import process_tag
from storage.chunkfs.reader import Location
from storage.chunkfs.traffic import Traffic, traffic_so_far

# A URL, and the bytes from and up to.
Span = tuple[str, int, int]
# A host that holds nearly as much of a block as the best one is as good, and spreads the load.
_GOOD_SHARE = 0.8


class StoreConfiguration(WorkerPlugin):
    """Makes a store known to every worker, those that start later too."""

    def __init__(self, option: str, fields: dict[str, Any]) -> None:
        self.name = f"mtflows-{option}"
        self.option, self.fields = option, fields

    def setup(self, worker: Any) -> None:
        known_stores()[self.option] = self.fields


class Locality:
    """One run's use of the chunk stores that its driver knows."""

    def __init__(self) -> None:
        self._sent: dict[str, Any] = {}
        self._locations: dict[str, list[Location]] = {}
        self._traffic_before = dict([_process_traffic()])

    def send_stores(self, client: Client) -> None:
        """Tell workers in other processes of each store that they have not been told of."""
        news = {key: new for key, new in known_stores().items() if self._sent.get(key) != new}
        if news and not self._sent:
            self._traffic_before = _workers_traffic(client) | self._traffic_before
        for option, fields in news.items():
            client.register_plugin(StoreConfiguration(option, fields))
            self._sent[option] = fields

    def traffic(self, client: Client | None) -> Traffic:
        """What the driver and the living workers have read from stores since the run began."""
        now = _workers_traffic(client) if client and self._sent else {}
        now.update([_process_traffic()])
        before = [self._traffic_before.get(process, Traffic()) for process in now]
        return Traffic(
            sum(each.local for each in now.values()) - sum(each.local for each in before),
            sum(each.total for each in now.values()) - sum(each.total for each in before),
        )

    def hosts_of(self, item: Any) -> set[str]:
        """Those that hold most of the item's input."""
        held: Counter[str] = Counter()
        for url, start, stop in _spans(item):
            chunks = self._chunks_of(url)
            for chunk in chunks[bisect_right(chunks, start, key=lambda chunk: chunk.stop) :]:
                if chunk.start >= stop:
                    break
                shared = min(stop, chunk.stop) - max(start, chunk.start)
                held.update(dict.fromkeys(chunk.hosts, shared))
        enough = _GOOD_SHARE * max(held.values(), default=0)
        return {host for host, size in held.items() if size >= enough}

    def _chunks_of(self, url: str) -> list[Location]:
        if url not in self._locations:
            self._locations[url] = []
            # A file that cannot be read is for its task to report.
            with contextlib.suppress(OSError):
                if url.startswith(f"{PROTOCOL}://"):
                    self._locations[url] = fsspec.filesystem(PROTOCOL).locations(url)
        return self._locations[url]


def on_hosts(client: Client, build: Callable[[], Bag], hosts: Sequence[set[str]]) -> Bag:
    """The bag that `build` maps, whose task for each partition prefers that partition's hosts."""
    workers = _workers_by_host(client)
    preferred: dict[Key, list[str]] = {}
    with dask.annotate(workers=preferred.get, allow_other_workers=True):
        bag = build()
    for place, names in enumerate(hosts):
        if addresses := [address for name in names for address in workers[name]]:
            preferred[bag.name, place] = addresses
    return bag


def _spans(item: Any) -> Iterator[Span]:
    if hasattr(item, "stored_spans"):
        yield from item.stored_spans()
    elif isinstance(item, tuple | list):
        for part in item:
            yield from _spans(part)


def _workers_by_host(client: Client) -> dict[str, list[str]]:
    workers = defaultdict(list)
    for address, host in client.run(this_host, on_error="ignore").items():
        workers[host].append(address)
    return workers


def _process_traffic() -> tuple[str, Traffic]:
    return process_tag(), traffic_so_far()


def _workers_traffic(client: Client) -> dict[str, Traffic]:
    return dict(client.run(_process_traffic, on_error="ignore").values())
