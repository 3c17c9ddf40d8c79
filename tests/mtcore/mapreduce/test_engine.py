import gc
import time

from mtcore.mapreduce.waiting import POLL_SECONDS
from tests.cluster import wait_until


def test_slow_results_are_let_go_without_waiting_for_the_collector(engine):
    gc.disable()
    try:
        slow = engine.bag([2 * POLL_SECONDS]).map(time.sleep)
        assert engine.gather(slow, "Sleeping") == [None]
        wait_until(lambda: not any("sleep" in str(key) for key in engine.client.who_has()), 20)
    finally:
        gc.enable()
