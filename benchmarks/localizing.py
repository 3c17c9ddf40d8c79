"""`localize` on a project in several languages, beside a `train` and a `documents` for each.

    python -m benchmarks.localizing train.en train.fr --messages 10000 --languages 5

The messages are the corpus's distinct lines. Each language has the same translations with its own
cipher of the letters, and lacks a tenth of them. Half of the messages are in PO and half in JSON.
"""

import argparse
import json
import shutil
import string
import tempfile
from pathlib import Path

from translate.storage.pypo import pofile

from benchmarks.measure import MTFLOWS, flow, in_turn, lines_of, measure, print_table

LANGUAGES = ("de", "es", "fr", "it", "nl")


def catalogue(path: Path, language: str, pairs: list[tuple[str, str]]) -> None:
    written = pofile()
    written.updateheader(add=True, Language=language)
    for source, target in pairs:
        written.addsourceunit(source).target = target
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(written))


def keyed(path: Path, texts: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({f"k{at}": x for at, x in enumerate(texts) if x}, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs=2)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--languages", type=int, default=5, choices=range(1, 6))
    parser.add_argument("--only", choices=["localize", "separate"], help="measure just one")
    asked, letters = parser.parse_args(), string.ascii_lowercase
    corpus = list(dict(zip(*map(lines_of, asked.sides), strict=True)).items())[: asked.messages]
    half, costs, separate = len(corpus) // 2, {}, []
    with tempfile.TemporaryDirectory() as scratch:
        app, work, out = (Path(scratch, name) for name in ("app", "work", "out"))
        keyed(app / "locales" / "en.json", [source for source, _ in corpus[half:]])
        for shift, language in enumerate(LANGUAGES[: asked.languages]):
            cipher = str.maketrans(letters, letters[shift:] + letters[:shift])
            pairs = [(a, b.translate(cipher) * bool(at % 10)) for at, (a, b) in enumerate(corpus)]
            catalogue(app / "po" / f"{language}.po", language, pairs[:half])
            keyed(app / "locales" / f"{language}.json", [target for _, target in pairs[half:]])
            if asked.only != "localize":
                # One catalogue with all messages is the least work for the two commands.
                catalogue(whole := work / "all.po", language, pairs)
                separate.append(flow("train", "--bitext", whole, out=work / "system"))
                model = ["--model", work / "system"]
                separate.append(flow("documents", *model, "--input", whole, out=work / "filled"))
                shutil.rmtree(work)
        if separate:
            costs["`train` and `documents` for each language"] = in_turn(*separate)
        if asked.only != "separate":
            command = [*MTFLOWS, "localize", "--direct", "--project", app, "--out", out]
            costs["`localize`"] = measure(command)
            costs["`localize` again"] = measure(command)
    rows = ([name, f"{x.seconds:.1f}", f"{x.peak_bytes / 1e6:,.0f}"] for name, x in costs.items())
    print_table(["Work", "Seconds", "MB"], rows)


if __name__ == "__main__":
    main()
