"""A run from the command line: on the configured server, a running `serve`, or a temporary one."""

import contextlib
import importlib
import logging

from flows import catalog
from flows.cli.summary import Summary
from flows.flags.base import FlowParameters
from flows.prefect.environment import set_defaults
from flows.prefect.ui.process import Server, announced_url
from mtcore.mapreduce.observer import Observer


def run_with_prefect(name: str, parameters: FlowParameters, terminal: Observer) -> Summary:
    set_defaults()
    from flows.prefect.connection import configured_url, connected

    with contextlib.ExitStack() as stack:
        configured = configured_url()
        api_url = configured or announced_url()
        is_watched = api_url is not None
        if api_url is None:
            logging.getLogger("mtflows").info(
                "Starting a temporary Prefect server. --direct runs without one."
            )
            server = Server()
            stack.callback(server.stop)
            importlib.import_module("flows.prefect.flow")
            catalog.load(name)
            server.wait()
            api_url = server.api_url
        from flows.prefect.flow import Page, run_once

        stack.enter_context(connected(api_url, own=not configured))
        return run_once(name, parameters, terminal, Page(links=not configured, preview=is_watched))
