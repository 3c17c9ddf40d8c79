"""Three hosts in network namespaces, with storage only on S3: do they give the local results?

Needs root, iproute2 and the test extra. One host is cut off in the middle of each run.
"""

import argparse
import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MTFLOWS, print_table
from benchmarks.training import corpus_flags

HUB, HOSTS = "mtflows-hub", [f"mtflows-host{number}" for number in (1, 2, 3)]
NETWORK = "10.231.0"
SCHEDULER, S3 = f"tcp://{NETWORK}.254:8786", f"http://{NETWORK}.254:9000"
CREDENTIALS = {"key": "trial", "secret": "trial", "endpoint_url": S3}
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": os.environ["HOME"],
    "FSSPEC_S3": json.dumps(CREDENTIALS | {"client_kwargs": {"region_name": "us-east-1"}}),
    "AWS_EC2_METADATA_DISABLED": "true",
    "DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "20s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "15s",
}
UPLOAD = """
import sys, fsspec
s3 = fsspec.filesystem("s3")
s3.call_s3("create_bucket", Bucket="trial")
s3.put(sys.argv[1] + "/", "trial/corpus", recursive=True)
"""


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


def inside(namespace: str, *command: object) -> list[str]:
    """With a /tmp of its own, so that no host can lean on another's scratch files."""
    private = f"mount -t tmpfs none /tmp && cd /tmp && exec {shlex.join(map(str, command))}"
    return ["ip", "netns", "exec", namespace, "sh", "-c", private]


@contextlib.contextmanager
def started(namespace: str, *command: object) -> Iterator[subprocess.Popen[bytes]]:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        inside(namespace, *command), env=ENVIRONMENT, stderr=quiet, stdout=quiet
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def network() -> Iterator[None]:
    """The hub has the bridge, the scheduler, the S3 server and the driver."""
    with contextlib.ExitStack() as stack:
        for name in [HUB, *HOSTS]:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
        ip(f"-n {HUB} link add hub up type bridge")
        ip(f"-n {HUB} address add {NETWORK}.254/24 dev hub")
        for number, name in enumerate(HOSTS, 1):
            ip(f"-n {HUB} link add port{number} type veth peer name wire netns {name}")
            ip(f"-n {HUB} link set port{number} master hub up")
            ip(f"-n {name} address add {NETWORK}.{number}/24 dev wire")
            ip(f"-n {name} link set wire up")
        hub = f"{NETWORK}.254"
        stack.enter_context(
            started(HUB, sys.executable, "-m", "moto.server", "-H", hub, "-p", 9000)
        )
        scheduler = "scheduler", "--host", hub, "--no-dashboard"
        stack.enter_context(started(HUB, sys.executable, "-m", "dask", *scheduler))
        time.sleep(5)
        yield


@contextlib.contextmanager
def workers() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for number, name in enumerate(HOSTS, 1):
            ip(f"-n {HUB} link set port{number} up")
            flags = "--host", f"{NETWORK}.{number}", "--nthreads", 1, "--no-nanny", "--no-dashboard"
            stack.enter_context(
                started(name, sys.executable, "-m", "dask", "worker", SCHEDULER, *flags)
            )
        time.sleep(5)
        yield


def run_and_cut(arguments: list[object], stage: str, delay: float) -> float:
    """Pull the first host's cable `delay` seconds after `stage` starts."""
    command = inside(HUB, *MTFLOWS, *arguments, "--direct", "--scheduler", SCHEDULER)
    with (
        workers(),
        subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as run,
    ):
        began = time.perf_counter()
        seen = any(line.startswith(stage) for line in run.stderr)
        time.sleep(delay)
        midway = seen and run.poll() is None
        ip(f"-n {HUB} link set port1 down")
        rest = run.communicate()[1]
    if run.returncode or not midway:
        raise RuntimeError(f"{arguments[0]} failed, or ended before the cut:\n{rest}")
    return time.perf_counter() - began


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", type=Path, help="Has {train,dev,test}.LANGUAGE.gz, tokenized.")
    flags.add_argument("languages", nargs=2)
    given = flags.parse_args()
    corpus, source = given.corpus.resolve(), given.languages[0]
    mapper = 'sh -c \'sleep 1; tr -s " " "\\n"\''

    def runs(data: str, out: str) -> dict[str, list[object]]:
        train = [str(f).replace(str(corpus), data) for f in corpus_flags(corpus, *given.languages)]
        text = "--input", f"{data}/train.{source}.gz"
        served = "--model", f"{out}/train", "--tables", "served", "--nbest", 1
        return {
            "train": train,
            "decode": [*text, *served],
            "mapreduce": [*text, "--mapper", mapper, "--reducer", "uniq -c", "--maps", 12],
        }

    with tempfile.TemporaryDirectory() as folder, network():
        subprocess.run(
            inside(HUB, sys.executable, "-c", UPLOAD, corpus), env=ENVIRONMENT, check=True
        )

        def row(name: str, stage: str, delay: float) -> list[str]:
            local, remote = f"{folder}/{name}", f"s3://trial/runs/{name}"
            here = [*MTFLOWS, name, *map(str, runs(str(corpus), folder)[name]), "--out", local]
            subprocess.run([*here, "--direct", "--quiet"], check=True)
            there = [name, *runs("s3://trial/corpus", "s3://trial/runs")[name], "--out", remote]
            seconds = run_and_cut(there, stage, delay)
            part = ["--part", "test"] if name == "train" else []
            expected = subprocess.check_output([*MTFLOWS, "export", local, *part])
            export = inside(HUB, *MTFLOWS, "export", remote, *part)
            if subprocess.check_output(export, env=ENVIRONMENT) != expected:
                raise RuntimeError(f"{name} gave another result on several hosts.")
            return [name, f"{seconds:.0f}"]

        cuts = [("train", "EM iteration 4", 0.3), ("decode", "decode", 2), ("mapreduce", "map", 2)]
        print_table(["The same result from", "Seconds"], (row(*cut) for cut in cuts))


if __name__ == "__main__":
    main()
