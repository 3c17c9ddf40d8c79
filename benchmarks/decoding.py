"""An imported Moses system beside Moses2: speed, search quality, and equal feature values."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    COMPARISON,
    MTFLOWS,
    beside,
    flow,
    lines_of,
    measure,
    output_of,
    print_table,
    quickest,
)

SEARCH = ["-threads", 2, "-search-algorithm", 1, "-cube-pruning-pop-limit", 400]


def best_of(lines: list[str]) -> list[tuple[str, np.ndarray, float]]:
    """The text, the features in order of their names, and the score of each sentence's best."""
    rows = []
    for line in lines:
        sentence, text, listed, score = (field.strip() for field in line.split("|||")[:4])
        if int(sentence) < len(rows):
            continue
        features: dict[str, list[float]] = {}
        for word in listed.split():
            if word.endswith("="):
                values = features[word] = []
            else:
                values.append(float(word))
        features.pop("UnknownWordPenalty0=", None)
        rows.append((text, np.concatenate([features[n] for n in sorted(features)]), float(score)))
    return rows


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--ini", required=True, help="A moses.ini of text tables and an ARPA file.")
    flags.add_argument("--moses2", required=True, help="The program.")
    flags.add_argument("--moses2-ini", required=True, help="The same system in its own formats.")
    flags.add_argument("--speed", required=True, help="Plain text to time.")
    flags.add_argument("--quality", required=True, help="Plain text to compare scores on.")
    given = flags.parse_args()
    moses2 = [given.moses2, "-f", given.moses2_ini, *SEARCH]
    with tempfile.TemporaryDirectory() as folder:
        system, out, lists = (Path(folder, name) for name in ("system", "out", "lists"))
        measure([*MTFLOWS, "import", given.ini, "--out", system])
        ours = quickest(lambda: flow("decode", "--model", system, "--input", given.speed, out=out))
        print_table(COMPARISON, [beside("decode", ours, "Moses2", measure(moses2, given.speed))])

        flow("decode", "--model", system, "--input", given.quality, "--nbest", 1, out=out)
        measure([*moses2, "-n-best-list", lists, 1], given.quality)
        own, peer = best_of(output_of("export", out).splitlines()), best_of(lines_of(lists))
    gaps = np.array([a[2] - b[2] for a, b in zip(own, peer, strict=True)])
    alike = [
        np.allclose(a[1], b[1], atol=2e-3) for a, b in zip(own, peer, strict=True) if a[0] == b[0]
    ]
    print(f"\nMean model score: {np.mean([a[2] for a in own]):.4f}, {gaps.mean():+.4f} on Moses2's")
    print(f"Better on {np.sum(gaps > 2e-3)} lines, worse on {np.sum(gaps < -2e-3)}")
    print(f"The same text on {len(alike)} lines, {sum(alike)} of them with the same features")


if __name__ == "__main__":
    main()
