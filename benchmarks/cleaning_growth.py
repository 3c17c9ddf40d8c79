"""`clean` on ten times the pairs in workers of 1 GB, and its verdicts with other workers."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.cleaning import write_sides
from benchmarks.measure import digest_of, flow, lines_of, print_table, write_lines

_GIVEN_PAIRS = 500  # For each of --exclude and --like


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--corpus", nargs=2, required=True, metavar=("SOURCE", "TARGET"))
    flags.add_argument("--pairs", type=int, default=30_000, help="Of the smaller runs.")
    given = flags.parse_args()
    pairs = list(zip(*map(lines_of, given.corpus), strict=True))
    limited = "--workers", 2, "--memory", "1GB"
    runs = [(given.pairs, ("--workers", 1)), (given.pairs, limited), (10 * given.pairs, limited)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        test = write_lines(work / "test", map(" ||| ".join, pairs[-_GIVEN_PAIRS:]))
        wishes = "--exclude", test, "--like", test, "--keep", "50%"
        for size, workers in runs:
            source, target = write_sides(pairs[:size], work / "crawl")
            corpus = "--source", source, "--target", target
            cost = flow("clean", *corpus, *wishes, *workers, out=work / "clean")
            digest = digest_of(work / "clean", "--format", "scores")[:12]
            named = " ".join(map(str, workers))
            rows.append([size, named, f"{cost.seconds:.1f}", cost.peak_bytes >> 20, digest])
    print_table(["Pairs", "Workers", "Seconds", "MiB in all", "Verdicts' digest"], rows)


if __name__ == "__main__":
    main()
