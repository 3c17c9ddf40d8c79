import gc
import importlib
import io
import logging
import os
import signal
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.systems import raw, shared, system, tmx, trained

__all__ = ["raw", "shared", "system", "tmx", "trained"]

# A worker takes a file at a time. These start first, so that both workers end together.
LONGEST_FIRST = (
    "test_serve",
    "test_faults",
    "test_cluster",
    "test_train",
    "test_page",
    "test_joining",
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# A shell ignores SIGINT for a job in the background, and the commands that tests start would
# inherit that. A handler is not inherited, so they answer Ctrl-C whoever started the tests.
signal.signal(signal.SIGINT, signal.default_int_handler)

# As the command line does, and for the same reasons.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(200_000, 20, 20)


def pytest_collection_modifyitems(items):
    places = {name: place - len(LONGEST_FIRST) for place, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: (places.get(item.path.stem, 0), item.path))


def pytest_collection_finish():
    # The modules that were collected stay to the end, and no later collection need trace them.
    gc.freeze()
    # pytest gives its handlers to a logger that does not propagate, and Dask would mute them.
    importlib.import_module("distributed")
    for name in ("distributed", "bokeh"):
        logging.getLogger(name).propagate = True


@pytest.fixture(scope="session")
def engine():
    from mtcore.mapreduce.engine import Engine

    with Engine(workers=2) as started:
        yield started


class Result(NamedTuple):
    status: int
    out: str
    err: str


def _bytes(stdin):
    return stdin.encode() if isinstance(stdin, str) else stdin


def _text(data):
    return data.decode(errors="surrogateescape")


def run_in_process(*arguments, stdin=""):
    """Run a command in this process, a flow with --direct."""
    from flows import catalog, main

    arguments = [*map(str, arguments), *["--direct"] * (arguments[0] in catalog.FLOWS)]
    streams = [io.BytesIO(_bytes(stdin)), io.BytesIO(), io.BytesIO()]
    wrappers = [io.TextIOWrapper(each, "utf-8", write_through=True) for each in streams]
    with mock.patch.multiple(sys, stdin=wrappers[0], stdout=wrappers[1], stderr=wrappers[2]):
        try:
            status = main.run(arguments)
        except SystemExit as stop:
            status = stop.code
    return Result(status, _text(streams[1].getvalue()), _text(streams[2].getvalue()))


def run_as_process(*arguments, stdin="", **options):
    command = [sys.executable, "-m", "flows", *map(str, arguments)]
    done = subprocess.run(command, input=_bytes(stdin), capture_output=True, **options)
    return Result(done.returncode, _text(done.stdout), _text(done.stderr))


@pytest.fixture(scope="session")
def cli():
    return run_in_process


@pytest.fixture(scope="session")
def mtflows():
    return run_as_process
