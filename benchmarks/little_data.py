"""Test chrF++ from Spanish to languages with little data, and the translations' length.

With --hold-out, a part of the training text is tuned on, and the dev set is not read. Only such a
run keeps to the rules of the AmericasNLP shared task.
"""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sacrebleu.metrics import CHRF

from benchmarks.measure import flow, lines_of, print_table
from mtflows import Translator

LANGUAGES = ["aym", "bzd", "gn", "hch", "nah"]


def chrf_of(system: Path, source: Path, reference: Path) -> tuple[float, float]:
    """And the length against the references'. Lines whose reference is blank are left out."""
    pairs = zip(lines_of(source), lines_of(reference), strict=False)
    sources, references = zip(*(pair for pair in pairs if pair[1].strip()), strict=True)
    translations = Translator(system).translate(sources)
    length = sum(map(len, translations)) / sum(map(len, references))
    return CHRF(word_order=2).corpus_score(translations, [references]).score, length


def rows(
    corpora: Path, languages: list[str], flags: list[str], hold_out: bool
) -> Iterator[list[str]]:
    scores = []
    for language in languages:
        folder, data = corpora / language, ["--source-lang", "es", "--target-lang", language]
        for prefix, name in [("", "train"), ("dev-", "dev")][: 2 - hold_out]:
            for side, suffix in ("source", "es"), ("target", language):
                data += [f"--{prefix}{side}", str(folder / f"{name}.{suffix}.gz")]
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "system")
            run = flow("train", *data, *flags, out=out)
            score, length = chrf_of(out, folder / "test.es.gz", folder / f"test.{language}.gz")
        scores.append(score)
        yield [language, f"{score:.2f}", f"{length:.2f}", f"{run.seconds:.0f} s"]
    yield ["Mean", f"{statistics.mean(scores):.2f}", "", ""]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, help="Has LANGUAGE/{train,dev,test}.{es,LANGUAGE}.gz.")
    flags.add_argument("--languages", nargs="+", default=LANGUAGES)
    flags.add_argument("--metric", choices=["bleu", "chrf"], default="chrf")
    flags.add_argument("--effort", choices=["normal", "high"], default="normal")
    flags.add_argument("--hold-out", action="store_true")
    given = flags.parse_args()
    found = rows(
        given.corpora,
        given.languages,
        ["--metric", given.metric, "--effort", given.effort],
        given.hold_out,
    )
    print_table(["Language", "Test chrF++", "Length", "Training"], found)


if __name__ == "__main__":
    main()
