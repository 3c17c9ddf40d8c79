"""The cell table beside LMDB and RocksDB, on the six rows of BigTable's benchmark.

python -m benchmarks.cell_table --peer-python PYTHON_WITH_LMDB_AND_ROCKSDICT
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile

from benchmarks.measure import print_table

Rates = dict[str, list[float | None]]


def measure_store(python: str, kind: str, arguments: argparse.Namespace) -> Rates:
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        command = [python, "-m", "benchmarks.cell_stores", kind, folder, str(arguments.rows)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--repeats", type=int, default=1, help="The median is printed.")
    parser.add_argument("--scratch", help="A folder on the disk to measure.")
    arguments = parser.parse_args()
    pythons = dict.fromkeys(["local", "served"], sys.executable)
    pythons |= dict.fromkeys(["LMDB", "RocksDB"], arguments.peer_python)
    repeats = [
        {kind: measure_store(python, kind, arguments) for kind, python in pythons.items()}
        for _ in range(arguments.repeats)
    ]
    for column, title in enumerate(["Values/s in batches of 10,000", "Values/s one at a time"]):
        rows = []
        for operation, first in sorted(repeats[0]["local"].items()):
            if first[column] is not None:
                rates = [
                    statistics.median(each[kind][operation][column] or 0 for each in repeats)
                    for kind in pythons
                ]
                ratios = [f"{rates[0] / peer:.3g}" for peer in rates[2:]]
                rows.append([operation, *(f"{rate:,.0f}" for rate in rates), *ratios])
        print_table([title, *pythons, "local / LMDB", "local / RocksDB"], rows)
        print()


if __name__ == "__main__":
    main()
