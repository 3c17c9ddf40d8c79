"""Test chrF++ from Spanish to languages with little data, as in the AmericasNLP shared task."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sacrebleu.metrics import CHRF

from benchmarks.measure import flow, lines_of, print_table
from mtflows import Translator

LANGUAGES = ["aym", "bzd", "gn", "hch", "nah"]


def chrf_of(system: Path, source: Path, reference: Path) -> float:
    """Lines whose reference is blank are left out."""
    pairs = zip(lines_of(source), lines_of(reference), strict=False)
    sources, references = zip(*(pair for pair in pairs if pair[1].strip()), strict=True)
    translations = Translator(system).translate(sources)
    return CHRF(word_order=2).corpus_score(translations, [references]).score


def rows(corpora: Path, languages: list[str], flags: list[str]) -> Iterator[list[str]]:
    scores = []
    for language in languages:
        folder, data = corpora / language, ["--source-lang", "es", "--target-lang", language]
        for prefix, name in ("", "train"), ("dev-", "dev"):
            for side, suffix in ("source", "es"), ("target", language):
                data += [f"--{prefix}{side}", str(folder / f"{name}.{suffix}.gz")]
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "system")
            run = flow("train", *data, *flags, out=out)
            scores.append(chrf_of(out, folder / "test.es.gz", folder / f"test.{language}.gz"))
        yield [language, f"{scores[-1]:.2f}", f"{run.seconds:.0f} s"]
    yield ["Mean", f"{statistics.mean(scores):.2f}", ""]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, help="Has LANGUAGE/{train,dev,test}.{es,LANGUAGE}.gz.")
    flags.add_argument("--languages", nargs="+", default=LANGUAGES)
    flags.add_argument("--metric", choices=["bleu", "chrf"], default="chrf")
    flags.add_argument("--effort", choices=["normal", "high"], default="high")
    given = flags.parse_args()
    found = rows(
        given.corpora, given.languages, ["--metric", given.metric, "--effort", given.effort]
    )
    print_table(["Language", "Test chrF++", "Training"], found)


if __name__ == "__main__":
    main()
