"""What `learn` gains beside training again, and how long one lesson takes.

python -m benchmarks.learning en de --train train.po.gz --test reference.po
python -m benchmarks.learning de en --train train.de train.en --test test.de test.en --dev ...

Each set is one file of pairs, or a source file and a target file.
"""

import argparse
import contextlib
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import sacrebleu

from benchmarks.measure import lines_of, print_table
from mtcore.formats.pairs import read_pairs
from mtflows import Translator

Pairs = list[tuple[str, str]]


def pairs_of(files: list[str]) -> Pairs:
    if len(files) == 1:
        return read_pairs(files).pairs
    pairs = zip(*map(lines_of, files), strict=True)
    return [pair for pair in pairs if all(map(str.strip, pair))]


def chrf(translations: list[str], test: Pairs) -> float:
    return sacrebleu.corpus_chrf(translations, [[target for _, target in test]]).score


def score(translator: Translator, test: Pairs) -> float:
    return chrf(translator.translate(source for source, _ in test), test)


def trained(pairs: Pairs, out: Path, given: argparse.Namespace) -> Translator:
    dev = pairs_of(given.dev) if given.dev else []
    shutil.rmtree(out / "lessons", ignore_errors=True)
    return Translator.train(
        bitext=pairs,
        out=out,
        source_lang=given.languages[0],
        target_lang=given.languages[1],
        tokenized=given.tokenized,
        seed=given.seed,
        dev_source=[source for source, _ in dev] or None,
        dev_target=[target for _, target in dev] or None,
    )


def halves(train: Pairs, test: Pairs, folder: Path, given: argparse.Namespace) -> None:
    middle = len(train) // 2
    both = score(trained(train, folder / "both", given), test)
    translator = trained(train[:middle], folder / "half", given)
    half, started = score(translator, test), time.perf_counter()
    translator.learn(train[middle:])
    seconds, learned = time.perf_counter() - started, score(translator, test)
    translator.undo()
    share = f"{(learned - half) / (both - half):.0%}"
    print_table(
        ["chrF, first half", "Second half learned", "Trained on both", "Share", "Seconds to learn"],
        [[f"{half:.2f}", f"{learned:.2f}", f"{both:.2f}", share, f"{seconds:.1f}"]],
    )


def stream(translator: Translator, test: Pairs) -> None:
    """Translate each sentence and then teach its reference, as a translator's corrections come."""
    before, translations, translating, learning = score(translator, test), [], [], []
    for source, target in test:
        started = time.perf_counter()
        translations += translator.translate([source])
        translated = time.perf_counter()
        translator.learn([(source, target)])
        translating.append(translated - started)
        learning.append(time.perf_counter() - translated)
    print(f"chrF {before:.2f} with no lessons, and {chrf(translations, test):.2f} with each taught")
    rows = []
    for name, times in ("learn", learning), ("Translating the next sentence", translating):
        cuts = statistics.quantiles(times, n=20)
        rows.append([name, f"{1000 * cuts[9]:.1f}", f"{1000 * cuts[18]:.1f}"])
    print_table(["ms", "Median", "95th percentile"], rows)


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    flags.add_argument("languages", nargs=2)
    flags.add_argument("--train", nargs="+", required=True)
    flags.add_argument("--test", nargs="+", required=True)
    flags.add_argument("--dev", nargs="+", default=[], help="Default: a part of the corpus.")
    flags.add_argument("--tokenized", action="store_true")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--lessons", type=int, default=300, help="Of one test pair each.")
    flags.add_argument("--keep", type=Path, help="A folder in which the systems outlast the run.")
    given = flags.parse_args()
    train, test = pairs_of(given.train), pairs_of(given.test)
    with contextlib.ExitStack() as stack:
        folder = given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        halves(train, test, folder, given)
        if given.lessons:
            stream(Translator(folder / "both"), test[: given.lessons])


if __name__ == "__main__":
    main()
