"""Compares `naive-bayes`, `kmeans` and `regression` with scikit-learn."""

import argparse
import operator
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import MTFLOWS, Measurement, lines_of, measure, print_table

FEATURES = [f"x{number}" for number in range(10)]
CLUSTERS = 8
ROWS_AT_ONCE = 100_000


def run_peer(python: str, work: Path, *arguments: object) -> tuple[Measurement, list[str]]:
    script = Path(__file__).with_name("sklearn_learners.py")
    with open(work / "peer", "wb") as output:
        cost = measure([python, str(script), *map(str, arguments)], stdout=output)
    return cost, (work / "peer").read_text("utf-8").splitlines()


def classifiers(python: str, train: str, test: str, work: Path) -> Iterator[list[str]]:
    gold, texts = zip(*(line.split("\t", 1) for line in lines_of(test)), strict=True)
    (work / "train").write_text("\n".join(lines_of(train)) + "\n", "utf-8")
    (work / "texts").write_text("\n".join(texts) + "\n", "utf-8")
    for variant in ("multinomial", "bernoulli"):
        model = str(work / variant)
        flow = ["naive-bayes", "--direct", "--input", train, "--variant", variant, "--out", model]
        measure([*MTFLOWS, *flow])
        ours = subprocess.check_output(
            [*MTFLOWS, "predict", "--model", model], input="\n".join(texts) + "\n", encoding="utf-8"
        ).splitlines()
        _, theirs = run_peer(python, work, "naive-bayes", variant, work / "train", work / "texts")
        pairs = [(ours, gold), (theirs, gold), (ours, theirs)]
        yield [variant, str(len(gold)), *(str(sum(map(operator.eq, *pair))) for pair in pairs)]


def write_rows(path: Path, rows: int) -> None:
    """Overlapping clusters, a target and a weight. The last feature is the sum of two others."""
    random = np.random.default_rng(0)
    centres = 1.5 * random.normal(size=(CLUSTERS, len(FEATURES)))
    coefficients = random.normal(size=len(FEATURES))
    schema = pa.schema(dict.fromkeys([*FEATURES, "y", "w"], pa.float64()))
    with csv.CSVWriter(path, schema) as writer:
        for first in range(0, rows, ROWS_AT_ONCE):
            count = min(ROWS_AT_ONCE, rows - first)
            x = centres[(first + np.arange(count)) % CLUSTERS]
            x = (x + random.normal(size=x.shape)).round(4)
            x[:, -1] = x[:, 0] + x[:, 1]
            y = 3 + x @ coefficients + random.normal(size=count)
            columns = np.column_stack([x, y, random.uniform(0.1, 2, count)]).round(4).T
            writer.write(pa.table(list(columns), schema=schema))


def fits(python: str, rows: int, work: Path) -> Iterator[list[str]]:
    data, start = work / "rows.csv", work / "start.csv"
    write_rows(data, rows)
    write_rows(start, CLUSTERS)
    learners = {
        "kmeans": (["--k", str(CLUSTERS), "--start", str(start)], [data, start]),
        "regression": (["--target-column", "y", "--weight-column", "w"], [data]),
    }
    for name, (options, peer_arguments) in learners.items():
        model = str(work / f"{name}-{rows}")
        ours = measure([*MTFLOWS, name, "--direct", "--input", str(data), "--out", model, *options])
        table = subprocess.check_output([*MTFLOWS, "export", model], encoding="utf-8")
        found = np.loadtxt([line.partition("\t")[2] for line in table.splitlines()[1:]])
        theirs, expected = run_peer(python, work, name, *peer_arguments)
        yield [
            name,
            f"{rows:,}",
            f"{np.abs(found - np.loadtxt(expected)).max():.1e}",
            *(f"{cost.peak_bytes / 1e6:,.0f}" for cost in (ours, theirs)),
            *(f"{cost.seconds:.1f}" for cost in (ours, theirs)),
            f"{theirs.seconds / ours.seconds:.2f}",
        ]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--peer-python", required=True, help="A Python that has scikit-learn.")
    flags.add_argument("--documents", nargs=2, metavar=("TRAIN", "TEST"), help="label<TAB>text.")
    flags.add_argument("--rows", type=int, nargs="*", default=[500_000, 5_000_000])
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        python, work = given.peer_python, Path(folder)
        if given.documents:
            header = ["Variant", "Documents", "Right", "scikit-learn right", "Same label"]
            print_table(header, list(classifiers(python, *given.documents, work)))
        if given.rows:
            header = ["Flow", "Rows", "Largest gap", "Peak MB", "scikit-learn MB", "Seconds"]
            table = [row for rows in given.rows for row in fits(python, rows, work)]
            print_table([*header, "scikit-learn s", "Speed ratio"], table)


if __name__ == "__main__":
    main()
