"""BLEU, chrF and TER from sacreBLEU, with each line's statistics kept apart from their sum.

sacreBLEU's own significance tests split a metric in the same way, through the same two methods.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import estimate_ci

from mtcore.text.tokens import UNSPACED

# Those of sacreBLEU's tokenizers that need no other package and no download.
Tokenizer = Literal["13a", "none", "intl", "char", "zh"]

# As `sacrebleu --paired-bs`, so that both give the same p-values.
RESAMPLES = 1000
SEED = 12345

# TER's search for shifts takes seconds on a line of this many words, and minutes on 2,000.
LONGEST_TER_LINE = 250

Statistics = dict[str, np.ndarray]  # by metric, (lines, counts)


@dataclass(frozen=True)
class EvaluationSettings:
    tokenize: Tokenizer | None = None  # None is the one that suits the references' script
    lowercase: bool = False
    asian: bool = False  # TER's option for Chinese and Japanese
    chrf_words: bool = False  # also report chrF++, which counts words and pairs of words too

    def suited_to(self, references: Sequence[str]) -> "EvaluationSettings":
        if self.tokenize:
            return self
        text = " ".join(references)
        letters, unspaced, han = (
            len(regex.findall(f"[{script}]", text, regex.V1))
            for script in (r"\p{L}", rf"\p{{L}}&&[{UNSPACED}]", r"\p{Han}")
        )
        if 4 * unspaced <= letters:
            return replace(self, tokenize="13a")
        return replace(self, tokenize="zh" if han > 0.9 * unspaced else "char", asian=han > 0)


class Metrics:
    def __init__(self, settings: EvaluationSettings, references: int) -> None:
        self._metrics: dict[str, Any] = {
            "BLEU": BLEU(settings.lowercase, force=True, tokenize=settings.tokenize),
            "chrF": CHRF(lowercase=settings.lowercase),
            "TER": TER(normalized=settings.asian, asian_support=settings.asian),
        }
        if settings.chrf_words:
            self._metrics["chrF++"] = CHRF(word_order=2, lowercase=settings.lowercase)
        for metric in self._metrics.values():
            metric.num_refs = references

    def statistics(
        self, outputs: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
    ) -> list[Statistics]:
        """For each output. A line that is too long for TER in any text has NaN for that metric."""
        words = self._metrics["TER"]._preprocess_segment
        is_long = [
            any(len(words(line).split()) > LONGEST_TER_LINE for line in row)
            for row in zip(*outputs, *references, strict=True)
        ]
        found: list[Statistics] = [{} for _ in outputs]
        for name, metric in self._metrics.items():
            skipped = is_long if name == "TER" else [False] * len(is_long)
            wanted = [_blanked(lines, skipped) for lines in references]
            for own, lines in zip(found, outputs, strict=True):
                counts = metric._extract_corpus_statistics(_blanked(lines, skipped), wanted)
                own[name] = np.array(counts, np.float64)
                own[name][skipped] = np.nan
        return found

    def report(self, system: Statistics, baseline: Statistics | None) -> dict[str, dict[str, Any]]:
        results = {}
        for name, metric in self._metrics.items():
            kept = ~np.isnan(system[name][:, 0])
            if not kept.any():
                continue
            score, signature = _score(metric, system[name][kept].sum(0)), metric.get_signature()
            result = {"score": score.score, "details": score.format(width=2)}
            if left_out := int(np.count_nonzero(~kept)):
                result["lines_left_out"] = left_out
                result["details"] += f" (without {left_out:,} of {len(kept):,} lines: too long)"
            if baseline:
                result |= _paired_bootstrap(metric, system[name][kept], baseline[name][kept])
                signature.update("seed", str(SEED))
                signature.update("bs", RESAMPLES)
            results[name] = result | {"signature": signature.format()}
        return results


def _blanked(lines: Sequence[str], skipped: Sequence[bool]) -> list[str]:
    return ["" if skip else line for line, skip in zip(lines, skipped, strict=True)]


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
