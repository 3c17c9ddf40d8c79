"""Time and memory to read and write large pages, with a translator that costs nothing."""

import argparse
import sys

from benchmarks.measure import measure, print_table
from mtcore.formats.document import File
from mtcore.formats.translating import translate_document
from mtcore.text.message import Answer

# Each page's name, its start, and the piece that is repeated.
PAGES = {
    "Markdown spans": ("a.md", "", "word *word* "),
    "Markdown hard breaks": ("a.md", "", "word  \n"),
    "Markdown table rows": (
        "a.md",
        "|a|b|c|d|\n|-|-|-|-|\n",
        "| word 1 | a word | the word | z |\n",
    ),
    "HTML paragraphs": ("a.html", "", "<p>A <a href=x>word</a> and a word.</p>\n"),
}


def translate(page: str, pieces: int) -> None:
    name, start, piece = PAGES[page]
    translate_document(
        File(name, (start + piece * pieces).encode()),
        lambda messages: [Answer(each.text.replace("word", "Wort")) for each in messages],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pieces", type=int, nargs="+", default=[1, 10_000, 40_000])
    parser.add_argument("--only", choices=PAGES, help="translate this page in this process")
    given = parser.parse_args()
    if given.only:
        translate(given.only, given.pieces[0])
        return
    rows = []
    for page in PAGES:
        command = [sys.executable, "-m", "benchmarks.pages", "--only", page, "--pieces"]
        runs = [measure([*command, str(pieces)]) for pieces in given.pieces]
        rows.append([page, *(f"{r.seconds:.1f} s, {r.peak_bytes / 1e6:,.0f} MB" for r in runs)])
    print_table(["Page", *(f"{pieces:,}" for pieces in given.pieces)], rows)


if __name__ == "__main__":
    main()
