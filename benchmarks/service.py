"""Clients that send one sentence a request, beside `translate` on the whole batch.

    python -m benchmarks.service --model SYSTEM --input test.de [--clients 1 8]

Each round starts a new service, so that it is as cold as the command. The command's time holds its
start-up, so the same batch is also timed in a Translator that is already open.
"""

import argparse
import contextlib
import http.client
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.measure import MTFLOWS, lines_of, measure, print_table, quickest, write_lines


class Round(NamedTuple):
    seconds: float
    processor_seconds: float  # of the service
    latencies: list[float]
    texts: list[str]


@contextlib.contextmanager
def service(model: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [*MTFLOWS, "api", "--model", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ports = (re.search(r"at http://\S+:(\d+)", line) for line in process.stderr or ())
            yield int(next(filter(None, ports))[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def ask(port: int, languages: dict[str, str], lines: list[str]) -> list[tuple[str, float]]:
    connection, answers = http.client.HTTPConnection("127.0.0.1", port), []
    for line in lines:
        started = time.perf_counter()
        body = json.dumps({"q": line, **languages}).encode()
        connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
        text = json.load(connection.getresponse())["translatedText"]
        answers.append((text, time.perf_counter() - started))
    return answers


def served(model: str, languages: dict[str, str], lines: list[str], clients: int) -> Round:
    shares = [lines[first::clients] for first in range(clients)]
    with service(model) as (port, process), ThreadPoolExecutor(clients) as pool:
        started, before = time.perf_counter(), sum(process.cpu_times()[:2])
        found = list(pool.map(lambda share: ask(port, languages, share), shares))
        seconds, used = time.perf_counter() - started, sum(process.cpu_times()[:2]) - before
    answers = [found[row % clients][row // clients] for row in range(len(lines))]
    return Round(seconds, used, [each[1] for each in answers], [each[0] for each in answers])


def main() -> None:
    from mtflows import Translator

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--input", required=True)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    lines = [line for line in lines_of(given.input) if line]
    with tempfile.TemporaryDirectory() as folder:
        source, out = write_lines(Path(folder, "in"), lines), Path(folder, "out")
        command = [*MTFLOWS, "translate", "--model", given.model]
        whole = quickest(lambda: measure(command, source, out), given.repeats).seconds
        expected = lines_of(out)
    translator = Translator(given.model)
    translator.translate(lines[:1])
    started, before = time.perf_counter(), time.process_time()
    translator.translate(lines)
    opened, used = time.perf_counter() - started, time.process_time() - before
    print(f"{len(lines):,} lines: `translate` takes {whole:.2f} s, and an open Translator", end=" ")
    print(f"{opened:.2f} s ({used:.2f} s of CPU).\n")
    codes = (code or "und" for code in translator.languages)
    languages = dict(zip(("source", "target"), codes, strict=True))

    def row(clients: int) -> list[object]:
        best = min(served(given.model, languages, lines, clients) for _ in range(given.repeats))
        percentiles = statistics.quantiles(best.latencies, n=100, method="inclusive")
        same = sum(ours == theirs for ours, theirs in zip(best.texts, expected, strict=True))
        return [
            clients,
            *(f"{each:.2f} s" for each in best[:2]),
            *(f"{best.seconds / each:.2f}" for each in (whole, opened)),
            *(f"{percentiles[rank - 1] * 1000:.0f} ms" for rank in (50, 99)),
            f"{same:,} of {len(lines):,}",
        ]

    header = ["Clients", "Time", "CPU", "Times `translate`'s", "Times an open Translator's"]
    print_table([*header, "Median", "99th percentile", "Same text"], map(row, given.clients))


if __name__ == "__main__":
    main()
