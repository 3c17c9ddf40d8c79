"""Confidence: the chrF that a translation can be expected to have against a person's.

For the models' translations it is a linear function of what the search and the checks know.
A few hundred dev sentences are too few to fit that afresh, so a fit starts from `USUAL`.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mtcore.search.neural.evidence import USUAL_WITH_DRAFTS
from mtcore.translator.checks.checked import Checked
from mtcore.translator.memory.matching import Recalled

Evidence = Mapping[str, float]

CONSTANT = "constant"
# One fit to the dev sets of six corpora, by `python -m benchmarks.trust --pool`.
USUAL: Evidence = {
    CONSTANT: 85.5,
    "language model": 10.3,
    "direct by letter": 66.3,
    "direct": -6.0,
    "inverse": 5.0,
    "unknown": -32.1,
    "joins": 9.9,
    "known bigrams": 8.8,
    "surprise": -9.5,
    "doubt": -13.8,
    "letters": 8.3,
    "untranslated": -5.4,
}
_STARTING = {**USUAL, **USUAL_WITH_DRAFTS}
_USUAL_SENTENCES = 300  # The usual weights count as much as so many dev sentences.
_SURE, _FILLED_IN, _OTHER_USE, _FAULTY = 100.0, 95.0, 85.0, 70.0
MOST = 99.0  # Only a person's translation is sure.


def of_recalled(recalled: Recalled, flags: Sequence[str]) -> float:
    if flags:
        return _FAULTY
    return (_SURE if recalled.is_same else _FILLED_IN) if recalled.is_same_use else _OTHER_USE


def evidence_of(checked: Checked, flags: Sequence[str], searched: Sequence[Evidence]) -> Evidence:
    """`searched` has that of each sentence, which counts by its length."""
    if len(searched) == 1:
        evidence = dict(searched[0])
    else:
        sizes = [len(segment.text) + 1 for segment in checked.passage.segments]
        evidence = {
            name: sum(size * own[name] for size, own in zip(sizes, searched, strict=True))
            / sum(sizes)
            for name in (searched[0] if searched else ())
        }
    source = checked.passage.plain.replace(" ", "")
    evidence["letters"] = sum(map(str.isalpha, source)) / (len(source) or 1)
    return evidence | dict.fromkeys(flags, 1.0)


class Confidence:
    """`weights` are as `fit` gives them. A system that has none takes the usual ones."""

    def __init__(self, weights: Evidence | None) -> None:
        self._weights = weights or _STARTING

    def of(self, evidence: Evidence) -> float:
        if not evidence["letters"]:  # There is nothing to translate.
            return MOST
        weights = self._weights
        total = sum(weights.get(name, 0.0) * value for name, value in evidence.items())
        return round(min(max(weights[CONSTANT] + total, 0.0), MOST), 1)


def fit(evidence: Sequence[Evidence], chrf: Sequence[float]) -> dict[str, float]:
    """Ridge regression of each sentence's chrF, drawn toward the usual weights and not to zero."""
    names = sorted({name for each in (USUAL, *evidence) for name in each} - {CONSTANT})
    values = np.array([[each.get(name, 0.0) for name in names] for each in evidence])
    usual = np.array([_STARTING.get(name, 0.0) for name in names])
    spread = np.maximum(values.std(axis=0), 0.1 * np.abs(values).max(axis=0).clip(1e-3))
    scaled = (values - values.mean(axis=0)) / spread
    errors = np.array(chrf) - values @ usual
    # What the usual fit has never seen, such as a neural base's scores, has no weight to stay near.
    firmness = [_USUAL_SENTENCES if name in USUAL else _USUAL_SENTENCES / 10 for name in names]
    change = np.linalg.solve(scaled.T @ scaled + np.diag(firmness), scaled.T @ errors)
    weights = usual + change / spread
    constant = np.mean(chrf - values @ weights)
    return dict(zip([CONSTANT, *names], np.round([constant, *weights], 4).tolist(), strict=True))
