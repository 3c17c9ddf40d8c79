"""`lm` and `score` beside KenLM: the same numbers, and their cost."""

import argparse
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    COMPARISON,
    MTFLOWS,
    Measurement,
    beside,
    flow,
    in_turn,
    lines_of,
    measure,
    output_of,
    print_table,
    quickest,
    write_lines,
)


def arpa_entries(text: str) -> dict[str, tuple[float, float]]:
    rows = (line.split("\t") for line in text.split("\n") if "\t" in line)
    return {row[1]: (float(row[0]), float(row[2]) if row[2:] else 0.0) for row in rows}


def agreement(kenlm: Path, text: str, work: Path) -> Iterator[list[str]]:
    for prune in ([], ["--prune", "0", "0", "1"]):
        flow("lm", "--input", text, *prune, out=work / "small")
        measure([kenlm / "lmplz", "-o", 5, "-S", "2G", *prune], text, work / "small.arpa")
        exported = output_of("export", work / "small")
        ours, theirs = map(arpa_entries, (exported, (work / "small.arpa").read_text("utf-8")))
        shared = [ngram for ngram in ours if ngram in theirs]
        gaps = np.abs(np.subtract([ours[n] for n in shared], [theirs[n] for n in shared]))
        gaps[shared.index("<s>"), 0] = 0  # It is never predicted, so toolkits write 0 or -99.

        (work / "ours.arpa").write_text(exported, "utf-8")
        queries = write_lines(work / "queries", shuffled(lines_of(text)[:5000]))
        measure([kenlm / "query", "-v", "sentence", work / "ours.arpa"], queries, work / "scores")
        loaded = [float(row.split()[1]) for row in lines_of(work / "scores") if "Total:" in row]
        own = output_of("score", "--model", work / "small", stdin=queries.read_text("utf-8"))
        yield [
            " ".join(prune) or "Unpruned",
            f"{len(theirs):,}",
            f"{len(ours.keys() ^ theirs.keys()):,}",
            f"{gaps.max():.1e}",
            f"{np.abs(np.array(own.split(), float) - loaded).max():.1e}",
        ]


def shuffled(lines: list[str]) -> Iterator[str]:
    chance = random.Random(0)
    for words in map(str.split, lines):
        chance.shuffle(words)
        yield " ".join(words)


def costs(kenlm: Path, text: str, work: Path) -> Iterator[list[str]]:
    model, arpa, binary = work / "model", work / "lm.arpa", work / "lm.bin"
    ours = quickest(lambda: flow("lm", "--input", text, "--order", 5, out=model))
    theirs = in_turn(
        measure([kenlm / "lmplz", "-o", 5, "-S", "8G", "-T", work], text, arpa),
        measure([kenlm / "build_binary", arpa, binary]),
    )
    yield beside("Text to a 5-gram model", ours, "lmplz, build_binary", theirs)
    mixed = write_lines(work / "shuffled", shuffled(lines_of(text)))

    def scoring(
        name: str, own: Path, lines: Path | str, peer: str, piped: bool = False
    ) -> list[str]:
        def run(*command: object) -> Measurement:
            if piped:
                return measure(f"cat {shlex.quote(str(lines))} | {shlex.join(map(str, command))}")
            return measure(command, lines)

        ours = quickest(lambda: run(*MTFLOWS, "score", "--model", own))
        return beside(name, ours, f"query, {peer}", run(kenlm / "query", "-v", "sentence", binary))

    yield scoring("Score the text", model, text, "probing")
    yield scoring("Score it from a pipe", model, text, "probing", piped=True)
    yield scoring("Score it shuffled", model, mixed, "probing")
    yield scoring("Score it with KenLM's probing file", binary, text, "probing")
    measure([kenlm / "build_binary", "trie", arpa, binary])
    yield scoring("Score it with KenLM's trie", binary, text, "trie")
    size = sum(path.stat().st_size for path in model.rglob("*") if path.is_file())
    yield ["On disk", f"{size / 1e6:.0f} MB", "trie", f"{binary.stat().st_size / 1e6:.0f} MB", ""]


def calls(python: str, kenlm: Path, text: str, work: Path) -> Iterator[list[str]]:
    """The same program with each module, in a process of its own."""
    arpa = work / "calls.arpa"
    measure([kenlm / "lmplz", "-o", 5, "-S", "2G"], text, arpa)

    def run(interpreter: str, module: str) -> dict[str, float]:
        command = [interpreter, Path(__file__).with_name("kenlm_calls.py"), module, arpa, text]
        environment = os.environ | {"MTFLOWS_MODEL_CACHE": str(work / "cache")}
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        return json.loads(done.stdout)

    first, ours = (run(sys.executable, "mtflows.kenlm") for _ in range(2))
    theirs = run(python, "kenlm")
    load = "Load an ARPA file, s"
    yield [f"{load}, the first time", f"{first[load]:.3g}", f"{theirs[load]:.3g}"]
    yield from ([name, f"{ours[name]:.3g}", f"{theirs[name]:.3g}"] for name in ours)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--kenlm", type=Path, required=True, help="Has lmplz, build_binary, query.")
    flags.add_argument("--small", help="Plain text, to compare every entry on.")
    flags.add_argument("--large", help="Plain text, to compare costs on.")
    flags.add_argument("--python", help="One that has `kenlm`, to time calls with --small.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.small:
            header = ["Model", "N-grams", "Not in both", "Largest gap", "KenLM on our export"]
            print_table(header, agreement(given.kenlm, given.small, Path(folder)))
        if given.small and given.python:
            rows = calls(given.python, given.kenlm, given.small, Path(folder))
            print_table(["Call", "mtflows.kenlm", "kenlm"], rows)
        if given.large:
            print_table(COMPARISON, costs(given.kenlm, given.large, Path(folder)))


if __name__ == "__main__":
    main()
