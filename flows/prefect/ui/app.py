"""The server's process: Prefect's own application, with checked forms and results to download.

It is handed a listening socket, and it ends when its standard input closes. So it never outlives
the command that started it, even one that is killed.
"""

import socket
import sys
import threading
from typing import Any

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.middleware import Middleware
from starlette.routing import Mount

from flows.listening import is_loopback
from flows.prefect.environment import unpacked_ui
from flows.prefect.ui.downloads import Downloads
from flows.prefect.ui.guards import OwnSiteOnly
from flows.prefect.ui.page import keep_logs_fresh
from flows.prefect.ui.submissions import CheckedForms, RetryWhenBusy

_GRACE_SECONDS = 3


def main(descriptor: int, temporary: bool) -> None:
    listener = socket.socket(fileno=descriptor)
    app: Any = create_app(ephemeral=temporary, final=True)
    if not temporary:
        keep_logs_fresh(unpacked_ui())
    api: Any = next(r.app for r in app.routes if isinstance(r, Mount) and r.path == "/api")
    # Last in the list is innermost, behind the checks of the password and the CSRF token.
    api.user_middleware.append(Middleware(CheckedForms))
    app = Downloads(RetryWhenBusy(app), get_current_settings().server.api.auth_string)
    guarded = OwnSiteOnly(app, is_loopback(listener.getsockname()[0]))
    config = uvicorn.Config(
        guarded, log_level="error", lifespan="on", timeout_graceful_shutdown=_GRACE_SECONDS
    )
    server = uvicorn.Server(config)

    def end_with_parent() -> None:
        sys.stdin.buffer.raw.read()  # type: ignore[union-attr]
        server.should_exit = True

    threading.Thread(target=end_with_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
