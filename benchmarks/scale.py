"""Flows on a corpus and on one ten times as large, with --memory 1GB: time, memory and tasks."""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from benchmarks.measure import MTFLOWS, digest_of, flow, print_table

EXAMPLES = Path(__file__).parent.parent / "examples"
FLOWS = ["count", "sort", "lm", "mapreduce", "align", "train"]
# The command line, which also prints how many tasks its scheduler had, and how many workers died.
COUNTING_TASKS = """
import sys
from distributed import Scheduler
from flows.main import main
close, add, joined = Scheduler.close, Scheduler.add_worker, []
async def adding(self, comm, **options):
    joined.append(options["name"])
    return await add(self, comm, **options)
async def closing(self, *arguments, **options):
    print(self.n_tasks, len(joined) - len(set(joined)), flush=True)
    await close(self, *arguments, **options)
Scheduler.close, Scheduler.add_worker = closing, adding
main()
"""


def flags_of(name: str, source: str, target: str) -> list[str]:
    return {
        "count": ["--input", target, "--order", "3"],
        "sort": ["--input", target],
        "lm": ["--input", target],
        "mapreduce": ["--input", target, "--job", f"{EXAMPLES}/word_count.py:job"],
        "align": ["--source", source, "--target", target],
        "train": ["--source", source, "--target", target, "--tokenized"],
    }[name]


def high_water_mark(process: psutil.Process) -> int:
    """The kernel's record of a process's peak RSS, so that no spike between samples is missed."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def watched(arguments: list[object]) -> tuple[float, int, int, int]:
    """Seconds, tasks, and the peak bytes of the driver and of the largest worker."""
    command = [sys.executable, "-c", COUNTING_TASKS, *map(str, arguments), "--direct", "--quiet"]
    started, peaks = time.perf_counter(), {}
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        driver, waiter = psutil.Process(run.pid), threading.Thread(target=run.wait)
        waiter.start()
        while waiter.is_alive():
            try:
                for process in [driver, *driver.children(recursive=True)]:
                    peaks[process.pid] = high_water_mark(process)
            except (OSError, IndexError, psutil.Error):
                pass
            waiter.join(0.25)
        tasks, deaths = map(int, run.stdout.read().split()[:2] or [0, 0])
    if run.returncode or deaths:
        raise RuntimeError(
            f"{arguments} ended with status {run.returncode}; {deaths} workers died."
        )
    return time.perf_counter() - started, tasks, peaks.pop(run.pid), max(peaks.values())


def em_seconds(model: Path) -> float:
    command = [*MTFLOWS, "inspect", str(model), "--part", "model", "--json"]
    return json.loads(subprocess.check_output(command))["cost"]["seconds"]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--small", nargs=2, metavar=("SOURCE", "TARGET"), required=True)
    flags.add_argument("--large", nargs=2, metavar=("SOURCE", "TARGET"), required=True)
    flags.add_argument("--flows", nargs="*", default=FLOWS, choices=FLOWS)
    flags.add_argument("--same", action="store_true", help="Compare with a run with no limit.")
    flags.add_argument("--cores", action="store_true", help="Time EM on one core and on two.")
    flags.add_argument("--keep", type=Path, help="A new folder for the results.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = given.keep or Path(folder)

        def row(name: str) -> list[str]:
            runs = [
                watched(
                    [name, *flags_of(name, *sides), "--memory", "1GB", "--out", work / name / size]
                )
                for size, sides in (("small", given.small), ("large", given.large))
            ]
            if given.same:
                flow(name, *flags_of(name, *given.large), out=work / "free")
                if digest_of(work / "free") != digest_of(work / name / "large"):
                    raise RuntimeError(f"--memory changed the result of {name}.")
            seconds, tasks, *peaks = zip(*runs, strict=True)
            return [
                f"`{name}`",
                "{:.1f}, {:.1f}".format(*seconds),
                f"{seconds[1] / seconds[0]:.1f}",
                "{:,}, {:,}".format(*tasks),
                *(f"{small / 1e6:.0f}, {large / 1e6:.0f}" for small, large in peaks),
            ]

        header = ["Flow", "Seconds", "Growth", "Tasks", "Driver MB", "Largest worker MB"]
        print_table(header, map(row, given.flows))
        for cores in ([0], [0, 1]) if given.cores else ():
            psutil.Process().cpu_affinity(cores)
            flow(
                "align", *flags_of("align", *given.large), "--workers", len(cores), out=work / "em"
            )
            print(f"EM on {len(cores)} cores: {em_seconds(work / 'em'):.1f} s", flush=True)


if __name__ == "__main__":
    main()
