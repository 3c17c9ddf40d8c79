"""Reads a block of a text table: `source ||| target ||| scores ||| links ||| counts`."""

from collections.abc import Callable

import numpy as np

from mtcore.corpus.vocabulary import split_tokens
from mtcore.models.align.links.pharaoh import read_links
from mtcore.models.phrases.layout import LOG_FLOOR
from mtcore.models.phrases.numerals import parse_numbers
from storage.columns import Ragged, expand, offsets_of, take
from storage.errors import InputError

SOURCE, TARGET, SCORES, LINKS, COUNTS = range(5)
LONGEST_PHRASE = 255  # A position within a pair is stored in a byte.
_COUNT_COLUMNS = 3
_LARGEST = float(np.finfo(np.float32).max)
_BAR, _SPACE = b"| "


class TableLines:
    """The lines that are not blank, cut into fields of words."""

    def __init__(self, lines: Ragged, locate: Callable[[int], str]) -> None:
        self._words, offsets = split_tokens(lines)
        self._lines = np.flatnonzero(np.diff(offsets))
        self._locate = locate
        starts, stops = offsets[self._lines], offsets[self._lines + 1]
        bars = np.flatnonzero(self._words.lengths == 3)
        for place in range(3):
            bars = bars[self._words.data[self._words.offsets[bars] + place] == _BAR]
        following = np.searchsorted(bars, starts)[:, None] + np.arange(COUNTS + 1)
        bars = np.append(bars, self._words.rows)
        self._stops = np.minimum(bars.take(following, mode="clip"), stops[:, None])
        self._starts = np.minimum(np.column_stack([starts, self._stops[:, :-1] + 1]), self._stops)
        self.lengths = self._stops - self._starts
        self._refuse(
            self._stops[:, TARGET] == stops,
            "expected 'source ||| target ||| scores'. Name a text table, plain or compressed.",
        )
        for field, name in (SOURCE, "source"), (TARGET, "target"):
            self._refuse(
                self.lengths[:, field] > LONGEST_PHRASE,
                f"the {name} phrase has over {LONGEST_PHRASE} words. Remove the line.",
            )

    def words(self, field: int) -> Ragged:
        """The words of one field, line after line."""
        return take(self._words, expand(self._starts[:, field], self._stops[:, field]).data)

    def log_scores(self, count: int) -> np.ndarray:
        found = self.lengths[:, SCORES]
        wrong = found != count
        if wrong.any():
            self._refuse(
                wrong,
                f"there are {found[wrong][0]} scores, but moses.ini says {count}. Mend the line or "
                "num-features. If a word is |||, write it as &#124;&#124;&#124;.",
            )
        scores = parse_numbers(self.words(SCORES)).reshape(-1, count)
        self._refuse(
            np.asarray(~((scores >= 0) & (scores <= _LARGEST)).all(axis=1)),
            "a score is not a number from 0 up, such as 0.25. Give probabilities, not their logs.",
        )
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(scores), LOG_FLOOR).astype(np.float32)

    def links(self) -> Ragged:
        """Source, target, source, ... for each line."""
        words = self.words(LINKS)
        spaced = np.insert(words.data, words.offsets[1:], _SPACE)
        firsts = offsets_of(self.lengths[:, LINKS])
        fields = Ragged(spaced, words.offsets[firsts] + firsts)
        links = read_links(fields, self.lengths[:, : TARGET + 1].copy(), self._place)
        return Ragged(links.data.astype(np.uint8).ravel(), 2 * links.offsets)

    def counts(self) -> np.ndarray:
        """Moses reads no counts, so those that are missing or malformed are zeros."""
        lengths = self.lengths[:, COUNTS]
        counts = np.zeros((len(lengths), _COUNT_COLUMNS), np.float32)
        values = parse_numbers(self.words(COUNTS))
        values[~((values >= 0) & (values <= _LARGEST))] = 0
        firsts = offsets_of(lengths)[:-1]
        for column in range(_COUNT_COLUMNS):
            counts[lengths > column, column] = values[firsts[lengths > column] + column]
        return counts

    def _place(self, row: int) -> str:
        return self._locate(int(self._lines[row]))

    def _refuse(self, wrong: np.ndarray, fault: str) -> None:
        if wrong.any():
            raise InputError(f"{self._place(int(wrong.argmax()))}: {fault}")
