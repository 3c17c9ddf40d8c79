"""How soon `--help` and each filter answer, with a warm JIT cache."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import MTFLOWS, measure, print_table, write_lines

REPEATS = 5


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("system", type=Path, help="What `train` wrote.")
    flags.add_argument("source", help="A sentence.")
    flags.add_argument("target", help="Its translation.")
    given = flags.parse_args()
    commands = {
        "--help": (["--help"], ""),
        "train --help": (["train", "--help"], ""),
        "translate": (["translate", "--model", given.system], given.source),
        "links": (["links", "--model", given.system], f"{given.source} ||| {given.target}"),
        "score": (["score", "--model", given.system / "lm"], given.target),
        "inspect": (["inspect", given.system], ""),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (arguments, line) in commands.items():
            text = write_lines(Path(folder, "line"), [line])
            runs = sorted(measure([*MTFLOWS, *arguments], text) for _ in range(REPEATS))
            rows.append([f"`{name}`", f"{runs[REPEATS // 2].seconds:.2f}"])
    print_table(["Command", "Median seconds, to its exit"], rows)


if __name__ == "__main__":
    main()
