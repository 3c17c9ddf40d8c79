"""Timing a whole command, with the memory of all its processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import psutil

MTFLOWS = [sys.executable, "-m", "flows"]
_SAMPLE_SECONDS = 0.2


class Measurement(NamedTuple):
    """`peak_bytes` is the sampled sum of all processes' RSS. The largest one's peak is exact."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    largest_process_bytes: int


def measure(
    command: Sequence[Any] | str, stdin: Any = None, stdout: Any = None, **options: Any
) -> Measurement:
    """Run a list of arguments, or a string in bash. `stdin` and `stdout` are paths or files."""
    if isinstance(command, str):
        command = ["bash", "-o", "pipefail", "-c", command]
    with contextlib.ExitStack() as stack:

        def opened(file: Any, mode: str) -> Any:
            if file is None or isinstance(file, str | os.PathLike):
                return stack.enter_context(open(file or os.devnull, mode))
            return file

        log = stack.enter_context(tempfile.TemporaryFile())
        options.setdefault("stderr", log)
        streams = {"stdin": opened(stdin, "rb"), "stdout": opened(stdout, "wb")}
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), **streams, **options)
        ended, sums = threading.Event(), [0]
        threading.Thread(target=_sample, args=(process.pid, ended, sums), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()[-3000:].decode(errors='replace')}")
    largest = usage.ru_maxrss * 1024
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, max(*sums, largest), largest)


def _sample(pid: int, ended: threading.Event, sums: list[int]) -> None:
    while not ended.wait(_SAMPLE_SECONDS):
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(pid)
            family = [parent, *parent.children(recursive=True)]
            sums.append(sum(each.memory_info().rss for each in family))


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """Print Markdown."""
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
