"""`align` beside fast_align and eflomal: speed, AER, and how well scores tell true pairs."""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    COMPARISON,
    beside,
    flow,
    in_turn,
    lines_of,
    measure,
    print_table,
    quickest,
    write_lines,
)
from mtflows import Aligner, alignment_score


def gold_rows(path: str | Path) -> list[list[str]]:
    return [line.split("\t") for line in lines_of(path)]


def write_pairs(work: Path, pairs: list[list[str]]) -> Path:
    return write_lines(work / "pairs", (f"{pair[0]} ||| {pair[1]}" for pair in pairs))


def quality(name: str, model: Path, gold: list[list[str]]) -> list[str]:
    aligner, pairs = Aligner(model), [(row[0], row[1]) for row in gold]
    score = alignment_score(aligner.align(pairs), [row[2] for row in gold])
    shares = score.precision, score.recall, score.aer
    return [name, *(f"{100 * share:.1f}" for share in shares)]


def separation(model: Path, sources: list[str], targets: list[str]) -> float:
    """The AUC of true pairs against the same sentences shuffled."""
    shuffled = random.Random(0).sample(targets, len(targets))
    true, false = (
        np.array(Aligner(model).score(zip(sources, side, strict=True)))
        for side in (targets, shuffled)
    )
    return float((np.sign(true[:, None] - false).mean() + 1) / 2)


def peers(given: argparse.Namespace, text: Path, work: Path) -> Iterator[list[str]]:
    ours = quickest(lambda: flow("align", "--bitext", text, out=work / "model"))
    links = work / "forward", work / "reverse"
    if given.fast_align:
        command = [given.fast_align, "-d", "-o", "-v", "-i", text]
        both = measure(command, stdout=links[0]), measure([*command, "-r"], stdout=links[1])
        yield beside("Text to links", ours, "fast_align -d -o -v, twice", in_turn(*both))
    if given.eflomal:
        theirs = measure([given.eflomal, "--overwrite", "-i", text, "-f", links[0], "-r", links[1]])
        yield beside("Text to links", ours, "eflomal-align", theirs)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--train", nargs=2, metavar=("SOURCE", "TARGET"), required=True)
    flags.add_argument("--gold", required=True, help="source<TAB>target<TAB>links")
    flags.add_argument("--unseen", nargs=2, metavar=("SOURCE", "TARGET"), help="For the AUC.")
    flags.add_argument("--xl-wa", type=Path, help="A folder of en-xx.{train,dev,test}.tsv")
    flags.add_argument("--fast-align", help="The program.")
    flags.add_argument("--eflomal", help="The program eflomal-align.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, gold = Path(folder), gold_rows(given.gold)
        pairs = [*map(list, zip(*map(lines_of, given.train), strict=True)), *gold]
        print_table(COMPARISON, list(peers(given, write_pairs(work, pairs), work)))
        rows = [quality(Path(given.gold).name, work / "model", gold)]
        if given.unseen:
            print(f"\nAUC: {separation(work / 'model', *map(lines_of, given.unseen)):.4f}\n")
        for test in sorted(given.xl_wa.glob("*.test.tsv")) if given.xl_wa else ():
            parts = {
                part: [[field.lower() for field in row] for row in gold_rows(path)]
                for part in ("train", "dev", "test")
                for path in [test.with_name(test.name.replace("test", part))]
            }
            text = write_pairs(work, [row for part in parts.values() for row in part])
            flow("align", "--bitext", text, out=work / "small")
            language = test.name.partition(".")[0]
            rows += [quality(f"{language} {n}", work / "small", parts[n]) for n in ("dev", "test")]
        print_table(["Gold", "Precision", "Recall", "AER"], rows)


if __name__ == "__main__":
    main()
