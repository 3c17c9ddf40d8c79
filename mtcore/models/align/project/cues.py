"""What a text itself shows about where a phrase may start or end. Nothing here names a language."""

import unicodedata
from collections.abc import Callable

import numpy as np

from mtcore.models.align.project.pieces import Pieces

OPENING, CLOSING, QUOTE, END = '()".'
_QUOTES, _ENDS = frozenset('"“”„«»「」『』'), frozenset(".!?:。！？：")
_COMMON_SHARE = 0.002  # A word this frequent is likely a function word


def kind_of(piece: str) -> str:
    """One of the kinds above for a mark that has one, and otherwise the piece itself."""
    if piece in _QUOTES or piece in _ENDS:
        return QUOTE if piece in _QUOTES else END
    return {"Ps": OPENING, "Pe": CLOSING}.get(unicodedata.category(piece[:1] or " "), piece)


class Cues:
    """Arrays by piece, and by gap. Gap i is before piece i, and the last gap is after them all."""

    def __init__(self, pieces: Pieces) -> None:
        text, words = pieces.text, pieces.words

        def each(test: Callable[[str], bool]) -> np.ndarray:
            return np.fromiter(map(test, words), np.bool_)

        self.spans = np.array(pieces.spans, np.int64).reshape(-1, 2)
        self.kinds = list(map(kind_of, words))
        self.filled = each(bool)  # A bare joiner has no characters.
        self.is_word = each(lambda word: any(map(str.isalnum, word)))
        self.letters = np.diff(self.spans)[:, 0] * self.is_word
        self.small, upper = each(lambda w: w[:1].islower()), each(lambda w: w[:1].isupper())
        self.common = self.is_word & ~upper & (pieces.shares > _COMMON_SHARE)
        self.is_mark = self._is(OPENING, CLOSING, QUOTE, END)
        self.hyphened = np.array([text[at - 1 : at] == "-" for at, _ in pieces.spans], np.bool_)

        # By gap
        self.opens = self._before(self._is(OPENING, QUOTE), edge=False)
        self.closes = self._after(self._is(CLOSING, QUOTE), edge=False)
        starts_sentence = self._before(self._is(END), edge=True)
        self.breaks = starts_sentence | self._after(self._is(END), edge=True)
        self.capital = np.append(upper, False) & ~starts_sentence
        joined = np.array([*(_within_word(text, at) for at, _ in pieces.spans), False])
        # In a text such as Chinese nearly every gap is within a run of letters, which says nothing.
        between_words = max(np.count_nonzero(self.is_word[1:] & self.is_word[:-1]), 1)
        self.joined = joined * (1 - joined.sum() / between_words)

    def _is(self, *kinds: str) -> np.ndarray:
        return np.array([kind in kinds for kind in self.kinds], np.bool_)

    def _before(self, marks: np.ndarray, edge: bool) -> np.ndarray:
        """For each gap, the mark of the last piece before it that has characters."""
        return np.append(edge, marks[self.filled])[np.append(0, np.cumsum(self.filled))]

    def _after(self, marks: np.ndarray, edge: bool) -> np.ndarray:
        return np.append(marks[self.filled], edge)[np.append(0, np.cumsum(self.filled))]


def _within_word(text: str, at: int) -> bool:
    """Whether `at` is between two letters of one script, with which their Unicode names start."""
    letters = text[at - 1 : at + 1]
    if len(letters) < 2 or not letters.isalpha() or letters[1].isupper():
        return False
    before, after = (unicodedata.name(letter, "")[:3] for letter in letters)
    return before == after
