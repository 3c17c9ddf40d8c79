"""Timing a whole command, with the memory of all its processes."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

MTFLOWS = [sys.executable, "-m", "flows"]
COMPARISON = ["Work", "mtflows", "Peer", "The peer's cost", "Speed ratio"]
_SAMPLE_SECONDS = 0.2


class Measurement(NamedTuple):
    """`peak_bytes` is the sampled sum of all processes' RSS, or the largest one's exact peak."""

    seconds: float
    peak_bytes: int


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
    return Measurement(seconds, max(*sums, usage.ru_maxrss * 1024))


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


def flow(name: str, *flags: Any, out: Path) -> Measurement:
    """Run a flow with --direct, from nothing."""
    shutil.rmtree(out, ignore_errors=True)
    return measure([*MTFLOWS, name, "--direct", *flags, "--out", out])


def quickest(run: Callable[[], Measurement], repeats: int = 2) -> Measurement:
    """The best of a few runs. The first also warms the JIT cache and the page cache."""
    return min(run() for _ in range(repeats))


def beside(work: str, ours: Measurement, peer: str, theirs: Measurement) -> list[str]:
    """A row for a table with the header COMPARISON."""
    costs = [f"{each.seconds:.1f} s, {each.peak_bytes / 1e6:,.0f} MB" for each in (ours, theirs)]
    return [work, costs[0], peer, costs[1], f"{theirs.seconds / ours.seconds:.2f}"]


def in_turn(*runs: Measurement) -> Measurement:
    """The cost of commands that ran one after another."""
    seconds, peaks = zip(*runs, strict=True)
    return Measurement(sum(seconds), max(peaks))


def output_of(*arguments: Any, stdin: str = "") -> str:
    command = [*MTFLOWS, *map(str, arguments)]
    return subprocess.check_output(command, input=stdin, encoding="utf-8")


def digest_of(artifact: Path, *flags: str, program: Sequence[str] = MTFLOWS) -> str:
    """Of an artifact's export, which may be too large to hold."""
    with subprocess.Popen(
        [*program, "export", str(artifact), *flags], stdout=subprocess.PIPE
    ) as run:
        digest = hashlib.file_digest(run.stdout, "sha256").hexdigest()
    if run.returncode:
        raise RuntimeError(f"{artifact} could not be exported.")
    return digest


def lines_of(url: Any) -> list[str]:
    from mtcore.inputs.lines import read_lines

    return [line for batch in read_lines(str(url)) for line in batch.to_strings()]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path
