"""The process that a run depends on, so that a run whose process is gone can be told."""

import os
import socket

import psutil

# The label of a flow run, and the variable by which `serve` names itself to its runs.
LABEL = "mtflows.process"
SERVE_VARIABLE = "MTFLOWS_SERVE_PROCESS"


def this_process() -> str:
    """A process's id is used again after it ends, so its start goes with it."""
    return f"{socket.gethostname()} {os.getpid()} {psutil.Process().create_time():.0f}"


def is_alive(name: str) -> bool:
    """A process on another host may be, for all that this one can see."""
    host, pid, started = name.rsplit(" ", 2)
    if host != socket.gethostname():
        return True
    try:
        process = psutil.Process(int(pid))
        same = abs(process.create_time() - float(started)) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
