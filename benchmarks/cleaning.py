"""`clean` beside OpusFilter with eflomal: how much planted noise each drops, and at what cost."""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    COMPARISON,
    Measurement,
    beside,
    flow,
    lines_of,
    measure,
    output_of,
    print_table,
    write_lines,
)
from benchmarks.noise import KINDS, Pair, plant
from mtcore.formats.pairs import read_pairs

_MOJIBAKE = "\ufffd|[ÂÃ√][^\\x00-\\x7f]|â€"
_TEST_PAIRS = 500


def dropped_shares(kinds: Sequence[str], dropped: Sequence[bool]) -> list[str]:
    by_kind = (
        [d for k, d in zip(kinds, dropped, strict=True) if k == kind] for kind in (*KINDS, "clean")
    )
    return [f"{100 * sum(each) / len(each):.1f}" if each else "" for each in by_kind]


def opusfilter(
    program: str, files: list[Path], test: list[Path], languages: list[str]
) -> tuple[Measurement, np.ndarray, np.ndarray]:
    """Its nearest filters' scores as (pairs, scores), the worst highest, and what its steps for
    copies and for a test set remove.
    """
    work, names = files[0].parent, [file.name for file in files]
    tokenizers = {
        "src_tokenizer": ["moses", languages[0]],
        "tgt_tokenizer": ["moses", languages[1]],
    }
    filters = {
        "LengthRatioFilter": {"unit": "char"},
        "SimilarityFilter": {},
        "LangidFilter": {"languages": languages},
        "NonZeroNumeralsFilter": {},
        "RegExpFilter": {"regexps": _MOJIBAKE},
        "WordAlignFilter": tokenizers,
    }
    lines = len(lines_of(files[0]))
    numbered = [*names, write_lines(work / "rows", map(str, range(lines))).name]
    distinct = [f"distinct.{at}" for at in range(3)]
    alike = {"letters_only": True, "lowercase": True, "compare": [0, 1]}
    listed = [{name: settings} for name, settings in filters.items()]
    steps = [
        ("score", {"inputs": names, "output": "scores.jsonl", "filters": listed}),
        ("remove_duplicates", {"inputs": numbered, "outputs": distinct, **alike}),
        (
            "remove_duplicates",
            {"inputs": distinct, "outputs": [f"kept.{at}" for at in range(3)], **alike}
            | {"overlap": [str(test[at]) for at in (0, 1, 0)]},
        ),
    ]
    config = work / "opusfilter.yaml"
    listed = [{"type": kind, "parameters": parameters} for kind, parameters in steps]
    config.write_text(json.dumps({"common": {"output_directory": str(work)}, "steps": listed}))
    cost = measure([program, "--overwrite", config])
    signs = {name: -1 if name[:4] in ("Lang", "NonZ") else 1 for name in filters}
    rows = map(json.loads, lines_of(work / "scores.jsonl"))
    scores = [np.hstack([np.multiply(row[name], signs[name]) for name in signs]) for row in rows]
    kept = list(map(int, lines_of(work / "kept.2")))
    return cost, np.array(scores), ~np.isin(np.arange(lines), kept)


def at_best_thresholds(
    scores: np.ndarray, kinds: Sequence[str], dropped: np.ndarray, lost: float
) -> np.ndarray:
    """What is `dropped`, or caught by thresholds that lose the share `lost` of the clean pairs.

    OpusFilter leaves its thresholds to the user, so it is given the labels to choose them by.
    Each step tightens the threshold that catches the most noise for each clean pair lost. Equal
    shares would be unfair, as the language filter's worst score is one that clean pairs get too.
    """
    clean, dropped = np.array(kinds) == "clean", dropped.copy()
    while True:
        room, steps = lost * clean.sum() - (dropped & clean).sum(), []
        for score in scores.T:
            limits = np.unique(score[~dropped])
            caught, cost = (
                side.sum() - np.searchsorted(np.sort(score[side]), limits)
                for side in (~dropped & ~clean, ~dropped & clean)
            )
            gains = np.where(cost <= room, caught / (cost + 1), 0)
            steps.append((gains.max(), score >= limits[gains.argmax()]))
        gain, more = max(steps, key=lambda step: step[0])
        if not gain:
            return dropped
        dropped |= more


