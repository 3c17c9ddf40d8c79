"""Kills `train` at seeded moments, and checks that each resumed run ends as an undisturbed one."""

import argparse
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import MTFLOWS, flow, lines_of, measure, output_of, quickest
from benchmarks.training import corpus_flags


def killed(command: list[str], out: Path, moment: float) -> bool:
    """Start afresh and send SIGKILL at `moment`. False if the run was over by then."""
    shutil.rmtree(out, ignore_errors=True)
    try:
        subprocess.run(command, timeout=moment, stderr=subprocess.DEVNULL, check=True)
    except subprocess.TimeoutExpired:
        return not (out / "report.html").exists()
    return False


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", type=Path, help="Has {train,dev,test}.LANGUAGE.gz, tokenized.")
    flags.add_argument("languages", nargs=2)
    flags.add_argument("--kills", type=int, default=20)
    given = flags.parse_args()
    data, chance = corpus_flags(given.corpus, *given.languages), random.Random(0)
    text = "\n".join(lines_of(given.corpus / f"test.{given.languages[0]}.gz"))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "system")
        command = [*MTFLOWS, "train", *map(str, data), "--direct", "--quiet", "--out", str(out)]
        seconds = quickest(lambda: flow("train", *data, out=out)).seconds
        expected = output_of("translate", "--model", out, "--scores", stdin=text)
        for number in range(given.kills):
            moment = (number + chance.random()) / given.kills * 0.95 * seconds
            while not killed(command, out, moment):
                moment *= 0.95
            resumed = measure(command).seconds
            if output_of("translate", "--model", out, "--scores", stdin=text) != expected:
                raise RuntimeError(f"A run killed after {moment:.2f} s gave other translations.")
            print(f"Killed after {moment:.2f} s, resumed in {resumed:.2f} s: the same", flush=True)


if __name__ == "__main__":
    main()
