"""A document as the sentence aligner sees it. A word is a hash of its first letters."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from storage.jit import kernel

WORDS = 1 << 18
# Longer words count as one if they start alike, which joins inflected forms and finds cognates.
_STEM = 5
_SPACE, _LETTER, _DIGIT, _ALONE = range(4)
# Scripts with no spaces give a word for each character, as does the punctuation that carries over.
_CLASSES = {
    _LETTER: r"[\p{L}\p{M}]",
    _DIGIT: r"\d",
    _ALONE: r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}?!:(%$？！：（]",
}


class Worded(NamedTuple):
    """Sentence `s` has `words[starts[s] : starts[s + 1]]`, and lies in the block `blocks[s]`."""

    words: np.ndarray  # int32
    starts: np.ndarray  # int64 (sentences + 1,)
    lengths: np.ndarray  # int64 (sentences,), in characters
    blocks: np.ndarray  # int64 (sentences,)

    def part(self, start: int, stop: int) -> "Worded":
        starts = self.starts[start : stop + 1]
        words = self.words[starts[0] : starts[-1]]
        return Worded(words, starts - starts[0], self.lengths[start:stop], self.blocks[start:stop])

    def of(self, sentence: int) -> np.ndarray:
        return self.words[self.starts[sentence] : self.starts[sentence + 1]]


def worded(sentences: Sequence[str], lengths: Sequence[int], blocks: Sequence[int]) -> Worded:
    text = "".join([sentence.replace("\n", " ") + "\n" for sentence in sentences]).lower()
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    words, starts = _hashed(codes, _classes(), len(sentences))
    return Worded(words, starts, np.array(lengths, np.int64), np.array(blocks, np.int64))


@functools.cache
def _classes() -> np.ndarray:
    plane, classes = "".join(map(chr, range(1 << 16))), np.zeros(1 << 16, np.uint8)
    for number, pattern in _CLASSES.items():
        for run in regex.finditer(f"{pattern}+", plane):
            classes[run.start() : run.end()] = number
    return classes


@kernel
def _hashed(codes: np.ndarray, classes: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray]:
    words, starts = np.empty(len(codes), np.int32), np.zeros(lines + 1, np.int64)
    count = line = letters = digest = 0
    before = _SPACE
    for code in codes:
        kind = int(classes[code]) if code < len(classes) else _ALONE
        if before != _SPACE and (kind != before or kind == _ALONE):
            words[count] = (digest >> 14) % WORDS
            count, letters, digest = count + 1, 0, 0
        if kind != _SPACE and (kind == _DIGIT or letters < _STEM):
            digest = ((digest ^ (digest >> 15)) + int(code)) * 0x2C1B3C6D & 0xFFFFFFFF
            letters += 1
        if code == 10:
            line += 1
            starts[line] = count
        before = kind
    return words[:count].copy(), starts
