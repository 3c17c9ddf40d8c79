"""How well confidence and flags tell good translations from bad ones.

python -m benchmarks.trust --set runs/en-de reference.po --set runs/en-fr test.en test.fr

Each set is a system, and then one file of pairs or a source file and a target file. With --pool,
give dev sets: it prints one fit to them all, which is how the usual weights were chosen.
"""

import argparse
import pprint

import numpy as np
import pandas as pd
from sacrebleu.metrics import CHRF

from benchmarks.learning import chrf, pairs_of
from benchmarks.measure import print_table
from mtcore.training.trust import scored
from mtcore.translator.confidence import CONSTANT
from mtflows import Translator

_RIDGE = 30


def judged(system: str, files: list[str]) -> list[str]:
    pairs = pairs_of(files)
    found, metric = Translator(system).best(source for source, _ in pairs), CHRF()
    rows = pd.DataFrame(
        {
            "confidence": each.confidence,
            "chrf": metric.sentence_score(each.text, [target]).score,
            "is_equal": each.text == target,
            "is_flagged": bool(each.flags),
        }
        for each, (_, target) in zip(found, pairs, strict=True)
    )
    thirds = rows.groupby(pd.qcut(rows.confidence.rank(method="first"), 3), observed=True).mean()
    return [
        system,
        f"{chrf([each.text for each in found], pairs):.1f}",
        f"{rows.confidence.rank().corr(rows.chrf.rank()):.2f}",
        ", ".join(f"{gap:+.1f}" for gap in thirds.confidence - thirds.chrf),
        f"{rows.is_flagged.mean():.0%}",
        f"{(rows.is_flagged & rows.is_equal).sum()} of {rows.is_equal.sum()}",
    ]


def pooled(sets: list[list[str]]) -> dict[str, float]:
    """Each corpus has a constant of its own, and the result has their mean."""
    frames = []
    for system, *files in sets:
        translator = Translator(system, exact_matches=False, lessons=False)
        rows = scored(translator, *zip(*pairs_of(files), strict=True))
        frames.append(pd.DataFrame({**evidence, CONSTANT: score} for evidence, score in rows))
    every = pd.concat(frames, keys=range(len(frames))).fillna(0)
    means = every.groupby(level=0).mean()
    centred = every.sub(means, level=0)
    errors, spread = centred.pop(CONSTANT), centred.std()
    scaled = (centred / spread).to_numpy()
    gram = scaled.T @ scaled + _RIDGE * np.eye(len(spread))
    weights = np.linalg.solve(gram, scaled.T @ errors) / spread
    constant = (means.pop(CONSTANT) - means @ weights).mean()
    return {name: round(float(own), 1) for name, own in [(CONSTANT, constant), *weights.items()]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", nargs="+", action="append", required=True)
    parser.add_argument("--pool", action="store_true")
    given = parser.parse_args()
    if given.pool:
        return pprint.pp(pooled(given.set))
    header = ["System", "chrF", "Rank correlation", "Confidence less chrF, by thirds", "Flagged"]
    print_table([*header, "Flagged, yet equal"], [judged(name, rest) for name, *rest in given.set])


if __name__ == "__main__":
    main()
