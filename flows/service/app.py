"""Puts the routes behind the guards, and serves them until Ctrl-C."""

import contextlib
import logging
import socket

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from flows.service.connections import Connection, allow_many_files
from flows.service.documents import Unfit
from flows.service.editor import Editor
from flows.service.guards import (
    BoundedBodies,
    Lingering,
    OwnSitesOnly,
    SingleSlashes,
    WhileClientWaits,
)
from flows.service.protocol import Protocol
from flows.service.queues import Queues
from flows.service.settings import Settings, refusal
from flows.service.systems import Systems
from storage.errors import InputError, MtflowsError, UsageError

_GRACE_SECONDS = 5

log = logging.getLogger("mtflows")


def application(systems: Systems, queues: Queues, settings: Settings) -> ASGIApp:
    # FastAPI's own pages load scripts from other hosts, and its traces could hold a key.
    app = FastAPI(
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    protocol = Protocol(systems, queues, settings)
    protocol.add_to(app)
    Editor(protocol, systems, queues, settings).add_to(app)
    for kind in HTTPException, MtflowsError, OSError, ClientDisconnect, Exception:
        app.add_exception_handler(kind, _answer_failure)
    shared = CORSMiddleware(
        BoundedBodies(app, settings),
        allow_origins=settings.origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
    )
    return Lingering(WhileClientWaits(SingleSlashes(OwnSitesOnly(shared, settings))))


async def _answer_failure(request: Request, error: Exception) -> Response:
    """A fault of the server's is told only in its log, since the message may name its files."""
    if isinstance(error, HTTPException):
        return refusal(error)
    if isinstance(error, Unfit):
        return refusal(HTTPException(400, str(error)), faults=error.faults)
    if isinstance(error, UsageError | InputError | ClientDisconnect):
        return refusal(HTTPException(400, str(error)))
    log.warning("A call of %s failed: %s", request.url.path, error)
    return refusal(HTTPException(500, "The service could not do this. Its log says why."))


def server(systems: Systems, settings: Settings) -> uvicorn.Server:
    queues = Queues()
    config = uvicorn.Config(
        application(systems, queues, settings),
        http=Connection,
        log_level="error",
        access_log=False,  # A query may hold a key or a text.
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return _Server(config, queues)


def serve(systems: Systems, settings: Settings, listener: socket.socket, url: str) -> None:
    for served in systems.all:
        served.last.answer(["a b"])  # The first client should not wait for kernels to load.
    allow_many_files()
    learning = "It learns what is saved" if settings.learn else "It writes nothing"
    with contextlib.suppress(KeyboardInterrupt):
        log.info("Translating %s at %s", systems, url)
        log.info("%s. Ctrl-C stops.", learning)
        server(systems, settings).run([listener])
    log.info("Stopped.")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, queues: Queues) -> None:
        super().__init__(config)
        self._queues = queues

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._queues.stop()
        # It would print a traceback for each client that is still sending.
        logging.getLogger("uvicorn.error").disabled = True
        await super().shutdown(sockets)
