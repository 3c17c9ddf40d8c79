"""`clean` beside OpusFilter with eflomal: how much planted noise each drops, and at what cost."""

import argparse
import json
import random
import tempfile
from collections.abc import Sequence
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

KINDS = ("misaligned", "truncated", "language", "copy")
Pair = tuple[str, str]


def plant(
    pairs: Sequence[Pair], third: Sequence[str], share: float, side: int, seed: int
) -> tuple[list[Pair], list[str]]:
    """The pairs, with `share` of them spoiled in each way on one side, and the kind of each.

    A line of `third` stands in for the line of the same number, so it may well translate it.
    """
    chance, kinds, noisy = random.Random(seed), ["clean"] * len(pairs), [[*pair] for pair in pairs]
    count = round(share * len(pairs))
    rows = chance.sample(range(len(pairs)), len(pairs))
    for kind in KINDS:
        suited = (row for row in rows if kind != "truncated" or len(_pieces(pairs[row][side])) > 3)
        for row in [row for row in suited if kinds[row] == "clean"][:count]:
            kinds[row] = kind
            noisy[row][side] = {
                "misaligned": chance.choice(pairs)[side],
                "truncated": _cut(pairs[row][side], chance.uniform(0.3, 0.6)),
                "language": third[row % len(third)],
                "copy": pairs[row][1 - side],
            }[kind]
    return [(source, target) for source, target in noisy], kinds


def _pieces(line: str) -> list[str]:
    """Words with their spaces, or characters in a script that has no spaces."""
    unspaced = any("\u3040" <= letter <= "\u9fff" for letter in line)
    return list(line) if unspaced else [f"{word} " for word in line.split()]


def _cut(line: str, share: float) -> str:
    pieces = _pieces(line)
    return "".join(pieces[: max(int(share * len(pieces)), 1)]).strip()


def dropped_shares(kinds: Sequence[str], dropped: Sequence[bool]) -> list[str]:
    by_kind = (
        [d for k, d in zip(kinds, dropped, strict=True) if k == kind] for kind in (*KINDS, "clean")
    )
    return [f"{100 * sum(each) / len(each):.1f}" if each else "" for each in by_kind]


def opusfilter(
    program: str, files: list[Path], languages: list[str]
) -> tuple[Measurement, np.ndarray]:
    """The scores of its filters for the four kinds of noise: (pairs, scores), the worst highest."""
    work = files[0].parent
    tokenizers = {
        "src_tokenizer": ["moses", languages[0]],
        "tgt_tokenizer": ["moses", languages[1]],
    }
    filters = {
        "LengthRatioFilter": {"unit": "char"},
        "SimilarityFilter": {},
        "LangidFilter": {"languages": languages},
        "WordAlignFilter": tokenizers,
    }
    step = {"inputs": [file.name for file in files], "output": "scores.jsonl"}
    step["filters"] = [{name: settings} for name, settings in filters.items()]
    common = {"output_directory": str(work)}
    config = work / "opusfilter.yaml"
    config.write_text(
        json.dumps({"common": common, "steps": [{"type": "score", "parameters": step}]})
    )
    cost = measure([program, "--overwrite", config])
    signs = {name: -1 if name == "LangidFilter" else 1 for name in filters}
    rows = map(json.loads, lines_of(work / "scores.jsonl"))
    return cost, np.array(
        [np.hstack([np.multiply(row[n], signs[n]) for n in signs]) for row in rows]
    )


def at_best_thresholds(scores: np.ndarray, kinds: Sequence[str], lost: float) -> np.ndarray:
    """What is dropped by thresholds that lose at most the share `lost` of the clean pairs.

    OpusFilter leaves its thresholds to the user, so it is given the labels to choose them by.
    Each step tightens the threshold that catches the most noise for each clean pair lost. Equal
    shares would be unfair, as the language filter's worst score is one that clean pairs get too.
    """
    clean, dropped = np.array(kinds) == "clean", np.zeros(len(kinds), dtype=bool)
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


def write_sides(pairs: Sequence[Pair], stem: Path) -> list[Path]:
    return [write_lines(stem.with_suffix(f".{at}"), (pair[at] for pair in pairs)) for at in (0, 1)]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    sides = {"nargs": 2, "metavar": ("SOURCE", "TARGET")}
    flags.add_argument("--corpus", **sides, required=True, help="Raw text, taken to be clean.")
    flags.add_argument("--third", required=True, help="Lines in a third language.")
    flags.add_argument("--side", choices=["source", "target"], default="target", help="To spoil.")
    flags.add_argument("--share", type=float, default=0.04, help="Of each kind of noise.")
    flags.add_argument("--pairs", type=int, help="Take only so many distinct pairs.")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--opusfilter", help="The program, with eflomal installed beside it.")
    flags.add_argument("--languages", **sides, help="Their codes, which OpusFilter needs.")
    flags.add_argument("--dev", **sides, help="With --test, train systems and give their BLEU.")
    flags.add_argument("--test", **sides)
    flags.add_argument("--tunings", type=int, default=1, help="Average BLEU over so many seeds.")
    given = flags.parse_args()
    third = lines_of(given.third)
    lines = zip(*(map(str.strip, lines_of(side)) for side in given.corpus), strict=True)
    rows = {pair: row for row, pair in enumerate(lines) if all(pair)}
    pairs = list(rows)[: given.pairs]
    third = [third[rows[pair] % len(third)] for pair in pairs]
    noisy, kinds = plant(pairs, third, given.share, given.side == "target", given.seed)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        files = write_sides(noisy, work / "noisy")
        ours = flow("clean", "--source", files[0], "--target", files[1], out=work / "clean")
        verdicts = output_of("export", work / "clean", "--format", "scores").splitlines()
        table = [
            ["mtflows", *dropped_shares(kinds, [line.startswith("drop") for line in verdicts])]
        ]
        systems = {"No noise": (pairs,), "Noise": (noisy,), "Noise, --clean": (noisy, "--clean")}
        if given.opusfilter:
            theirs, scores = opusfilter(given.opusfilter, files, given.languages)
            for lost in (0.005, 0.03):
                dropped = at_best_thresholds(scores, kinds, lost)
                table.append([f"OpusFilter at {lost:.1%}", *dropped_shares(kinds, dropped)])
            print_table(COMPARISON, [beside("Cleaning", ours, "OpusFilter with eflomal", theirs)])
        print_table(["Dropped, %", *KINDS, "clean"], table)
        if given.dev and given.test:
            bleus = (
                [name, bleu(given, each[0], work, *each[1:])] for name, each in systems.items()
            )
            print_table(["Training text", "Test BLEU"], list(bleus))


if __name__ == "__main__":
    main()
