"""What a user may choose about tuning. This module is light, so that `--help` can import it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

MetricName = Literal["bleu", "chrf"]
LABELS: dict[MetricName, str] = {"bleu": "BLEU", "chrf": "chrF++"}  # as `evaluate` names them


@dataclass(frozen=True)
class TuneSettings:
    seed: int = 1
    nbest: int = 100
    iterations: int = 10  # decodes of the dev set, at most
    patience: int = 2  # iterations without progress before tuning stops
    metric: MetricName = "bleu"


def metric_of(tuning: Mapping[str, Any]) -> MetricName:
    """Of a system's record of its tuning. The first release had only BLEU."""
    return "chrf" if tuning.get("metric") == LABELS["chrf"] else "bleu"
