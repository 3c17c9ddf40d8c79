"""`phrases` beside Moses's extraction and scoring, from the same links."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    COMPARISON,
    beside,
    flow,
    lines_of,
    measure,
    output_of,
    print_table,
    quickest,
)


def scores_of(lines: list[str]) -> dict[tuple[str, str], list[float]]:
    rows = (line.split(" ||| ") for line in lines)
    return {(row[0], row[1]): [float(score) for score in row[2].split()] for row in rows}


def agreement(name: str, exported: str, table: str) -> list[str]:
    ours, theirs = scores_of(exported.splitlines()), scores_of(lines_of(table))
    shared = list(ours.keys() & theirs.keys())
    close = np.isclose([ours[p] for p in shared], [theirs[p] for p in shared], rtol=1e-3, atol=0)
    odd = len(ours.keys() ^ theirs.keys())
    return [name, f"{len(theirs):,}", f"{odd:,}", f"{close.all(axis=1).mean():.3%}"]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", nargs=3, metavar="FILE", help="Source, target and links.")
    flags.add_argument("--tables", nargs=2, help="Moses's unsmoothed phrase and reordering tables.")
    flags.add_argument("--moses", help="A shell command that builds the peer's tables.")
    given = flags.parse_args()
    source, target, links = given.corpus
    data = "--source", source, "--target", target, "--links", links
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "table")
        if given.tables:
            flow("phrases", *data, "--smoothing", "none", out=out)
            rows = [
                agreement(name, output_of("export", out, "--format", name), table)
                for name, table in zip(("phrase-table", "reordering"), given.tables, strict=True)
            ]
            print_table(["Table", "Pairs", "Not in both", "All scores within 0.1%"], rows)
        if given.moses:
            ours = quickest(lambda: flow("phrases", *data, out=out))
            print_table(COMPARISON, [beside("phrases", ours, "Moses", measure(given.moses))])


if __name__ == "__main__":
    main()
