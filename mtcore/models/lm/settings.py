"""What a user chooses about a language model."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, get_args

from storage.errors import UsageError

MAX_ORDER = 32
MOST_PLAIN_BYTES = 4_000_000  # of text, for a system's model that is stored exactly

Method = Literal["kneser-ney", "stupid-backoff"]
Units = Literal["words", "characters"]


@dataclass(frozen=True)
class LmSettings:
    """`prune` has a count for each order, and its last stands for all higher orders. An n-gram
    seen no more often than that is dropped. So is one whose loss would raise perplexity by less
    than the fraction `prune_entropy`.
    """

    order: int = 5
    smoothing: Method = "kneser-ney"
    prune: tuple[int, ...] = ()
    prune_entropy: float = 0.0
    of_classes: bool = False  # Too few to estimate the lowest discounts from, which is no fault
    units: Units = "words"  # What the text was cut into, so that scoring can do the same
    packed: bool = False  # Round the weights, and store them in small pages of bits

    def __post_init__(self) -> None:
        if not 1 <= self.order <= MAX_ORDER:
            raise UsageError(f"--order must be from 1 to {MAX_ORDER}, not {self.order}.")
        if self.smoothing not in get_args(Method):
            raise UsageError(f"--smoothing must be {' or '.join(get_args(Method))}.")
        if len(self.prune) > self.order:
            raise UsageError(
                f"--prune has {len(self.prune)} counts, but --order is {self.order}. "
                "Give at most one for each order."
            )
        if any(low > high for low, high in pairwise([0, *self.prune, 2**62])):
            raise UsageError(
                "--prune needs counts of 0 or more that never fall from one order to the next, "
                "such as 0 0 1."
            )
        if not 0 <= self.prune_entropy < 1:
            raise UsageError("--prune-entropy must be a small fraction, such as 1e-7.")
        if self.prune_entropy and self.smoothing != "kneser-ney":
            raise UsageError(
                "--prune-entropy needs probabilities, and stupid backoff gives only scores. "
                "Use --prune, or --smoothing kneser-ney."
            )

    def for_decoding(self, text_bytes: int) -> "LmSettings":
        return replace(self, packed=text_bytes > MOST_PLAIN_BYTES)

    @property
    def thresholds(self) -> list[int]:
        counts = list(self.prune) or [0]
        return counts + counts[-1:] * (self.order - len(counts))
