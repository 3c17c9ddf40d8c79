"""Runs a user's command as a filter, by the protocol of Hadoop streaming.

One loop serves all three pipes, so the command may read, write and complain in any order and
amount without a deadlock.
"""

import atexit
import contextlib
import logging
import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import psutil

from mtcore.mapreduce.waiting import check_wanted
from mtcore.toolkit.jobs.task import Task, TaskError
from storage.errors import UsageError
from storage.fs.files import Buffer

PIPE_BYTES = 1 << 18
TAIL_BYTES = 2000
TICK_SECONDS = 0.2
STATUS_SECONDS = 1.0

_REPORT = re.compile(rb"^reporter:(counter|status):(.*)\n", re.MULTILINE)
_SHELL_WORDS = {"|", "||", "&&", ">", ">>", "<", "2>", "2>&1"}
_running: set[subprocess.Popen[bytes]] = set()

log = logging.getLogger("mtflows")


class Command(NamedTuple):
    """A mapper, combiner or reducer, with all of its environment that is not the worker's."""

    role: str
    line: str
    environment: Mapping[str, str]
    check_status: bool = True

    def __str__(self) -> str:
        return f"The {self.role} `{self.line}`"


def split_command(role: str, command: str) -> list[str]:
    """The words of a command, as `shlex.split` finds them."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"The {role} `{command}` can't be split into words: {error}.") from None
    if not words:
        raise UsageError(f"The {role} is an empty command. Name a program, such as `cat`.")
    return words


def pipe(command: Command, chunks: Iterable[Buffer], task: Task) -> Iterator[bytes]:
    """Feed `chunks` to the command, and yield its output in pieces that may end inside a line."""
    errors = _StandardError(command.role, task.counters)
    process = _start(command, task.folder)
    _running.add(process)
    try:
        yield from _exchange(process, iter(chunks), errors, task)
        status = process.returncode
    except subprocess.TimeoutExpired as expired:
        raise TaskError(
            f"{command} timed out: it read and wrote nothing for {expired.timeout:g} s. If it "
            "needs longer, raise --timeout, or have it print `reporter:status:...` lines to "
            f"standard error.{errors.ending()}"
        ) from None
    finally:
        _stop(process)
    if status and command.check_status:
        raise TaskError(f"{command} {_fate(status)}.{_hint(command.line, status)}{errors.ending()}")
    if errors.ending():
        task.remarks = f"{command} of task {task.index} succeeded.{errors.ending()}"


def _start(command: Command, folder: str) -> subprocess.Popen[bytes]:
    program, *arguments = split_command(command.role, command.line)
    environment = {**os.environ, "PWD": folder, **command.environment}
    # As in Hadoop, a shipped script is found before a program of the same name on the path.
    found = (
        shutil.which(os.path.join(folder, program))
        or shutil.which(program, path=environment.get("PATH"))
        or shutil.which(os.path.join(folder, os.path.basename(program)))
    )
    try:
        return subprocess.Popen(
            [os.path.abspath(found) if found else program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pipesize=PIPE_BYTES,
            cwd=folder,
            env=environment,
        )
    except OSError as error:
        raise TaskError(
            f"{command} can't be started: {error.strerror}. A script must be shipped with --file, "
            "and must either be run by its interpreter, as in `python3 mapper.py`, or begin with "
            "a #! line that names one and doesn't end in a carriage return."
        ) from None


def _exchange(
    process: subprocess.Popen[bytes],
    chunks: Iterator[Buffer],
    errors: "_StandardError",
    task: Task,
) -> Iterator[bytes]:
    """Move bytes until the command has closed its output and ended."""
    assert process.stdin and process.stdout and process.stderr
    os.set_blocking(process.stdin.fileno(), False)
    unsent: memoryview | None = memoryview(b"")
    timeout = task.plan.settings.timeout
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        last_sign = time.monotonic()
        while selector.get_map() or not _ends_soon(process):
            ready = selector.select(TICK_SECONDS if selector.get_map() else 0)
            for key, _ in ready:
                if unsent is not None and key.fileobj is process.stdin:
                    if (unsent := _send(key.fd, unsent, chunks)) is None:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif not (data := os.read(key.fd, PIPE_BYTES)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stdout:
                    yield data
                else:
                    errors.take(data)
            if ready:
                last_sign = time.monotonic()
            elif timeout and time.monotonic() - last_sign > timeout:
                raise subprocess.TimeoutExpired(process.args, timeout)
            check_wanted()
    errors.take(b"\n")


def _send(pipe: int, unsent: memoryview, chunks: Iterator[Buffer]) -> memoryview | None:
    """Write what the pipe takes. Returns the rest of the chunk, or None after the last."""
    if not unsent:
        if (chunk := next(chunks, None)) is None:
            return None
        unsent = chunk.data if isinstance(chunk, np.ndarray) else memoryview(chunk)
    try:
        return unsent[os.write(pipe, unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        # A command such as `head` needs no more. Its exit status says whether all is well.
        return None


def _ends_soon(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(TICK_SECONDS)
    return process.returncode is not None


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the command and whatever it started, and close its pipes."""
    if process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            for member in [parent, *parent.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
    with process:
        _running.discard(process)


@atexit.register
def _stop_all() -> None:
    for process in list(_running):
        _stop(process)


def _fate(status: int) -> str:
    if status > 0:
        return f"ended with exit status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def _hint(line: str, status: int) -> str:
    words = shlex.split(line)
    if not _SHELL_WORDS.isdisjoint(words):
        return " Commands run with no shell: for pipes and redirections, write `sh -c '...'`."
    if status == 1 and os.path.basename(words[0]).endswith("grep"):
        return (
            " That is what grep does when no line of a block matches: "
            "add -D stream.non.zero.exit.is.failure=false."
        )
    return ""


class _StandardError:
    """Takes counters and status from a command's standard error, and keeps the end of the rest."""

    def __init__(self, role: str, counters: Counter[str]) -> None:
        self._role = role
        self._counters = counters
        self._open_line = b""
        self._tail = b""
        self._next_status = 0.0

    def take(self, data: bytes) -> None:
        lines, newline, rest = (self._open_line + data).rpartition(b"\n")
        self._open_line = rest[-TAIL_BYTES:]
        lines += newline
        if b"reporter:" in lines:
            lines = _REPORT.sub(self._report, lines)
        self._tail = (self._tail + lines)[-TAIL_BYTES:]

    def ending(self) -> str:
        text = (self._tail + self._open_line)[-TAIL_BYTES:].decode(errors="replace").strip()
        return f"\nThe end of its standard error:\n{text}" if text else ""

    def _report(self, match: re.Match[bytes]) -> bytes:
        message = match[2].decode(errors="replace").strip()
        if match[1] == b"status":
            if time.monotonic() >= self._next_status:
                self._next_status = time.monotonic() + STATUS_SECONDS
                log.info("Status of the %s: %s", self._role, message)
            return b""
        try:
            group, name, amount = message.split(",")
            self._counters[f"{group}.{name}"] += int(amount)
        except ValueError:
            return match[0]
        return b""
