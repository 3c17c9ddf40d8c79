"""How often `project` puts an element around just the words that a reference has in it."""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

import regex

from benchmarks.measure import flow, lines_of, output_of, print_table, write_lines

_TAG = re.compile(r"<(/?)([^\s<>/]+)[^<>]*?(/?)>")


def elements(line: str) -> Counter[tuple[str, str]]:
    """Each element's name and its text, without the punctuation at its edges."""
    found, starts = Counter[tuple[str, str]](), []
    for tag in _TAG.finditer(line):
        if tag[1]:
            text = _TAG.sub("", line[starts.pop() : tag.start()])
            found[tag[2], regex.sub(r"^[\p{P}\s]+|[\p{P}\s]+$", "", text)] += 1
        elif not tag[3]:
            starts.append(tag.end())
    return found


def share_right(outputs: list[str], references: list[str]) -> str:
    pairs = [
        (elements(ours), elements(true)) for ours, true in zip(outputs, references, strict=True)
    ]
    right = sum((ours & true).total() for ours, true in pairs)
    return f"{100 * right / sum(true.total() for _, true in pairs):.1f}"


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument(
        "--corpus", nargs=2, metavar=("SOURCE", "TARGET"), action="append", required=True,
        help="Tagged segments. May be repeated.",
    )  # fmt: skip
    rows = []
    for files in flags.parse_args().corpus:
        sources, references = map(lines_of, files)
        plain = [[_TAG.sub("", line) for line in side] for side in (sources, references)]
        with tempfile.TemporaryDirectory() as folder:
            source, target = (write_lines(Path(folder, str(at)), plain[at]) for at in (0, 1))
            model = Path(folder, "model")
            flow("align", "--raw", "--source", source, "--target", target, out=model)
            lines = "".join(f"{a}\t{b}\n" for a, b in zip(sources, plain[1], strict=True))
            outputs = output_of("project", "--model", model, stdin=lines).split("\n")[:-1]
        half = len(outputs) // 2
        parts = slice(half), slice(half, None), slice(None)
        rows.append(
            [Path(files[1]).name, *(share_right(outputs[at], references[at]) for at in parts)]
        )
    print_table(["Elements right, %", "First half", "Second half", "All"], rows)


if __name__ == "__main__":
    main()
