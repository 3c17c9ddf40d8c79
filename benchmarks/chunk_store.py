"""The chunk store beside plain files on the same disk.

    python -m benchmarks.chunk_store --folder /scratch [--gigabytes 2] [ROW ...]

Both sides run in this process, through fsspec, by turns. Each figure is the best of `--repeats`.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fsspec

from benchmarks.measure import print_table
from storage.chunkfs.admin import create_store
from storage.chunkfs.traffic import traffic_so_far

STEP = 4 << 20
STORE = "chunkfs://benchmark"
ROWS = ("write", "read", "ranges", "memory", "open", "small-files")

# What is measured, on the store, on what it is compared with, and their ratio.
Row = tuple[str, str, str, str]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(
    label: str,
    amount: float,
    unit: str,
    ours: Callable[[], object],
    plain: Callable[[], object],
    repeats: int,
    before: Callable[[], object] = os.sync,
) -> Row:
    best = [float("inf")] * 2
    for _ in range(repeats):
        for side, work in enumerate((ours, plain)):
            before()
            best[side] = min(best[side], seconds(work))
    ours_rate, plain_rate = (f"{amount / each:,.0f} {unit}" for each in best)
    return label, ours_rate, f"{plain_rate}, plain", f"{best[1] / best[0]:.2f}"


def write_stream(url: str, size: int) -> None:
    data = random.randbytes(STEP)
    with fsspec.open(url, "wb") as file:
        for _ in range(size // STEP):
            file.write(data)
        if not url.startswith(STORE):
            file.flush()
            os.fsync(file.fileno())


def read_stream(url: str, step: int = STEP) -> None:
    with fsspec.open(url, "rb") as file:
        while file.read(step):
            pass


def evict(folder: Path) -> None:
    """Drop the files below `folder` from the page cache."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def clear(folder: Path) -> None:
    for path in [*folder.glob("plain*"), *folder.glob("volume*/chunks/*/*")]:
        path.unlink()
    os.sync()


def write_row(folder: Path, size: int, repeats: int) -> Row:
    return compare(
        "Streaming write, 3 replicas beside 3 synced copies",
        size / 1e6,
        "MB/s",
        lambda: write_stream(f"{STORE}/large", size),
        lambda: [write_stream(f"{folder}/plain{copy}", size) for copy in range(3)],
        repeats,
        lambda: clear(folder),
    )


def read_rows(folder: Path, size: int, repeats: int) -> Iterator[Row]:
    sides = (lambda: read_stream(f"{STORE}/large"), lambda: read_stream(f"{folder}/plain0"))
    amount = (size / 1e6, "MB/s")
    yield compare("Streaming read from disk", *amount, *sides, repeats, lambda: evict(folder))
    yield compare("Streaming read from the page cache", *amount, *sides, repeats + 1)


def ranges_row(size: int) -> Row:
    fs, most, count = fsspec.filesystem("chunkfs"), 0, 2000
    start = time.perf_counter()
    for offset in random.sample(range(size - 4096), count):
        before = traffic_so_far().total
        fs.cat_file(f"{STORE}/large", offset, offset + 4096)
        most = max(most, traffic_so_far().total - before)
    each = (time.perf_counter() - start) / count
    fetched = f"at most {most / 1024:.0f} KiB of data, {each * 1e6:.0f} µs"
    return "A 4 KB read, with its lookup", fetched, "", ""


def memory_row(size: int) -> Row:
    program = (
        "import sys; from benchmarks.chunk_store import *; url = STORE + '/memory';"
        "write_stream(url, int(sys.argv[1])); read_stream(url);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    parts = (size, size // 8)
    peaks = [int(subprocess.check_output([sys.executable, "-c", program, str(n)])) for n in parts]
    costs = [f"{p / 1e3:.0f} MB for {n / 1e6:,.0f} MB" for p, n in zip(peaks, parts, strict=True)]
    return "Peak memory to write and read", costs[0], costs[1], f"{peaks[0] / peaks[1]:.2f}"


def open_row(count: int) -> Row:
    fs, costs = fsspec.filesystem("chunkfs"), []
    for first, stop in ((0, 100), (100, count)):
        for index in range(first, stop):
            fs.pipe_file(f"{STORE}/crowd/{index}", b"x")
        os.sync()
        urls = [f"{STORE}/crowd/{random.randrange(stop)}" for _ in range(2000)]
        rounds = [seconds(lambda urls=urls: [fs.open(u).close() for u in urls]) for _ in range(3)]
        costs.append(min(rounds) / len(urls) * 1e6)
    many, few = f"{costs[1]:.0f} µs among {count:,}", f"{costs[0]:.0f} µs among 100"
    return "Opening a file", many, few, f"{costs[1] / costs[0]:.2f}"


def small_file_rows(count: int = 1000) -> Iterator[Row]:
    fs, data = fsspec.filesystem("chunkfs"), random.randbytes(1000)
    urls = [f"{STORE}/small/{index // 10}/{index}" for index in range(count)]
    for label, work in {
        "Write": lambda: [fs.pipe_file(url, data) for url in urls],
        "Read": lambda: [fs.cat_file(url) for url in urls],
        "List": lambda: fs.find(f"{STORE}/small"),
        "Remove": lambda: fs.rm(f"{STORE}/small", recursive=True),
        "Append as records": lambda: [fs.append(f"{STORE}/log", data) for _ in urls],
    }.items():
        yield f"{label}, 1 KB files", f"{count / seconds(work):,.0f} a second", "", ""


def measure_rows(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    rows, size = arguments.rows or ROWS, int(arguments.gigabytes * 1e9) // STEP * STEP
    if "write" in rows:
        yield write_row(folder, size, arguments.repeats)
        clear(folder)
    if "read" in rows or "ranges" in rows:
        write_stream(f"{STORE}/large", size)
        write_stream(f"{folder}/plain0", size)
    if "read" in rows:
        yield from read_rows(folder, size, arguments.repeats)
    if "ranges" in rows:
        yield ranges_row(size)
    clear(folder)
    if "memory" in rows:
        yield memory_row(size)
        clear(folder)
    if "small-files" in rows:
        yield from small_file_rows()
    if "open" in rows:
        yield open_row(arguments.files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--folder", help="where the volumes and the plain files go")
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--files", type=int, default=100_000, help="for the row 'open'")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder = Path(name)
        os.environ["FSSPEC_CONFIG_DIR"] = name
        create_store("benchmark", [folder / f"volume{index}" for index in range(5)])
        print_table(["Measure", "chunkfs", "Beside", "Ratio"], measure_rows(folder, arguments))


if __name__ == "__main__":
    main()
