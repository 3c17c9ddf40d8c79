"""BLEU, chrF and TER from sacreBLEU, with each line's statistics kept apart from their sum.

sacreBLEU's own significance tests split a metric in the same way, through the same two methods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import estimate_ci

# Those of sacreBLEU's tokenizers that need no other package and no download.
Tokenizer = Literal["13a", "none", "intl", "char", "zh"]

# As `sacrebleu --paired-bs`, so that both give the same p-values.
RESAMPLES = 1000
SEED = 12345

Statistics = dict[str, np.ndarray]  # by metric, (lines, counts)


@dataclass(frozen=True)
class EvaluationSettings:
    tokenize: Tokenizer = "13a"
    lowercase: bool = False


class Metrics:
    def __init__(self, settings: EvaluationSettings, references: int) -> None:
        self._metrics: dict[str, Any] = {
            "BLEU": BLEU(settings.lowercase, force=True, tokenize=settings.tokenize),
            "chrF": CHRF(lowercase=settings.lowercase),
            "TER": TER(),
        }
        for metric in self._metrics.values():
            metric.num_refs = references

    def statistics(self, lines: Sequence[str], references: Sequence[Sequence[str]]) -> Statistics:
        return {
            name: np.array(metric._extract_corpus_statistics(lines, references), np.float64)
            for name, metric in self._metrics.items()
        }

    def report(self, system: Statistics, baseline: Statistics | None) -> dict[str, dict[str, Any]]:
        results = {}
        for name, metric in self._metrics.items():
            score, signature = _score(metric, system[name].sum(axis=0)), metric.get_signature()
            result = {"score": score.score, "details": score.format(width=2)}
            if baseline:
                result |= _paired_bootstrap(metric, system[name], baseline[name])
                signature.update("seed", str(SEED))
                signature.update("bs", RESAMPLES)
            results[name] = result | {"signature": signature.format()}
        return results


def _score(metric: Any, totals: np.ndarray) -> Any:
    counts = [int(total) if total.is_integer() else total for total in totals.tolist()]
    return metric._compute_score_from_stats(counts)


def _paired_bootstrap(metric: Any, system: np.ndarray, baseline: np.ndarray) -> dict[str, float]:
    """Koehn's test (2004). One resample is held at a time, whatever the number of lines."""
    random = np.random.default_rng(SEED)
    scores = np.empty((RESAMPLES, 2))
    for sample in scores:
        times = np.bincount(random.choice(len(system), len(system)), minlength=len(system))
        sample[:] = [_score(metric, times @ lines).score for lines in (system, baseline)]
    ours, theirs = (_score(metric, lines.sum(axis=0)).score for lines in (system, baseline))
    gaps = np.abs(scores[:, 0] - scores[:, 1])
    as_large = int(np.count_nonzero(gaps - gaps.mean() > abs(ours - theirs)))
    return {
        "baseline": theirs,
        # sacreBLEU gives its lowest p-value to outputs that no resample tells apart.
        "p_value": (as_large + 1) / (RESAMPLES + 1) if gaps.any() else 1.0,
        "interval": float(estimate_ci(scores[:, 0])[1]),
    }
