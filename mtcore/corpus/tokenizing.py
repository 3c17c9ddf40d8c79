"""Raw text to tokens and back, by sacremoses."""

import functools
import re
import unicodedata
from typing import Any

from sacremoses import MosesDetokenizer, MosesTokenizer

# Soft hyphen, zero-width non-joiner and joiner.
_JOINERS = "\u00ad\u200c\u200d"
_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
# What the tokenizer would cut up, and the detokenizer could not put together again.
_WHOLE = re.compile(
    r"(\|\|+|</?[A-Za-z][\w:-]*/?>|\bhttps?://\S*[\w/]|\b\w+&\w+"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
)
_MAY_BE_WHOLE = re.compile(r"[|<&@/]")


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
    return MosesDetokenizer(language)
