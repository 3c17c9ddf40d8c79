"""Cuts a paragraph into sentences with ICU, and joins their translations as they were joined."""

import bisect
import itertools
import re
from collections.abc import Iterator

from mtcore.text.cutting import unbreakable
from mtcore.text.passage import Output, Passage, Step
from mtcore.text.segment import Segment
from mtcore.text.tokens import is_unspaced, lay_out

_STOPS = r".!?。！？｡।॥؟۔։።။។"
_MAY_BREAK = re.compile(rf"[{_STOPS}]\W*\s.|[。！？｡].|\n.|\s\s.|\t.", re.DOTALL)
_ENDED = re.compile(rf"(?:(\w*)\.|[{_STOPS}])[^\w\s]*\s*\Z")
_WORD = re.compile(r"\W*(\w*)")
_LOOK = 60  # characters on either side of a break
# The gap between two columns of a program's help, after an option or a label.
_COLUMNS = re.compile(
    r"^[ \t]*(?:[-\\]\S*[A-Za-z?]\S*(?: \S+){0,5}|[^\s:]+(?: [^\s:]+){0,8}:)( {2,}|\t)",
    re.MULTILINE,
)


class Sentences(Step):
    """A line break always ends a sentence. In doubt nothing else does: the decoder copes."""

    def apply(self, passage: Passage) -> None:
        text = passage.plain
        breaks = self._breaks(text) if passage.split and _MAY_BREAK.search(text) else set()
        if passage.split and passage.markup:
            breaks.update(bisect.bisect(passage.origins, at) for at in passage.markup.breaks())
        edges = [0, *sorted(breaks), len(text)]
        for start, stop in itertools.pairwise(edges):
            if sentence := text[start:stop].strip():
                passage.starts.append(text.index(sentence[0], start))
                passage.segments.append(Segment(sentence, [], []))

    def _breaks(self, text: str) -> set[int]:
        breaks = {match.end() for match in re.finditer("\n", text)}
        breaks.update(match.end() for match in _COLUMNS.finditer(text))
        breaks.update(at for at in _icu_breaks(text) if self._is_break(text, at))
        for start, stop in unbreakable(text):
            breaks.difference_update(range(start + 1, stop))
        return breaks

    def _is_break(self, text: str, at: int) -> bool:
        """ICU knows no abbreviations or ordinals, and cuts at a question mark in a URL."""
        before = text[max(at - _LOOK, 0) : at]
        ended, following = _ENDED.search(before), _WORD.match(text, at, at + _LOOK)
        if not ended or not following or following[1][:1].islower():
            return False
        if not before[-1].isspace():
            return is_unspaced(before[-1]) or is_unspaced(text[at:])
        opens = (
            self.usage.usual(following[1]) or ""
        ).islower()  # with a word that needs no capital
        if before.rstrip().endswith(".."):
            return opens and following[1].istitle()
        if not (last := ended[1]) or before[: ended.start()].endswith("%"):
            return True
        is_doubtful = len(last) <= 2 if last.isdecimal() else self.usage.is_abbreviation(last)
        return not is_doubtful or (opens and not last.istitle())

    def undo(self, passage: Passage, output: Output) -> None:
        before: list[str] = []
        words: list[str] = []
        stop = 0
        for segment, start, sentence in zip(
            passage.segments, passage.starts, output.sentences, strict=True
        ):
            if not sentence.words:
                continue
            gap = _white(passage.plain[stop:start])
            was_unspaced = is_unspaced(passage.plain[stop - 1 : stop]) or is_unspaced(segment.text)
            if words and not gap and was_unspaced and not is_unspaced(words[-1][-1:]):
                gap = " "
            before += gap, *sentence.gaps[1:]
            words += sentence.words
            stop = start + len(segment.text)
        text, output.spans = lay_out(before, words)
        output.text = text + _white(passage.plain[stop:])


def _white(text: str) -> str:
    return "".join(filter(str.isspace, text))


def _icu_breaks(text: str) -> Iterator[int]:
    from icu4py.breakers import SentenceBreaker

    # ICU's own offsets count UTF-16 units.
    return itertools.accumulate(map(len, list(SentenceBreaker(text, ""))[:-1]))
