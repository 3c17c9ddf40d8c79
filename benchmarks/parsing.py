"""Measures `grammar` and `parse`: bracket F1, and probability and speed against NLTK."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.bracket_scores import Tree, f1, read_trees
from benchmarks.measure import MTFLOWS, measure, print_table
from mtcore.inputs.opening import open_input
from mtcore.toolkit.parse.grammar import load_parser

MAX_WORDS = 40
ORDERS = [(1, 1), (2, 0), (2, 1), (2, 2), (3, 1)]


def read_treebank(url: str) -> list[Tree]:
    with open_input(url) as file:
        return read_trees(file.read().decode("utf-8-sig"))


def exported(artifact: Path) -> str:
    return subprocess.check_output([*MTFLOWS, "export", str(artifact)], encoding="utf-8")


def evaluate(train: list[Tree], test: list[Tree], work: Path, *options: str) -> list[str]:
    """F1 without and with punctuation, and the seconds of both commands."""
    gold = [tree for tree in test if len(tree.words) <= MAX_WORDS]
    (work / "train").write_text("".join(f"{tree.text}\n" for tree in train), "utf-8")
    (work / "text").write_text("".join(" ".join(tree.words) + "\n" for tree in gold), "utf-8")
    commands = [
        ["grammar", "--input", f"{work}/train", "--out", f"{work}/grammar", *options],
        ["parse", "--model", f"{work}/grammar", "--input", f"{work}/text", "--out", f"{work}/out"],
    ]
    seconds = [measure([*MTFLOWS, *command, "--direct"]).seconds for command in commands]
    parsed = read_trees(exported(work / "out"))
    scores = [f1(gold, parsed), f1(gold, parsed, punctuation=True)]
    return [str(len(gold)), *(f"{figure:.2f}" for figure in (*scores, *seconds))]


def compare_with_nltk(python: str, sentences: list[list[str]], work: Path) -> None:
    """Both parsers run on one thread with the grammar loaded."""
    parser = load_parser(str(work / "grammar"))
    parser.parse(sentences[0])
    started = time.process_time()
    scores = [parser.parse(words).score for words in sentences]
    ours = time.process_time() - started

    (work / "rules").write_text(exported(work / "grammar"), "utf-8")
    lines = (" ".join(map(parser.terminal, words)) + "\n" for words in sentences)
    (work / "terminals").write_text("".join(lines), "utf-8")
    script = Path(__file__).with_name("nltk_viterbi.py")
    output = subprocess.check_output([python, script, work / "rules", work / "terminals"])
    expected, times = zip(*(map(float, line.split()) for line in output.splitlines()), strict=True)
    gap = max(0 if a == b else abs(a - b) for a, b in zip(scores, expected, strict=True))
    print_table(
        ["Sentences", "Words", "Largest gap in log10 P", "CPU s", "NLTK CPU s", "Speed ratio"],
        [
            [
                str(len(sentences)),
                str(sum(map(len, sentences))),
                f"{gap:.1e}",
                f"{ours:.4f}",
                f"{sum(times):.1f}",
                f"{sum(times) / ours:,.0f}",
            ]
        ],
    )


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--train", required=True, help="A treebank.")
    flags.add_argument(
        "--test", help="A treebank. Without it, compare orders on a part of --train."
    )
    flags.add_argument("--peer-python", help="A Python that has NLTK 3.10 or later.")
    flags.add_argument(
        "--peer-lengths",
        type=int,
        nargs="+",
        default=[3, 5, 8, 10, 12, 15, 20],
        help="NLTK parses the first test sentence of each of these lengths.",
    )
    given = flags.parse_args()
    train = read_treebank(given.train)
    columns = ["Sentences", "F1", "F1 with punctuation", "grammar s", "parse s"]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if not given.test:
            # Runs of trees are held out, since neighbours share a document's words.
            dev = [tree for at, tree in enumerate(train) if at // 50 % 8 == 7]
            rest = [tree for at, tree in enumerate(train) if at // 50 % 8 != 7]
            rows = [
                [str(v), str(h), *evaluate(rest, dev, work, f"--vertical={v}", f"--horizontal={h}")]
                for v, h in ORDERS
            ]
            print_table(["Vertical", "Horizontal", *columns], rows)
            return
        test = read_treebank(given.test)
        print_table(columns, [evaluate(train, test, work)])
        if given.peer_python:
            first = {len(tree.words): tree.words for tree in reversed(test)}
            sentences = [first[length] for length in given.peer_lengths if length in first]
            compare_with_nltk(given.peer_python, sentences, work)


if __name__ == "__main__":
    main()
