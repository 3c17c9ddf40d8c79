"""Confidence: the chrF that a translation can be expected to have against a person's."""

from collections.abc import Mapping

from mtcore.translator.checks.checked import Checked
from mtcore.translator.memory.matching import Recalled

Evidence = Mapping[str, float]


def of_recalled(recalled: Recalled, flags: tuple[str, ...]) -> float:
    return 100.0


class Confidence:
    def __init__(self, stored: Mapping[str, float] | None) -> None:
        self._stored = stored

    def of(self, evidence: Evidence) -> float:
        return 0.0


def evidence_of(checked: Checked, flags: tuple[str, ...], searched: list[Evidence]) -> Evidence:
    return {}
