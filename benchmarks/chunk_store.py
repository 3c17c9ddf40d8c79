"""The chunk store beside plain files on the same disk.

    python benchmarks/chunk_store.py --folder /scratch [--gigabytes 2] [ROW ...]

Both sides run in this process, through fsspec, by turns. Each figure is the best of `--repeats`.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import fsspec

from storage.chunkfs.admin import create_store
from storage.chunkfs.reader import traffic

STEP = 4 << 20
STORE = "chunkfs://benchmark"
ROWS = ("write", "read", "ranges", "memory", "open", "small-files")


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
) -> None:
    best = [float("inf")] * 2
    for _ in range(repeats):
        for side, work in enumerate((ours, plain)):
            before()
            best[side] = min(best[side], seconds(work))
    print(
        f"{label}: chunkfs {amount / best[0]:,.0f} {unit}, plain {amount / best[1]:,.0f} {unit}, "
        f"ratio {best[1] / best[0]:.2f}",
        flush=True,
    )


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


def write_row(folder: Path, size: int, repeats: int) -> None:
    compare(
        "Streaming write, 3 replicas beside 3 synced copies",
        size / 1e6,
        "MB/s",
        lambda: write_stream(f"{STORE}/large", size),
        lambda: [write_stream(f"{folder}/plain{copy}", size) for copy in range(3)],
        repeats,
        lambda: clear(folder),
    )


def read_row(folder: Path, size: int, repeats: int) -> None:
    sides = (lambda: read_stream(f"{STORE}/large"), lambda: read_stream(f"{folder}/plain0"))
    compare("Streaming read from disk", size / 1e6, "MB/s", *sides, repeats, lambda: evict(folder))
    compare("Streaming read from the page cache", size / 1e6, "MB/s", *sides, repeats + 1)


def ranges_row(size: int) -> None:
    fs, most, count = fsspec.filesystem("chunkfs"), 0, 2000
    start = time.perf_counter()
    for offset in random.sample(range(size - 4096), count):
        before = traffic.total
        fs.cat_file(f"{STORE}/large", offset, offset + 4096)
        most = max(most, traffic.total - before)
    each = (time.perf_counter() - start) / count
    print(f"A 4 KB read: at most {most / 1024:.0f} KB fetched, {each * 1e6:.0f} µs with its lookup")


def memory_row(size: int) -> None:
    program = (
        "import sys, runpy; b = runpy.run_path(sys.argv[1]); url = b['STORE'] + '/memory';"
        "b['write_stream'](url, int(sys.argv[2])); b['read_stream'](url);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    for part in (size // 8, size):
        peak = int(subprocess.check_output([sys.executable, "-c", program, __file__, str(part)]))
        print(f"Peak memory to write and read {part / 1e6:,.0f} MB: {peak / 1e3:.0f} MB")


def open_row(count: int) -> None:
    fs, costs = fsspec.filesystem("chunkfs"), []
    for first, stop in ((0, 100), (100, count)):
        for index in range(first, stop):
            fs.pipe_file(f"{STORE}/crowd/{index}", b"x")
        os.sync()
        urls = [f"{STORE}/crowd/{random.randrange(stop)}" for _ in range(2000)]
        rounds = [seconds(lambda urls=urls: [fs.open(u).close() for u in urls]) for _ in range(3)]
        costs.append(min(rounds) / len(urls) * 1e6)
    print(
        f"Opening a file: {costs[0]:.0f} µs among 100, {costs[1]:.0f} µs among {count:,}, "
        f"ratio {costs[1] / costs[0]:.2f}"
    )


def small_files_row(count: int = 1000) -> None:
    fs, data = fsspec.filesystem("chunkfs"), random.randbytes(1000)
    urls = [f"{STORE}/small/{index // 10}/{index}" for index in range(count)]
    for label, work in {
        "Write": lambda: [fs.pipe_file(url, data) for url in urls],
        "Read": lambda: [fs.cat_file(url) for url in urls],
        "List": lambda: fs.find(f"{STORE}/small"),
        "Remove": lambda: fs.rm(f"{STORE}/small", recursive=True),
        "Append as records": lambda: [fs.append(f"{STORE}/log", data) for _ in urls],
    }.items():
        print(f"{label}, 1 KB files: {count / seconds(work):,.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--folder", help="where the volumes and the plain files go")
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--files", type=int, default=100_000, help="for the row 'open'")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    rows, size = arguments.rows or ROWS, int(arguments.gigabytes * 1e9) // STEP * STEP
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder = Path(name)
        os.environ["FSSPEC_CONFIG_DIR"] = name
        create_store("benchmark", [folder / f"volume{index}" for index in range(5)])
        if "write" in rows:
            write_row(folder, size, arguments.repeats)
            clear(folder)
        if "read" in rows or "ranges" in rows:
            write_stream(f"{STORE}/large", size)
            write_stream(f"{folder}/plain0", size)
        if "read" in rows:
            read_row(folder, size, arguments.repeats)
        if "ranges" in rows:
            ranges_row(size)
        clear(folder)
        if "memory" in rows:
            memory_row(size)
        if "small-files" in rows:
            small_files_row()
        if "open" in rows:
            open_row(arguments.files)


if __name__ == "__main__":
    main()
