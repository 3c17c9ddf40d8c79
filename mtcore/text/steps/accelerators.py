"""Menu accelerators, such as _Save, E&xit, ~Open and 保存(_S), which mark a key to press."""

import re
from collections.abc import Iterator

from mtcore.text.cutting import cut
from mtcore.text.passage import Accelerator, Edit, Output, Passage, Step, edited
from mtcore.text.segment import Span
from mtcore.text.tokens import CLASSES, is_unspaced, is_word

_MOST_WORDS = 12
_MARK = "&amp;|[_&~]"
_MARKS = re.compile("[_&~]")
_LETTERS = r"[^\W\d_]"
_IN_BRACKETS = re.compile(rf" ?\(({_MARK})([A-Za-z\d])\)")
_IN_WORD = re.compile(
    rf"""(?<![^\s("'«„“‘’¿¡/-])({_LETTERS}*)({_MARK})({_LETTERS}+)(?![\w;=&~(/]|\.\w)"""
)
_SENTENCE_END = re.compile(r"[^.]\.\s*\Z")


class Accelerators(Step):
    """A label has one at most. One that could be an identifier, such as user_id, is left be."""

    def rewrite(self, line: str) -> str:
        if found := self._find(line):
            (start, stop), _, _ = found
            return line[:start] + line[stop:]
        return line

    def apply(self, passage: Passage) -> None:
        if found := self._find(passage.plain):
            span, mark, letter = found
            passage.accelerator = Accelerator(mark, passage.plain[letter], passage.origins[letter])
            passage.take_out([span])

    def _find(self, text: str) -> tuple[Span, str, int] | None:
        """What to take out, the mark, and the place of its letter."""
        if not _MARKS.search(text) or len(text.split(maxsplit=_MOST_WORDS)) > _MOST_WORDS:
            return None
        if match := _IN_BRACKETS.search(text):
            return match.span(), match[1], match.start(2)
        matches = [match for match in _IN_WORD.finditer(text) if self._is_accelerator(match)]
        if len(matches) != 1 or _is_in_copy(matches[0]):
            return None
        return matches[0].span(2), matches[0][2], matches[0].start(3)

    def _is_accelerator(self, match: re.Match[str]) -> bool:
        before, mark, after = match.groups()
        word, text, usual = before + after, match.string, self.usage.usual
        if is_unspaced(word) or not (word.istitle() or word.islower() or word.isupper()):
            return False
        is_known = bool(usual(word))
        is_compound = len(before) > 1 and len(after) > 1 and bool(usual(before) and usual(after))
        if word.isupper() and len(word) > 1:  # _OK, but not AT&T or MAX_SIZE
            return text.isupper() and (
                not before or (is_known and not is_compound and len(word) > 3)
            )
        if mark[0] == "&":
            return not before or len(word) > 2
        if word.istitle():
            return is_known or not is_compound
        if _SENTENCE_END.search(text):
            return False
        if not self.usage.counts:
            return not before and text[0].isupper()
        return is_known and not is_compound and (text[0].isupper() or not match.start(2))

    def needs_links(self, passage: Passage) -> bool:
        return passage.accelerator is not None

    def undo(self, passage: Passage, output: Output) -> None:
        if not passage.accelerator:
            return
        mark, letter, place = passage.accelerator
        tokens = [token for sentence in output.sentences for token in sentence.tokens]
        sources = passage.spans()
        linked = {
            to for at, to in output.links(passage) if sources[at][0] <= place < sources[at][1]
        }
        words = [at for at, token in enumerate(tokens) if is_word(token) and not is_unspaced(token)]
        words.sort(key=lambda at: at not in linked)
        choices = list(_letters(output.text, [output.spans[at] for at in words]))
        if choices and output.target.has_spaces:
            same = (at for at in choices if output.text[at].lower() == letter.lower())
            at, text = next(same, choices[0]), mark
        else:
            at = len(output.text.rstrip().rstrip(":：….").rstrip())
            text = f"({mark}{letter.upper()})"
        output.text, output.spans = edited(output.text, output.spans, [Edit(at, at, text)])


def _letters(text: str, words: list[Span]) -> Iterator[int]:
    """The best places for a mark come first: the words' first letters."""
    yield from (start for start, _ in words)
    yield from (at for start, stop in words for at in range(start + 1, stop) if text[at].isalpha())


def _is_in_copy(match: re.Match[str]) -> bool:
    """As in a path or in inline code."""
    text = match.string[: match.start(2)] + match.string[match.end(2) :]
    tokens, spans, _ = cut(text)
    pairs = zip(tokens, spans, strict=True)
    return any(
        token in CLASSES and start <= match.start(2) < stop for token, (start, stop) in pairs
    )
