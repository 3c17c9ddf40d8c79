"""Waiting for tasks, with plain errors when the cluster fails."""

import contextlib
import gc
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker, wait
from distributed.comm import CommClosedError
from distributed.worker import thread_state

from storage.errors import MtflowsError

POLL_SECONDS = 0.25
_SETTLE_SECONDS = 10
_LONG_SECONDS = 3


def wait_for(client: Client, futures: Sequence[Future], tick: Callable[[int], None]) -> None:
    """Call `tick` with the number done until all are. A failure or interrupt cancels the rest."""
    try:
        pending, started = list(futures), time.monotonic()
        while pending:
            tick(len(futures) - len(pending))
            with contextlib.suppress(TimeoutError), client.as_current():
                wait(pending, timeout=POLL_SECONDS)
            for future in pending:
                if future.status in ("error", "cancelled"):
                    future.result()
            pending = [future for future in futures if future.status != "finished"]
        tick(len(futures))
        # Each timeout leaves a cycle of frames, which would keep the futures' results alive, and
        # have them computed again if their worker died. In a long wait, some reach the oldest
        # generation.
        gc.collect(2 if time.monotonic() - started > _LONG_SECONDS else 1)
    except BaseException:
        if client.status == "running":
            with contextlib.suppress(OSError):
                _cancel(client, futures)
        raise


def _cancel(client: Client, futures: Sequence[Future]) -> None:
    """A thread cannot be stopped, so let running tasks end before their folders are swept."""
    client.cancel(futures)
    deadline = time.monotonic() + _SETTLE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.05)
        if not any(client.run(_has_cancelled_tasks, on_error="ignore").values()):
            return


def check_wanted() -> None:
    """End a task whose run has failed or was interrupted."""
    state = get_worker().state.tasks.get(thread_state.key)
    if state is None or state.state == "cancelled":
        raise MtflowsError("The run was stopped.")


def _has_cancelled_tasks(dask_worker: Any) -> bool:
    return any(task.state == "cancelled" for task in dask_worker.state.executing)


@contextlib.contextmanager
def explaining_failures(client: Client) -> Iterator[None]:
    address = client.scheduler.address if client.scheduler else "its address"
    try:
        yield
    except KilledWorker:
        raise MtflowsError(
            "Workers died again and again on one task, most likely for lack of memory. "
            "Raise --memory, and run this again to resume."
        ) from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise MtflowsError(
            f"The Dask scheduler at {address} was lost. Start it again, and run this again "
            "to resume."
        ) from None
