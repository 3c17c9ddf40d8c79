"""The room that flows take on disk, against their text, and what an update and `shrink` cost."""

import argparse
import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MTFLOWS, flow, lines_of, measure, print_table, write_lines
from storage.artifacts.artifact import Artifact


def bytes_below(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                size += os.path.getsize(os.path.join(parent, name))
    return size


def peak_scratch(work: Path, *arguments: object) -> int:
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            peak.append(bytes_below(work / "scratch"))

    threading.Thread(target=watch).start()
    try:
        flow(*arguments, "--scratch", work / "scratch", "--memory", "1GB", out=work / "phrases")
    finally:
        done.set()
    return max(peak)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", nargs=2, metavar="FILE", help="Tokenized source and target.")
    flags.add_argument("--links", help="Measure only the peak scratch space of `phrases`.")
    flags.add_argument("--dev", nargs=2, metavar="FILE")
    flags.add_argument("--test", nargs=2, metavar="FILE")
    flags.add_argument("--updates", type=int, default=1, help="Each adds 1%% of the corpus.")
    flags.add_argument("--max-size", help="Shrink the system to this size.")
    given = flags.parse_args()
    sides = [lines_of(url) for url in given.corpus]
    text = sum(len(line.encode()) + 1 for side in sides for line in side)
    sets = [
        f"--{name}-{side}={url}"
        for name in ("dev", "test")
        for side, url in zip(("source", "target"), getattr(given, name) or (), strict=False)
    ]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)

        def corpus(percent: int) -> list[object]:
            count = len(sides[0]) * percent // 100
            paths = [write_lines(work / str(at), side[:count]) for at, side in enumerate(sides)]
            return ["--source", paths[0], "--target", paths[1]]

        if given.links:
            peak = peak_scratch(work, "phrases", *corpus(100), "--links", given.links)
            print(f"Peak scratch: {peak / 1e6:.0f} MB, or {peak / text:.1f} times the text")
            return

        def row(name: str, out: Path, *arguments: object) -> list[str]:
            seconds, size = (
                measure([*MTFLOWS, *arguments, "--direct", "--out", out]).seconds,
                bytes_below(out),
            )
            bleu = Artifact.open(str(out)).statistics.get("test", {}).get("BLEU", {})
            score = f"{bleu['score']:.2f}" if bleu else ""
            return [name, f"{seconds:.1f}", f"{size / 1e6:.1f}", f"{size / text:.1f}", score]

        def rows() -> Iterator[list[str]]:
            train, first = ["train", "--tokenized", *sets], 100 - given.updates
            yield row("Whole", work / "whole", *train, *corpus(100))
            for percent in range(first, 101) if given.updates else ():
                name = f"{'Whole, on' if percent == first else 'Update to'} {percent}%"
                yield row(name, work / "updated", *train, "--update", *corpus(percent))
            if given.max_size:
                shrink = "shrink", "--model", work / "whole", "--max-size", given.max_size
                yield row("Shrink", work / "small", *shrink)

        print_table(["Run", "Seconds", "MB", "Times the text", "Test BLEU"], rows())


if __name__ == "__main__":
    main()
