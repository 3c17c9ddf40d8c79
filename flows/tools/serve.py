"""The `serve` tool."""

from pydantic import Field

from flows.parameters.base import ToolParameters, Url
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

    from flows.orchestration.environment import set_defaults
    from flows.orchestration.presets import read_presets
    from storage.fs import files

    if parameters.configs and not files.children(parameters.configs):
        raise UsageError(f"{parameters.configs} is not a folder of TOML files. Check --configs.")
    presets = read_presets(parameters.configs or files.absolute("configs"))
    set_defaults()
    from flows.orchestration.app import is_loopback
    from flows.orchestration.connection import configured_url, connected, has_password
    from flows.orchestration.deployments import deployments, run_deployments
    from flows.orchestration.server import Server, announced

    log, deployed = logging.getLogger("mtflows"), deployments(presets)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        address = api_url = configured_url()
        if api_url is None:
            if not (is_loopback(parameters.host) or has_password()):
                raise UsageError(
                    f"Anyone who reaches {parameters.host} could run commands here. Set "
                    "PREFECT_SERVER_API_AUTH_STRING to user:password, or leave out --host."
                )
            log.info("Starting the Prefect server. The first start creates its database.")
            server = Server(parameters.host, parameters.port, temporary=False)
            stack.callback(server.stop)
            server.wait()
            # With a password, ad hoc runs reach the same database through a server of their own.
            if not has_password():
                stack.enter_context(announced(server))
            address, api_url = f"{server.url}/v2/deployments", server.api_url
        stack.enter_context(connected(api_url, own=address != api_url))

        def ready() -> None:
            for preset in presets:
                when = "on its schedule" if preset.schedule else "on request"
                log.info("%s runs %s %s.", preset.name, preset.flow, when)
            log.info("Serving %d deployments at %s. Ctrl-C stops.", len(deployed), address)

        run_deployments(deployed, ready)
    log.info("Stopped.")
