"""The steps of the first release, which its systems keep: Moses's tokenizer and truecaser.

Their results must never change, faults included.
"""

import functools
import re
import unicodedata
from typing import Any

from mtcore.text.passage import Output, Passage, Step, translated
from mtcore.text.segment import Segment, Span

# Soft hyphen, zero-width non-joiner and joiner.
_JOINERS = "\u00ad\u200c\u200d"
_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
# What the tokenizer would cut up, and the detokenizer could not put together again.
_WHOLE = re.compile(
    r"(\|\|+|</?[A-Za-z][\w:-]*/?>|\bhttps?://\S*[\w/]|\b\w+&\w+"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
)
_MAY_BE_WHOLE = re.compile(r"[|<&@/]")
_OPENING = r"(?:[(\[\"'„“«¿¡–—-] )*"
_FIRST = re.compile(rf"((?:^|(?<= [.?!:] )){_OPENING})([^ \n]+)")
_CAPITAL = re.compile(rf"((?:^|(?<= [.?!] )){_OPENING})([^\W\d_])(?![^ ]*[:@])")


class MosesTokens(Step):
    def rewrite(self, line: str) -> str:
        return tokenize(line.replace("\n", " "), self.usage.language or "en")

    def apply(self, passage: Passage) -> None:
        tokens = self.rewrite(passage.text).split()
        passage.segments, passage.starts = (
            [Segment(passage.text, tokens, _find(tokens, passage.text))],
            [0],
        )

    def undo(self, passage: Passage, output: Output) -> None:
        (sentence,) = output.sentences
        output.text = detokenize(" ".join(sentence.tokens), output.target.language or "en")
        output.spans = _find(sentence.tokens, output.text)


class MosesCasing(Step):
    """A sentence's first word takes the form that it has elsewhere."""

    @functools.cached_property
    def _forms(self) -> dict[str, str]:
        return {form.lower(): form for form in self.usage.counts}

    def rewrite(self, line: str) -> str:
        return _FIRST.sub(
            lambda match: match[1] + self._forms.get(match[2].lower(), match[2]), line
        )

    def apply(self, passage: Passage) -> None:
        for segment in passage.segments:
            segment.tokens = self.rewrite(" ".join(segment.tokens)).split()

    def undo(self, passage: Passage, output: Output) -> None:
        """A translation starts with a capital unless its source starts in lowercase."""
        for segment, sentence in translated(passage, output):
            if not next(filter(str.isalpha, segment.text), "").islower():
                sentence.tokens = capitalize(" ".join(sentence.tokens)).split()


def capitalize(line: str) -> str:
    return _CAPITAL.sub(lambda match: match[1] + match[2].title(), line)


def _find(tokens: list[str], text: str) -> list[Span]:
    """The span of a token that the tokenizer respelled is empty."""
    spans, stop = [], 0
    for token in tokens:
        start = text.find(token, stop, stop + len(token) + 100)
        start, stop = (stop, stop) if start < 0 else (start, start + len(token))
        spans.append((start, stop))
    return spans


def tokenize(line: str, language: str) -> str:
    if not line.isascii():
        line = _APOSTROPHE.sub("'", unicodedata.normalize("NFC", line).replace("\ufeff", ""))
    pieces = _WHOLE.split(line.strip()) if _MAY_BE_WHOLE.search(line) else [line]
    tokenizer = _tokenizer(language)
    tokens: list[str] = []
    for at, piece in enumerate(pieces):
        for token in [piece] if at % 2 else tokenizer.tokenize(piece, escape=False):
            if tokens and _is_mark(token[0]):
                tokens[-1] += token
            else:
                tokens.append(token)
    return " ".join(tokens)


def detokenize(line: str, language: str) -> str:
    if "”" in line:
        # The detokenizer does not know this closing quote, and would lose count of the open ones.
        line = line.replace("“ ", "“").replace(" ”", "”")
    return _detokenizer(language).detokenize(line.split(), unescape=False)


def _is_mark(character: str) -> bool:
    return character >= "\u00ad" and (
        character in _JOINERS or unicodedata.category(character)[0] == "M"
    )


def _pad(match: re.Match[str]) -> str:
    return match[0] if _is_mark(match[0]) else f" {match[0]} "


@functools.cache
def _tokenizer(language: str) -> Any:
    from sacremoses import MosesTokenizer

    tokenizer = MosesTokenizer(language)
    # Its own alphabet lacks many combining marks, at which it would cut words.
    tokenizer.PAD_NOT_ISALNUM = tokenizer.PAD_NOT_ISALNUM[0], _pad
    # Its own tests build these sets anew for each token.
    tokenizer.islower = frozenset(tokenizer.IsLower).issuperset
    letters = frozenset(tokenizer.IsAlpha)
    tokenizer.isanyalpha = lambda text: not letters.isdisjoint(text)
    return tokenizer


@functools.cache
def _detokenizer(language: str) -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(language)
