"""`lm` and `score` beside KenLM: the same numbers, and their cost."""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    COMPARISON,
    MTFLOWS,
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
    for name, lines in ("Score the text", text), ("Score it shuffled", mixed):
        ours = quickest(lambda lines=lines: measure([*MTFLOWS, "score", "--model", model], lines))
        theirs = measure([kenlm / "query", "-v", "sentence", binary], lines)
        yield beside(name, ours, "query, probing", theirs)
    measure([kenlm / "build_binary", "trie", arpa, binary])
    size = sum(path.stat().st_size for path in model.rglob("*") if path.is_file())
    yield ["On disk", f"{size / 1e6:.0f} MB", "trie", f"{binary.stat().st_size / 1e6:.0f} MB", ""]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--kenlm", type=Path, required=True, help="Has lmplz, build_binary, query.")
    flags.add_argument("--small", help="Plain text, to compare every entry on.")
    flags.add_argument("--large", help="Plain text, to compare costs on.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.small:
            header = ["Model", "N-grams", "Not in both", "Largest gap", "KenLM on our export"]
            print_table(header, agreement(given.kenlm, given.small, Path(folder)))
        if given.large:
            print_table(COMPARISON, costs(given.kenlm, given.large, Path(folder)))


if __name__ == "__main__":
    main()
