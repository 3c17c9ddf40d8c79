import gc
import multiprocessing
import os
import time

import dask
import yaml

from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.waiting import POLL_SECONDS
from storage.errors import MtflowsError
from tests.cluster import wait_until


def test_slow_results_are_let_go_without_waiting_for_the_collector(engine):
    gc.disable()
    try:
        slow = engine.bag([2 * POLL_SECONDS]).map(time.sleep)
        assert engine.gather(slow, "Sleeping") == [None]
        wait_until(lambda: not any("sleep" in str(key) for key in engine.client.who_has()), 20)
    finally:
        gc.enable()


def process_of_tasks(engine):
    return engine.gather(engine.bag([0]).map(lambda _: os.getpid()), "test")[0]


def test_processes_take_over_from_threads_even_with_the_manuals_tls_settings(request):
    manual = (request.config.rootpath / "docs/cluster.md").read_text()
    tls = yaml.safe_load(manual.partition("```yaml")[2].partition("```")[0])
    with dask.config.set(dask.config.merge(dask.config.config, tls)), Engine(workers=1) as engine:
        assert process_of_tasks(engine) == os.getpid()
        engine.use_processes()
        assert process_of_tasks(engine) != os.getpid() and not engine.in_process


def test_a_child_forked_after_work_is_refused_at_once(engine):
    def child():
        try:
            process_of_tasks(Engine())
        except MtflowsError as error:
            os._exit(7 * ("spawn" in str(error)))

    process_of_tasks(engine)
    forked = multiprocessing.get_context("fork").Process(target=child)
    forked.start()
    forked.join(60)
    forked.kill()
    assert forked.exitcode == 7
