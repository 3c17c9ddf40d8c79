"""The `compile` tool."""

import logging
import os
import platform
import sys
from typing import Literal

from pydantic import Field

from flows.flags.base import ToolParameters
from storage.errors import MtflowsError, UsageError

_FEATURES = {"avx2": "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+popcnt", "generic": ""}
_REHEARSE = (
    "import sys; from flows import main, rehearsals; rehearsals.rehearse(sys.argv[1], main.run)"
)

log = logging.getLogger("mtflows")


class Parameters(ToolParameters):
    """Fill the kernel cache ahead of the first run, as for an image or a cluster's workers."""

    cpu: Literal["host", "avx2", "generic"] = Field(
        "host",
        description="Who can use the cache: CPUs with all of this one's instructions, "
        "x86-64 CPUs with AVX2, or any CPU of this architecture.",
    )
    workers: int | None = Field(None, ge=1, description="Default: this machine's cores.")


EXAMPLE = "XDG_CACHE_HOME=/opt/cache mtflows compile --cpu avx2"


def run(parameters: Parameters) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import numba
    from dask.system import CPU_COUNT

    from flows.rehearsals import scripts
    from storage.jit import cache

    if numba.config.DISABLE_JIT:
        raise UsageError("NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it.")
    if parameters.cpu == "avx2" and platform.machine() != "x86_64":
        raise UsageError("--cpu avx2 is for x86-64 machines. Give --cpu generic.")
    if cache.writable() != cache.home():
        raise MtflowsError(
            f"{cache.home()} cannot be written. Set XDG_CACHE_HOME to a folder that can."
        )
    # The commands run in another folder, where a relative path would mean something else.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache.home().absolute())}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    if parameters.cpu != "host":
        environment |= {
            "NUMBA_CPU_NAME": "generic",
            "NUMBA_CPU_FEATURES": _FEATURES[parameters.cpu],
        }
    if removed := cache.prune():
        log.info("Removed %s folder%s of old kernels.", removed, "s" * (removed != 1))
    with ThreadPoolExecutor(parameters.workers or CPU_COUNT) as pool:
        list(pool.map(lambda name: _rehearse(name, environment), scripts()))
    log.info("The kernels are in %s.", cache.home())


def _rehearse(name: str, environment: dict[str, str]) -> None:
    import subprocess

    log.info("Preparing the kernels of %s ...", name)
    command = [sys.executable, "-P", "-c", _REHEARSE, name]
    done = subprocess.run(command, env=environment, capture_output=True, errors="replace")
    if done.returncode:
        raise MtflowsError(f"The kernels of {name} could not be compiled.\n{done.stderr[-2000:]}")
