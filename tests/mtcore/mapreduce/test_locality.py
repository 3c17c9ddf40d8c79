"""A cluster whose workers are on hosts of their own, and have never heard of the store."""

import os

import fsspec
import pytest
from distributed import LocalCluster

from mtcore.corpus.text import scan
from mtcore.mapreduce.engine import Engine
from storage.chunkfs.layout import this_host
from tests.chunk_store import new_store

__all__ = ["new_store"]

LINE = b"x" * 63 + b"\n"
CHUNK = 1 << 20


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    unconfigured = {"FSSPEC_CONFIG_DIR": str(tmp_path_factory.mktemp("no-stores"))}
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        env=unconfigured,
    ) as cluster:
        with cluster.get_client() as client:
            for host, worker in zip("ab", client.nthreads(), strict=True):
                client.run(
                    lambda name: os.environ.update(MTFLOWS_HOST=name), host, workers=[worker]
                )
        # An idle worker may take a task that prefers another, which would blur the counts.
        cluster.sync(cluster.scheduler.extensions["stealing"].stop)
        yield cluster.scheduler_address


def write_text(store):
    url = f"{store.url}/text"
    fsspec.filesystem("chunkfs").pipe_file(url, LINE * (12 * CHUNK // len(LINE)))
    return url


@pytest.mark.parametrize("shares_a_value", [False, True])
def test_map_tasks_run_on_the_hosts_that_hold_their_blocks(new_store, scheduler, shares_a_value):
    url = write_text(new_store(2, replicas=1, chunk_bytes=CHUNK, hosts="ab"))
    holders = [chunk.hosts[0] for chunk in fsspec.filesystem("chunkfs").locations(url)]
    with Engine(scheduler=scheduler) as engine:
        text = scan(engine, [url])
        before = engine.traffic()
        extra = [engine.share(0)] if shares_a_value else []
        rows = engine.bag(text.blocks(CHUNK)).map(lambda block, *_: block.read().rows, *extra)
        found = engine.gather(rows.map(lambda count: (this_host(), count)), "Reading")
        after = engine.traffic()
    assert found == [(host, CHUNK // len(LINE)) for host in holders]
    assert after.local - before.local == after.total - before.total == 12 * CHUNK


def test_blocks_on_hosts_with_no_worker_are_read_from_afar(new_store, scheduler):
    url = write_text(new_store(2, replicas=1, chunk_bytes=CHUNK, hosts="yz"))
    with Engine(scheduler=scheduler) as engine:
        assert scan(engine, [url]).size == 12 * CHUNK
        traffic = engine.traffic()
    assert traffic.local == 0 and traffic.total >= 12 * CHUNK