def bleu(given: argparse.Namespace, pairs: Sequence[Pair], work: Path, *flags: str) -> str:
    source, target = write_sides(pairs, work / "train")
    sets = ["--dev-source", given.dev[0], "--dev-target", given.dev[1]]
    sets += ["--test-source", given.test[0], "--test-target", given.test[1]]
    scores = []
    for seed in range(1, given.tunings + 1):
        flow(
            "train",
            "--source",
            source,
            "--target",
            target,
            *sets,
            "--seed",
            seed,
            *flags,
            out=work / "system",
        )
        statistics = json.loads(output_of("inspect", work / "system", "--json"))["statistics"]
        scores.append(statistics["test"]["BLEU"]["score"])
    return f"{sum(scores) / len(scores):.2f}"


def distinct(pairs: Iterable[Pair]) -> dict[Pair, int]:
    """Each pair's row, but for those that a corpus taken to be clean must not have: pairs whose
    sides are empty or have the same letters, and those with the letters of an earlier one.
    """
    firsts: dict[tuple[str, ...], tuple[Pair, int]] = {}
    for row, pair in enumerate(pairs):
        letters = tuple("".join(filter(str.isalpha, side)).lower() for side in pair)
        if all(letters) and letters[0] != letters[1]:
            firsts.setdefault(letters, (pair, row))
    return dict(firsts.values())


def write_sides(pairs: Sequence[Pair], stem: Path) -> list[Path]:
    return [write_lines(stem.with_suffix(f".{at}"), (pair[at] for pair in pairs)) for at in (0, 1)]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    sides = {"nargs": 2, "metavar": ("SOURCE", "TARGET")}
    flags.add_argument(
        "--corpus", nargs="+", required=True, help="Two sides or a bitext, taken to be clean."
    )
    flags.add_argument("--bitext", action="store_true", help="The corpus is files of pairs.")
    flags.add_argument("--third", required=True, help="Lines in a third language.")
    flags.add_argument("--side", choices=["source", "target"], default="target", help="To spoil.")
    flags.add_argument("--share", type=float, default=0.02, help="Of each kind of noise.")
    flags.add_argument("--pairs", type=int, help="Take only so many distinct pairs.")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--opusfilter", help="The program, with eflomal installed beside it.")
    flags.add_argument("--languages", **sides, help="Their codes, which OpusFilter needs.")
    flags.add_argument("--dev", **sides, help="With --test, train systems and give their BLEU.")
    flags.add_argument("--test", **sides)
    flags.add_argument("--tunings", type=int, default=1, help="Average BLEU over so many seeds.")
    given = flags.parse_args()
    third = lines_of(given.third)
    lines = (
        read_pairs(given.corpus).pairs
        if given.bitext
        else zip(*map(lines_of, given.corpus), strict=True)
    )
    rows = distinct(tuple(" ".join(side.split()) for side in pair) for pair in lines)
    pairs = list(rows)[: given.pairs]
    pairs, test = pairs[:-_TEST_PAIRS], pairs[-_TEST_PAIRS:]
    third = [third[rows[pair] % len(third)] for pair in pairs]
    noisy, kinds = plant(pairs, third, given.share, given.side == "target", given.seed)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        files = write_sides(noisy, work / "noisy")
        held = write_sides(test, work / "test")
        corpus = ["--source", files[0], "--target", files[1], "--exclude", *held]
        ours = flow("clean", *corpus, out=work / "clean")
        verdicts = output_of("export", work / "clean", "--format", "scores").splitlines()
        table = [
            ["mtflows", *dropped_shares(kinds, [line.startswith("drop") for line in verdicts])]
        ]
        systems = {"No noise": (pairs,), "Noise": (noisy,), "Noise, --clean": (noisy, "--clean")}
        if given.opusfilter:
            theirs, scores, removed = opusfilter(given.opusfilter, files, held, given.languages)
            for lost in (float(table[0][-1]) / 100, 0.05):
                dropped = at_best_thresholds(scores, kinds, removed, lost)
                table.append([f"OpusFilter at {lost:.1%}", *dropped_shares(kinds, dropped)])
            print_table(COMPARISON, [beside("Cleaning", ours, "OpusFilter with eflomal", theirs)])
        lost = Counter(
            line.split("\t")[1]
            for line, kind in zip(verdicts, kinds, strict=True)
            if kind == "clean"
        )
        print(f"{len(noisy):,} pairs in {ours.seconds:.1f} s. The clean ones: {lost}")
        print_table(["Dropped, %", *KINDS, "clean"], table)
        if given.dev and given.test:
            bleus = (
                [name, bleu(given, each[0], work, *each[1:])] for name, each in systems.items()
            )
            print_table(["Training text", "Test BLEU"], list(bleus))


if __name__ == "__main__":
    main()
