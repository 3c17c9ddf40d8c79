"""The aligner's choices and limits. This module is light, so that `--help` can import it."""

from dataclasses import dataclass
from typing import Literal, get_args

from storage.errors import UsageError

Symmetrization = Literal[
    "posterior", "intersection", "union", "grow-diag-final-and", "forward", "reverse"
]

IBM1_ITERATIONS = 3
HMM_ITERATIONS = 3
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
            raise UsageError(f"'{self.symmetrization}' is no symmetrization. Choose from {choices}.")
        if not 0 < self.threshold < 1:
            raise UsageError(f"The threshold must lie between 0 and 1, not {self.threshold}.")
