"""Our reader and writer of shards beside zarrs and TensorStore, in CPU time.

Run it with a Python that has both, and mtflows on its path.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import print_table
from storage.tables.shards import Shard, write_shard

CHUNK_ROWS = 1 << 15
SMALL_ROWS = 1 << 12
IMPORTS = {"ours": "google_crc32c, numcodecs.blosc", "zarrs": "zarr, zarrs"}


def milliseconds(work: Callable[[int], object], times: int) -> str:
    work(times)
    started = time.process_time()
    for turn in range(times):
        work(turn)
    return f"{1000 * (time.process_time() - started) / times:.2f}"


def import_milliseconds(modules: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
    return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def library(name: str, folder: Path) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A function that writes an array, and one that opens it as a function of a row range."""

    def described(array: np.ndarray) -> dict[str, Any]:
        return json.loads((folder / f"model-{len(array)}" / "zarr.json").read_text())

    def write(path: str, array: np.ndarray) -> Any:
        if name == "ours":
            return write_shard(path, array, CHUNK_ROWS, "lz4")
        Path(path).mkdir()
        Path(path, "zarr.json").write_text(json.dumps(described(array)))
        opened(path)[:] = array

    def opened(path: str) -> Any:
        if name == "tensorstore":
            import tensorstore

            spec = {"driver": "zarr3", "kvstore": f"file://{path}"}
            return tensorstore.open(spec | {"context": {"file_io_sync": False}}).result()
        import zarr

        zarr.config.set({"codec_pipeline.path": "zarrs.ZarrsCodecPipeline"})
        return zarr.open_array(path)

    def reader(path: str, layout: Any) -> Callable[[int, int], np.ndarray]:
        if name == "ours":
            return Shard(path, layout, "lz4").read
        stored = opened(path)
        return lambda start, stop: np.asarray(stored[start:stop])

    return write, reader


def compare(name: str, keys: np.ndarray, folder: Path) -> list[str]:
    write, reader = library(name, folder)
    path, rows = f"{folder}/{name}", len(keys)
    layout = write(path, keys)
    read = reader(path, layout)
    if not np.array_equal(read(0, rows), keys):
        raise RuntimeError(f"{name} read other numbers than it wrote.")
    starts = np.arange(101) * CHUNK_ROWS % rows
    return [
        name,
        milliseconds(lambda turn: write(f"{path}-large-{turn}", keys), 5),
        milliseconds(lambda turn: write(f"{path}-small-{turn}", keys[:SMALL_ROWS]), 50),
        milliseconds(lambda _: reader(path, layout)(0, rows), 5),
        milliseconds(lambda turn: read(int(starts[turn]), int(starts[turn]) + CHUNK_ROWS), 100),
        f"{import_milliseconds(IMPORTS.get(name, name)) - import_milliseconds('numpy'):.0f}",
    ]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--chunks", type=int, default=128, help="Of 256 KiB, in the large array.")
    rows = flags.parse_args().chunks * CHUNK_ROWS
    keys = np.random.default_rng(0).integers(1 << 20, size=rows, dtype=np.uint64).cumsum()
    with tempfile.TemporaryDirectory() as folder:
        for size in rows, SMALL_ROWS:
            write_shard(f"{folder}/model-{size}", keys[:size], CHUNK_ROWS, "lz4")
        table = [compare(name, keys, Path(folder)) for name in ("ours", "zarrs", "tensorstore")]
    header = ["CPU ms", "Write all", "Write 32 KiB", "Read all", "Read a chunk", "Import"]
    print_table(header, table)


if __name__ == "__main__":
    main()
