"""`train` beside the Moses pipeline: time, and test BLEU over several tuning seeds."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.measure import COMPARISON, MTFLOWS, beside, flow, lines_of, measure, print_table
from mtflows import Translator


def corpus_flags(folder: Path, source: str, target: str) -> list[object]:
    flags: list[object] = ["--tokenized", "--source-lang", source, "--target-lang", target]
    for prefix, name in ("", "train"), ("dev-", "dev"), ("test-", "test"):
        for side, language in ("source", source), ("target", target):
            flags += [f"--{prefix}{side}", folder / f"{name}.{language}.gz"]
    return flags


def sentences_a_second(system: Path, text: Path) -> float:
    """On one thread, in the second of two passes."""
    translator, lines = Translator(system), lines_of(text)
    translator.translate(lines)
    started = time.perf_counter()
    translator.translate(lines)
    return len(lines) / (time.perf_counter() - started)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", type=Path, help="Has {train,dev,test}.LANGUAGE.gz, tokenized.")
    flags.add_argument("languages", nargs=2)
    flags.add_argument("--seeds", type=int, default=3)
    flags.add_argument("--effort", choices=["normal", "high"], default="normal")
    flags.add_argument("--moses", help="A shell command that trains, tunes and tests the peer.")
    flags.add_argument("--prefect", action="store_true", help="Also time a run without --direct.")
    given = flags.parse_args()
    data, runs, scores = corpus_flags(given.corpus, *given.languages), [], []
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "system")
        for seed in range(1, given.seeds + 1):
            runs.append(flow("train", *data, "--seed", seed, "--effort", given.effort, out=out))
            report = json.loads((out / "report.json").read_text("utf-8"))
            scores.append(report["scores"]["Test BLEU"])
            stages = ", ".join(f"{each['name']} {each['seconds']:.1f}" for each in report["stages"])
            print(f"Seed {seed}: BLEU {scores[-1]:.2f} in {runs[-1].seconds:.1f} s ({stages})")
        spread = max(scores) - min(scores)
        print(f"Mean test BLEU: {statistics.mean(scores):.2f}, with a spread of {spread:.2f}")
        speed = sentences_a_second(out, given.corpus / f"test.{given.languages[0]}.gz")
        print(f"Translating the test set, once loaded: {speed:.0f} sentences a second", flush=True)
        ours = {"train --direct, the median run": sorted(runs)[len(runs) // 2]}
        if given.prefect:
            ours["train"] = measure([*MTFLOWS, "train", *data, "--out", Path(folder, "prefect")])
    if given.moses:
        theirs = measure(given.moses)
        print_table(COMPARISON, [beside(name, run, "Moses", theirs) for name, run in ours.items()])


if __name__ == "__main__":
    main()
