"""A batch's source sentences, as the search reads them."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Tokens
from storage.columns import Ragged, expand
from storage.errors import InputError

LONGEST_LINE = 10_000  # tokens


class Sentences(NamedTuple):
    """Sentence i has the rows of `words` from `offsets[i]` up to `offsets[i + 1]`."""

    words: Ragged
    offsets: np.ndarray
    origins: np.ndarray  # each word's position in its line, which the parts of a split word share

    @staticmethod
    def of(tokens: Tokens) -> "Sentences":
        lengths = np.diff(tokens.offsets)
        return Sentences(*tokens, expand(np.zeros_like(lengths), lengths).data)

    def tokens(self) -> list[list[str]]:
        words = self.words.to_strings()
        return [words[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def check_lengths(tokens: Tokens, locate: Callable[[int], str]) -> None:
    """Refuse a line that is too long to translate. `locate` names a row's place."""
    lengths = np.diff(tokens.offsets)
    if lengths.max(initial=0) > LONGEST_LINE:
        row = int(np.argmax(lengths > LONGEST_LINE))
        raise InputError(
            f"{locate(row)} has {lengths[row]:,} words, and the most that can be translated "
            f"at once is {LONGEST_LINE:,}. Put each sentence on a line of its own."
        )
