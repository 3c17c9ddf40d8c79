"""Raw text: quality and time beside another mtflows, and what comes through unharmed."""

import argparse
import contextlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sacrebleu import BLEU, CHRF

from benchmarks.measure import MTFLOWS, lines_of, measure, print_table, write_lines
from mtcore.formats.pairs import read_pairs
from mtcore.training.evaluation.metrics import EvaluationSettings
from mtflows import Translator
from storage.errors import InputError

Pairs = list[tuple[str, str]]
DEV_PAIRS, MOST_MESSAGES, MARKUP_TEST = 800, 3000, 500


def without_memory(command: list[str]) -> list[str]:
    """Exact matches would hide what the models do. The first release has none."""
    usage = subprocess.check_output([*command, "translate", "--help"], text=True)
    return ["--no-memory"] if "--no-memory" in usage else []


def train(command: list[str], folder: Path, parts: dict[str, Pairs], *flags: Any) -> float:
    """Writes `folder`/system, and gives the seconds taken."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, pairs in parts.items():
        for side, lines in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
            path = write_lines(folder / f"{name}.{side}", (" ".join(x.split()) for x in lines))
            if name != "test":
                flags += (f"--{side}" if name == "train" else f"--dev-{side}", path)
    return measure([*command, "train", "--direct", *flags, "--out", folder / "system"]).seconds


def translate(command: list[str], folder: Path, name: str) -> tuple[list[str], float]:
    flags = ["--model", folder / "system", *without_memory(command)]
    out = folder / f"{name}.output"
    seconds = measure([*command, "translate", *flags], folder / f"{name}.source", out).seconds
    return out.read_bytes().decode().split("\n")[:-1], seconds


def compare(given: argparse.Namespace, parts: dict[str, Pairs], languages: list[str]) -> None:
    """Lines with a blank reference are left out of a score."""
    rows = []
    for name, command in programs(given):
        folder = given.work / name
        flags = ["--source-lang", languages[0], "--target-lang", languages[1]]
        row = [name, f"{train(command, folder, parts, *flags):.1f}"]
        for part in ("dev", "test"):
            lines, seconds = translate(command, folder, part)
            scored = zip(lines, lines_of(folder / f"{part}.target"), strict=False)
            lines, references = zip(*(pair for pair in scored if pair[1]), strict=True)
            bleu = BLEU(tokenize=EvaluationSettings().suited_to(references).tokenize)
            metrics = bleu, CHRF(), CHRF(word_order=2)
            row += [f"{each.corpus_score(lines, [references]).score:.2f}" for each in metrics]
        rows.append([*row, f"{seconds:.2f}"])
    scores = [f"{part} {name}" for part in ("Dev", "Test") for name in ("BLEU", "chrF", "chrF++")]
    print_table(["Program", "train, s", *scores, "translate, s"], rows)


def programs(given: argparse.Namespace) -> Iterator[tuple[str, list[str]]]:
    if not given.peer_only:
        yield "mtflows", MTFLOWS
    if given.peer:
        yield "peer", shlex.split(given.peer)


def corpus(given: argparse.Namespace) -> None:
    """A folder with {train,dev,test}.LANGUAGE.gz."""
    parts = {}
    for name in ("train", "dev", "test"):
        sides = [lines_of(given.folder / f"{name}.{each}.gz") for each in given.languages]
        parts[name] = list(zip(*sides, strict=False))
    compare(given, parts, given.languages)


def catalogue(given: argparse.Namespace) -> None:
    """A folder with train.po.gz and reference.po. msgfmt judges the placeholders."""
    pairs, test = (
        read_pairs([str(given.folder / x)]).pairs for x in ("train.po.gz", "reference.po")
    )
    parts = {"train": pairs[:-DEV_PAIRS], "dev": pairs[-DEV_PAIRS:], "test": test}
    compare(given, parts, given.languages)
    for name, command in programs(given):
        lines = zip(
            lines_of(given.work / name / "test.source"),
            translate(command, given.work / name, "test")[0],
            strict=True,
        )
        formats = {source: line for source, line in lines if "%" in source}
        entries = (
            f"#, c-format\nmsgid {quoted(source)}\nmsgstr {quoted(line)}\n"
            for source, line in formats.items()
        )
        check = ["msgfmt", "--check-format", "-o", os.devnull, "-"]
        refused = sum(
            subprocess.run(check, input=entry.encode(), capture_output=True).returncode != 0
            for entry in entries
        )
        whole = sum(placeholders(source) == placeholders(line) for source, line in formats.items())
        print(f"{name}: of {len(formats)} formats, {whole} keep their placeholders as they were,")
        print(f"and msgfmt refuses {refused}.")


def placeholders(text: str) -> list[str]:
    """Without the numbers of such as %2$s."""
    return sorted(re.findall(r"%(?:\d+\$)?([-#\d.*]*[hlz]*[a-zA-Z%])", text))


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def identity(given: argparse.Namespace) -> None:
    """For each language, a system with the messages of its .mo files as both sides."""
    rows = []
    for language in given.languages:
        lines: dict[str, None] = {}
        for path in sorted((given.folder / language).glob("*/*.mo")):
            if len(lines) < MOST_MESSAGES and not path.name.startswith("iso"):
                with contextlib.suppress(InputError):  # Some files have no translation.
                    pairs = read_pairs([str(path)]).pairs
                    lines |= dict.fromkeys(" ".join(line.split()) for _, line in pairs)
        text = list(filter(None, lines))[:MOST_MESSAGES]
        if not text:
            raise SystemExit(f"{given.folder / language} has no messages.")
        found = zip(text, by_the_models([(line, line) for line in text], text), strict=True)
        changed = [pair for pair in found if pair[0] != pair[1]]
        write_lines(given.work / f"{language}.changed", map("\n".join, changed))
        rows.append([language, len(text), f"{1 - len(changed) / len(text):.2%}"])
    print_table(["Language", "Lines", "Unchanged"], rows)


def by_the_models(pairs: Pairs, lines: list[str]) -> list[str]:
    """Translate with an untuned system, which is told no language and uses no exact match."""
    with tempfile.TemporaryDirectory() as folder:
        sides = zip(*pairs, strict=True)
        paths = [write_lines(Path(folder, str(at)), side) for at, side in enumerate(sides)]
        Translator.train(*paths, Path(folder, "system"), tune=False)
        return Translator(Path(folder, "system"), exact_matches=False).translate(lines)


def tags(given: argparse.Namespace) -> None:
    """A folder with segments.LANGUAGE, of which the last are the test set."""
    sides = [lines_of(given.folder / f"segments.{each}") for each in given.languages]
    pairs = list(zip(*sides, strict=True))
    test = pairs[-MARKUP_TEST:]
    lines = by_the_models(pairs[:-MARKUP_TEST], [source for source, _ in test])
    write_lines(given.work / "tags.output", lines)
    found = zip(test, lines, strict=True)
    tagged = [(*map(tree, pair), tree(line)) for pair, line in found if "<" in pair[0]]
    kept = [each[1:] for each in tagged if each[2] is not None and shape(each[0]) == shape(each[2])]
    comparable = [trees for trees in kept if shape(trees[0]) == shape(trees[1])]
    held = [pair for trees in comparable for pair in zip(*map(contents, trees), strict=True)]
    references, outputs = zip(*held, strict=True)
    row = [len(tagged), len(kept), f"{CHRF().corpus_score(outputs, [references]).score:.1f}"]
    print_table(["Tagged lines", "With the source's tree", "chrF inside the tags"], [row])


def tree(line: str) -> Any:
    try:
        return ElementTree.fromstring(f"<line>{line}</line>")
    except ElementTree.ParseError:
        return None


def shape(element: Any) -> tuple[Any, ...]:
    """Siblings may change places."""
    return element.tag, sorted(element.items()), sorted(map(shape, element))


def contents(root: Any) -> list[str]:
    elements = sorted(list(root.iter())[1:], key=lambda element: element.tag)
    return ["".join(element.itertext()) for element in elements]


def main() -> None:
    modes = {mode.__name__: mode for mode in (corpus, catalogue, identity, tags)}
    usage = "\n".join(f"{name}: {mode.__doc__}" for name, mode in modes.items())
    flags = argparse.ArgumentParser(description=__doc__, epilog=usage)
    flags.add_argument("mode", choices=modes)
    flags.add_argument("folder", type=Path)
    flags.add_argument("languages", nargs="+")
    flags.add_argument("--peer", help="The command of another mtflows, such as an older release.")
    flags.add_argument("--peer-only", action="store_true")
    flags.add_argument("--work", type=Path, help="Keep the systems and translations here.")
    given = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        given.work = given.work or Path(folder)
        given.work.mkdir(parents=True, exist_ok=True)
        modes[given.mode](given)


if __name__ == "__main__":
    main()
