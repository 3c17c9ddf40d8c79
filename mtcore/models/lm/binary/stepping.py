"""Scoring one word at a time from Python, by the names of the `kenlm` module."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from mtcore.models.lm.binary.model import BinaryModel, new_state


class FullScore(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


@functools.total_ordering
class State:
    """The end of a history, as far back as it can matter. Equal states score alike.

    `words` has a number for each word, oldest first, which means something only to its model.
    """

    __slots__ = ("_array",)

    def __init__(self, words: Sequence[int] = ()) -> None:
        self._array = new_state()
        if words:
            self.words = tuple(words)

    @property
    def words(self) -> tuple[int, ...]:
        return tuple(self._array[self._array[0] : 0 : -1].tolist())

    @words.setter
    def words(self, words: tuple[int, ...]) -> None:
        self._array[: len(words) + 1] = len(words), *words[::-1]

    def __eq__(self, other: object) -> bool:
        return self.words == other.words if isinstance(other, State) else NotImplemented

    def __lt__(self, other: "State") -> bool:
        return (len(self.words), self.words) < (len(other.words), other.words)

    def __hash__(self) -> int:
        return hash(self.words)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words,)

    def __repr__(self) -> str:
        return f"State(words={self.words})"


class Stepping:
    """A speech decoder makes millions of these calls, so each goes straight to one kernel."""

    _binary: BinaryModel
    # What BaseScore needs of that. One plain attribute takes a quarter off the time of a call.
    _step: tuple[Any, ...]

    def BeginSentenceWrite(self, state: State) -> None:
        state._array[:] = self._binary.begin

    def NullContextWrite(self, state: State) -> None:
        state._array[0] = 0

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        """Score one word after `in_state`, and set `out_state` to the history that ends in it."""
        try:
            score, data, levels, ids = self._step
        except AttributeError:
            model = self._binary
            score, data, levels, ids = model.score_word, model.data, model.levels, model.ids
            self._step = score, data, levels, ids
        return score(data, levels, in_state._array, ids[word], out_state._array)

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScore:
        model = self._binary
        known = model.ids[word]
        score, length = model.advance(
            model.data, model.levels, in_state._array, known, out_state._array
        )
        return FullScore(score, length, not known)
