"""Starting a Prefect server, and finding the one that a run should report to."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
from filelock import FileLock

from flows.listening import listen
from flows.prefect.environment import prefect_home, unpacked_ui
from flows.prefect.owner import is_alive, this_process
from storage.errors import MtflowsError

START_SECONDS = 300
_STOP_SECONDS = 15
_LOG_TAIL = 2000


class Server:
    """A server in a process of its own, which starts while the caller does other work."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0, temporary: bool = True) -> None:
        listener, self.url = listen(host, port)
        self.api_url = f"{self.url}/api"
        home = prefect_home()
        self._log = home / "mtflows-server.log"
        settings = {
            "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.url,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_ENABLED": str(not temporary),
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(unpacked_ui()),
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
            "PREFECT_API_URL": self.api_url,
        }
        command = [sys.executable, "-m", "flows.prefect.ui.app", str(listener.fileno())]
        # Two servers must not create the database at once.
        self._starting = FileLock(home / "mtflows-server.lock")
        self._starting.acquire()
        with listener, self._log.open("wb") as output:
            self._process = subprocess.Popen(
                [*command, "temporary" if temporary else "lasting"],
                env=os.environ | settings,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[listener.fileno()],
                # Ctrl-C must leave it time to record how the run ended.
                start_new_session=True,
            )

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_healthy(self.api_url):
            if self._process.poll() is not None or time.monotonic() > deadline:
                tail = self._log.read_text(errors="replace")[-_LOG_TAIL:]
                raise MtflowsError(
                    f"Prefect's server did not start. A flow runs without it with --direct. "
                    f"{self._log} ends with:\n{tail}"
                )
            time.sleep(0.1)
        self._starting.release()

    def stop(self) -> None:
        patience = 0 if self._starting.is_locked else _STOP_SECONDS
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=patience)
        self._process.kill()
        self._process.wait()
        self._starting.release()


def is_healthy(api_url: str) -> bool:
    try:
        return httpx.get(f"{api_url}/health", timeout=2, trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False


def _notice() -> Path:
    return prefect_home() / "mtflows-serve.json"


@contextlib.contextmanager
def announced(server: Server) -> Iterator[None]:
    """Let this user's ad hoc runs find the server."""
    _notice().write_text(json.dumps({"api_url": server.api_url, "process": this_process()}))
    try:
        yield
    finally:
        _notice().unlink(missing_ok=True)


def announced_url() -> str | None:
    """The API of a `serve` that is running. Another program may have the port of a dead one."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        notice = json.loads(_notice().read_text())
        if is_alive(notice["process"]):
            return notice["api_url"] if is_healthy(notice["api_url"]) else None
    return None
