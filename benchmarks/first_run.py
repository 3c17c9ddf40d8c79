"""The extra time of a first `train` and `translate`, beside that of another release."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import MTFLOWS, lines_of, measure, print_table, write_lines

HELD_OUT = 100  # pairs for the dev set


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("source", type=Path, help="Raw text.")
    flags.add_argument("target", type=Path, help="Its translation.")
    flags.add_argument("--release", type=Path, help="The folder with the other release's source.")
    flags.add_argument("--pairs", type=int, default=29_000, help="Use only the first so many.")
    given = flags.parse_args()
    projects = {"This one": Path(__file__).parents[1], "The other": given.release}
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for side in ("source", "target"):
            lines = lines_of(getattr(given, side))[: given.pairs]
            write_lines(folder / side, lines[HELD_OUT:])
            write_lines(folder / f"dev-{side}", lines[:HELD_OUT])
        for label, project in projects.items():
            if project:
                cold, warm = (_seconds(project, folder, folder / label) for _ in range(2))
                rows.append((label, cold, warm, cold - warm))
    print_table(
        ["Release", "Seconds with an empty cache", "With a full one", "Extra", "Share"],
        (
            [label, *(f"{each:.1f}" for each in times), f"{times[-1] / rows[-1][-1]:.0%}"]
            for label, *times in rows
        ),
    )


def _seconds(project: Path, folder: Path, cache: Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(project.resolve()), "XDG_CACHE_HOME": str(cache)}
    environment.pop("NUMBA_CACHE_DIR", None)
    shutil.rmtree(folder / "system", ignore_errors=True)
    names = "source", "target", "dev-source", "dev-target"
    train = ["train", "--direct", *(f"--{name}={name}" for name in names), "--out", "system"]
    return sum(
        measure([*MTFLOWS, *command], folder / "dev-source", cwd=folder, env=environment).seconds
        for command in (train, ["translate", "--model", "system"])
    )


if __name__ == "__main__":
    main()
