"""`decode` with served tables beside local ones, and what a sentence costs the servers."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.measure import digest_of, output_of, print_table
from benchmarks.scale import watched
from mtcore.translator.system import System


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("system")
    flags.add_argument("text")
    flags.add_argument("--workers", type=int, default=2, help="Of the served run.")
    flags.add_argument("--memory", default="4GB", help="Of the served run.")
    given = flags.parse_args()
    size = sum(table.memory_bytes for table in System.open(given.system).tables())
    print(f"The tables take {size / 1e6:,.0f} MB in memory.\n")
    decode = ["decode", "--model", given.system, "--input", given.text, "--nbest", 1]
    clusters = {
        "local": ["--memory", "4GB"],
        "served": ["--workers", given.workers, "--memory", given.memory],
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        local, served = Path(folder, "local"), Path(folder, "served")
        for out in (local, served):
            cluster = clusters[out.name]
            seconds, _, _, peak = watched([*decode, *cluster, "--tables", out.name, "--out", out])
            rows.append([out.name, f"{seconds:.1f}", f"{peak / 1e6:,.0f}"])
        if digest_of(local) != digest_of(served):
            raise RuntimeError("Served tables gave other translations or scores.")
        counts = json.loads(output_of("inspect", served, "--json"))["statistics"]
    print_table(["--tables", "Seconds", "Largest worker MB"], rows)
    for name in ("served_lookups", "remote_lookups", "remote_calls", "remote_bytes"):
        print(f"{name} a sentence: {counts[name] / counts['lines']:,.2f}")


if __name__ == "__main__":
    main()
