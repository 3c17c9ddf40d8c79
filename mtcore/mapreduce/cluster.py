"""Starting a Dask cluster on this machine, or joining one."""

import contextlib
import ctypes
import logging
import multiprocessing
import os
import signal
from collections.abc import Iterator
from multiprocessing import resource_tracker
from typing import Any

import dask
import psutil
from distributed import Client, LocalCluster, Security, WorkerPlugin
from distributed.utils import silence_logging_cmgr

from storage.errors import MtflowsError
from storage.tables.cache import IDLE_WORKER_BYTES, limit_cache

CONNECT_SECONDS = 20
WORKER_WAIT_SECONDS = 300

_GUARD = "A program must start its work under `if __name__ == '__main__':`, as workers import it."
_STARTED_IN: dict[str, int] = {}
_LOCAL_SETTINGS = {
    # Tasks bound their own memory, and a worker paused by unmanaged memory never resumes.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # This timer only measures how late the event loop is, and each tick takes the GIL from a task.
    "distributed.admin.tick.interval": "500ms",
    # Compiling and users' own Python can hold the GIL, and so the heartbeat, for long.
    "distributed.scheduler.worker-ttl": None,
    "distributed.comm.timeouts.connect": "120s",
    # Dask's trim threshold makes glibc map every array afresh, and page faults then take a third
    # of a worker's time. Larger arrays than this are still mapped, in huge pages.
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 4 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_TOP_PAD_": 16 << 20,
    "distributed.admin.large-graph-warning-threshold": "1GB",
}


def check_main_guard() -> None:
    """End a new worker that is running its parent's program again, before it does any harm."""
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        raise SystemExit(_GUARD)


def check_not_forked() -> None:
    """Dask keeps threads for the life of a process. A forked child would wait for them for ever."""
    if _STARTED_IN.setdefault("process", os.getpid()) != os.getpid():
        raise MtflowsError(
            "This process was forked from one that had already trained or run a job, and Dask "
            "cannot start workers in it. Start it with multiprocessing.get_context('spawn')."
        )


def _plain_security() -> Security:
    """A TLS configuration is for a cluster's network. Local workers talk over loopback."""
    files = [
        f"tls_{role}_{part}"
        for role in ("client", "scheduler", "worker")
        for part in ("key", "cert")
    ]
    return Security(require_encryption=False, tls_ca_file=None, **dict.fromkeys(files))


@contextlib.contextmanager
def local_client(workers: int, processes: bool, memory: int | None) -> Iterator[Client]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        with _starting_processes() if processes else contextlib.nullcontext():
            cluster = stack.enter_context(
                LocalCluster(
                    n_workers=workers if processes else 1,
                    threads_per_worker=1 if processes else workers,
                    processes=processes,
                    memory_limit=memory,
                    host="127.0.0.1",
                    protocol="tcp://",
                    security=_plain_security(),
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                    silence_logs=logging.CRITICAL,
                )
            )
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextlib.contextmanager
def _starting_processes() -> Iterator[None]:
    """Workers started here inherit a blocked SIGINT, so only the driver answers Ctrl-C."""
    # The tracker unblocks the signal when it starts, so it must start first.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    except RuntimeError as error:
        raise MtflowsError(f"The worker processes did not start. {_GUARD}") from error
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def remote_client(scheduler: str | Client) -> Iterator[Client]:
    """A client that is given stays its owner's, and stays open."""
    if isinstance(scheduler, Client):
        yield _with_workers(scheduler)
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise MtflowsError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. "
            "Start one with `dask scheduler`, or leave out --scheduler."
        ) from None
    # While it redials a lost scheduler, Dask logs tracebacks. The run ends with one message.
    with silence_logging_cmgr(logging.CRITICAL), client:
        yield _with_workers(client)


def _with_workers(client: Client) -> Client:
    if not client.nthreads():
        logging.getLogger("mtflows").info("Waiting for a worker to join the scheduler.")
        # A cluster that scales with its load starts none until it has a task.
        wanted = client.submit(int, pure=False)
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise no_workers(client.scheduler.address) from None
        finally:
            wanted.release()
    return client


def release_free_memory() -> None:
    """glibc keeps what a stage's threads have freed, which would add to the next stage's peak."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def no_workers(address: str) -> MtflowsError:
    return MtflowsError(
        f"The scheduler at {address} has no workers. Start some with `dask worker {address}`, "
        "and run this again to resume."
    )


def workers_of(client: Client) -> list[dict[str, Any]]:
    return list(client.scheduler_info(n_workers=-1).get("workers", {}).values())


class WorkerMemory(WorkerPlugin):
    """Keeps room for a task in every worker process, those that start later too."""

    name = "mtflows-worker-memory"

    def __init__(self, task_bytes: int) -> None:
        self.task_bytes = task_bytes

    def setup(self, worker: Any) -> None:
        limit_cache(self.task_bytes // 4)

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        most = IDLE_WORKER_BYTES + self.task_bytes // 2
        if finish == "executing" and psutil.Process().memory_info().rss > most:
            release_free_memory()
