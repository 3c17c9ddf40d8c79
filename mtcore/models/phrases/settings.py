"""What a user may choose about a phrase table."""

from dataclasses import dataclass
from typing import Literal, get_args

from mtcore.models.align.settings import MAX_TRAINING_LENGTH
from storage.errors import UsageError

Smoothing = Literal["none", "good-turing", "kneser-ney"]
Reordering = Literal["word", "hierarchical"]

LONGEST_PHRASE = 20
LONGEST_SENTENCE = MAX_TRAINING_LENGTH


@dataclass(frozen=True)
class PhraseSettings:
    max_length: int = 7
    smoothing: Smoothing = "good-turing"
    reordering: Reordering = "word"
    limit: int = 0  # translations kept for a source phrase, most frequent first; 0 is all
    count_bins: bool = False  # add scores that tell how rare a pair is
    prune: bool = False  # drop a large corpus's weakest pairs, and keep what updates need

    def __post_init__(self) -> None:
        if not 1 <= self.max_length <= LONGEST_PHRASE:
            raise UsageError(f"max_length is {self.max_length}. Choose 1 to {LONGEST_PHRASE}.")
        if self.limit < 0:
            raise UsageError(f"limit is {self.limit}. Choose 1 or more, or 0 for no limit.")
        for name, choices in ("smoothing", Smoothing), ("reordering", Reordering):
            if getattr(self, name) not in get_args(choices):
                listed = ", ".join(get_args(choices))
                raise UsageError(f"{name} is '{getattr(self, name)}'. Choose one of {listed}.")


FOR_SYSTEMS = PhraseSettings(
    smoothing="kneser-ney", reordering="hierarchical", limit=50, count_bins=True, prune=True
)
