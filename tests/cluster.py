"""A Dask scheduler and workers on loopback, each a process of its own."""

import json
import subprocess
import sys
import time

import psutil
from distributed import Client

DASK = [sys.executable, "-m", "dask"]


def wait_until(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "What the test waits for did not happen."
        time.sleep(pause)
    return found


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Cluster:
    def __init__(self, folder, workers=2, scheduler_flags=(), worker_flags=()):
        folder.mkdir(exist_ok=True)
        self._folder, self._worker_flags, self.workers = folder, worker_flags, []
        notice = folder / "scheduler.json"
        flags = "--port", 0, "--scheduler-file", notice, *scheduler_flags
        self.scheduler = self._start("scheduler", *flags)
        wait_until(lambda: notice.exists() and notice.read_text().endswith("}"))
        self.address = json.loads(notice.read_text())["address"]
        for _ in range(workers):
            self.add_worker()

    def _start(self, *arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        with open(self._folder / "log", "ab") as log:
            command = [*DASK, *map(str, arguments), *local]
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)

    def add_worker(self):
        flags = "--no-nanny", "--nthreads", 1, "--local-directory", self._folder
        self.workers.append(self._start("worker", self.address, *flags, *self._worker_flags))

    def client(self):
        client = Client(self.address, set_as_default=False)
        client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), 120)
        return client

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()
