"""The aligner's choices and limits. This module is light, so that `--help` can import it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from storage.errors import UsageError

Symmetrization = Literal[
    "posterior", "intersection", "union", "grow-diag-final-and", "forward", "reverse"
]

Method = Literal["ibm1", "hmm"]

MAX_TRAINING_LENGTH = 400
MAX_LENGTH = 2500


@dataclass(frozen=True)
class Linking:
    """How the two directions' posteriors become links."""

    symmetrization: Symmetrization = "posterior"
    threshold: float = 0.5

    def __post_init__(self) -> None:
        if self.symmetrization not in get_args(Symmetrization):
            choices = ", ".join(get_args(Symmetrization))
            raise UsageError(
                f"'{self.symmetrization}' is no symmetrization. Choose from {choices}."
            )
        if not 0 < self.threshold < 1:
            raise UsageError(f"The threshold must lie between 0 and 1, not {self.threshold}.")

    @staticmethod
    def of(symmetrization: Any, threshold: float | None, trained: Mapping[str, Any]) -> "Linking":
        """What is None comes from the parameters of a trained alignment."""
        return Linking(
            symmetrization or trained["symmetrization"],
            trained["threshold"] if threshold is None else threshold,
        )


PHRASE_LINKING = Linking("grow-diag-final-and")


@dataclass(frozen=True)
class AlignSettings:
    linking: Linking = Linking()
    ibm1_iterations: int = 3
    hmm_iterations: int = 3
    tables: Literal["auto", "local", "served"] = "auto"

    def __post_init__(self) -> None:
        if self.ibm1_iterations < 1 or self.hmm_iterations < 1:
            raise UsageError("Give each of IBM Model 1 and the HMM at least one iteration.")

    @property
    def schedule(self) -> list[Method]:
        ibm1: list[Method] = ["ibm1"]
        hmm: list[Method] = ["hmm"]
        return ibm1 * self.ibm1_iterations + hmm * self.hmm_iterations
