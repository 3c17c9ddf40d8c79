"""A flow that a Python program calls: on the program's cluster, and within its Prefect run."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import distributed

from flows import catalog
from flows.cli.arguments import read_keys
from flows.cli.progress import Lines
from flows.cli.summary import Summary
from flows.running import run_stages
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.observer import Observer
from storage.errors import MtflowsError


def call(name: str, keywords: Mapping[str, Any]) -> Summary:
    """`keywords` are the flow's flags, and perhaps an `engine`. None stands for a flag left out."""
    given = {key: _plain(value) for key, value in keywords.items() if value is not None}
    model, engine = catalog.load(name).Parameters, given.pop("engine", None)
    if config := given.pop("config", None):
        given = read_keys(name, model, config) | given
    direct, quiet = given.pop("direct", False), given.pop("quiet", False)
    client = given.pop("scheduler") if _is_client(given.get("scheduler")) else None
    parameters, observer = model.checked(given), Observer() if quiet else Lines()
    run = None if direct else _prefect_run()
    with _naming_keywords(model.respelled), contextlib.ExitStack() as stack:
        if not (engine or client or parameters.scheduler or parameters.workers):
            client = stack.enter_context(_callers_client(run))
        if client and not engine:
            asked = parameters.workers, parameters.memory, client, parameters.scratch
            engine = stack.enter_context(Engine(*asked))
        if run:
            from flows.prefect.flow import run_within

            return run_within(name, parameters, observer, engine)
        summary = run_stages(name, parameters, observer, engine)
    summary.check()
    return summary


@contextlib.contextmanager
def _naming_keywords(respelled: Callable[[re.Match[str]], str]) -> Iterator[None]:
    """An error's remedy names a flag, which a program gives as a keyword."""
    try:
        yield
    except MtflowsError as error:
        if "mtflows " not in str(error):  # A whole command keeps its flags.
            error.args = (re.sub(r"(?<!\S)--([\w-]+)", respelled, str(error)),)
        raise


def _plain(value: Any) -> Any:
    """Paths and the results of earlier stages stand for their URLs."""
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _is_client(value: Any) -> bool:
    return isinstance(value, distributed.Client)


def _prefect_run() -> Any:
    """A program that has not imported Prefect is in no run, and need not wait for that import."""
    if "prefect" not in sys.modules:
        return None
    from prefect.context import FlowRunContext, TaskRunContext

    return FlowRunContext.get() or TaskRunContext.get()


@contextlib.contextmanager
def _callers_client(run: Any) -> Iterator[distributed.Client | None]:
    try:
        distributed.get_worker()
    except ValueError:
        pass
    else:
        # This task gives up its thread while it waits, or one worker would wait for itself.
        with distributed.worker_client() as client:
            yield client
        return
    # prefect-dask's runner starts its cluster when it is first asked for the client.
    client = getattr(getattr(run, "task_runner", None), "client", None)
    if not _is_client(client):
        try:
            client = distributed.Client.current()
        except ValueError:
            client = None
    yield client
