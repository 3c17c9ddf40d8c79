"""The `serve` tool."""

from contextlib import ExitStack

from pydantic import Field

from flows.flags.base import ToolParameters, Url
from storage.errors import UsageError


class Parameters(ToolParameters):
    """Start the Prefect server and UI, with every flow deployed and every schedule active.

    With PREFECT_API_URL set, it deploys to that server instead. Ctrl-C stops all that it started.
    """

    configs: Url | None = Field(
        None, description="A folder of TOML files to deploy. Default: configs, if there is one."
    )
    port: int = Field(4200, ge=0, le=65535, description="Of the UI. 0 takes a free one.")
    host: str = Field(
        "127.0.0.1",
        description="The address to listen on. Any but loopback needs a password in "
        "PREFECT_SERVER_API_AUTH_STRING.",
    )


EXAMPLE = "mtflows serve --configs configs"


def run(parameters: Parameters) -> None:
    import contextlib
    import logging
    import os

    from flows.prefect import owner
    from flows.prefect.deploying.presets import read_presets
    from flows.prefect.environment import set_defaults
    from storage.fs import files

    if parameters.configs and not _is_folder(parameters.configs):
        raise UsageError(f"{parameters.configs} is not a folder of TOML files. Check --configs.")
    folder = parameters.configs or files.absolute("configs")
    presets = read_presets(folder)
    set_defaults()
    from flows.prefect.deploying import deployments, runner

    log, plans = logging.getLogger("mtflows"), deployments.plan(presets)
    os.environ[owner.SERVE_VARIABLE] = owner.this_process()
    with contextlib.suppress(KeyboardInterrupt), ExitStack() as stack:
        address = _connect(parameters, stack)
        served = stack.enter_context(deployments.deployed(plans, folder))
        log.info("Serving %d deployments at %s. Ctrl-C stops.", len(served.names), address)
        runner.run_deployments(served)
    log.info("Stopped.")


def _is_folder(url: str) -> bool:
    from storage.fs import files

    filesystem, path = files.locate(url)
    return bool(files.children(url) or filesystem.isdir(path))


def _connect(parameters: Parameters, stack: ExitStack) -> str:
    """To the configured server, or to one that starts now. Gives the address to show."""
    import logging
    import os

    from flows.listening import is_loopback
    from flows.prefect.connection import configured_url, connected, password
    from flows.prefect.results import ADDRESS_VARIABLE
    from flows.prefect.ui.downloads import serving_downloads
    from flows.prefect.ui.process import Server, announced

    configured, host = configured_url(), parameters.host
    secret = password(own=not configured)
    if configured:
        stack.enter_context(connected(configured, own=False))
        # With no password, results are for this machine alone.
        downloads = serving_downloads(host if secret or is_loopback(host) else "127.0.0.1", secret)
        os.environ[ADDRESS_VARIABLE] = stack.enter_context(downloads)
        return configured
    if not (is_loopback(host) or secret):
        raise UsageError(
            f"Anyone who reaches {host} could run commands here. Set "
            "PREFECT_SERVER_API_AUTH_STRING to user:password, or leave out --host."
        )
    logging.getLogger("mtflows").info(
        "Starting the Prefect server. The first start creates its database."
    )
    server = Server(host, parameters.port, temporary=False)
    stack.callback(server.stop)
    server.wait()
    # With a password, ad hoc runs reach the same database through a server of their own.
    if not secret:
        stack.enter_context(announced(server))
    stack.enter_context(connected(server.api_url, own=True))
    return f"{server.url}/v2/deployments"
